/* Converts a handset's phone book backup to vCard text. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LATIN1, UCS2 };
struct text { const uint8_t *raw; unsigned bytes, coding; };
struct contact { struct text name, note; uint8_t digits[6]; uint32_t called; };
struct book { struct contact *all; unsigned count; uint8_t *pool; size_t pool_size; };

static uint8_t file[1 << 16];
static size_t size, at;

static void refuse(const char *why)
{
    fprintf(stderr, "phone-book: %s\n", why);
    _exit(1);
}

static const uint8_t *take(size_t n)
{
    if (n > size - at)
        refuse("cut short");
    at += n;
    return file + at - n;
}

/* A text is a coding, a number of characters and a field of 32 bytes. */
static void read_text(struct book *book, struct text *text)
{
    const uint8_t *head = take(2);
    unsigned chars = head[1];
    text->coding = head[0] & 1;
    text->bytes = text->coding == UCS2 ? chars * 2 : chars;
    if (text->bytes > 32)
        refuse("text too long");
    text->raw = take(32);
    book->pool_size += chars;
}

static void read_book(struct book *book)
{
    if (memcmp(take(4), "PBK2", 4))
        refuse("not a phone book");
    book->count = *take(1);
    take(11); /* handset's serial number */
    book->all = calloc(book->count + 1, sizeof *book->all);
    for (unsigned i = 0; i < book->count; i++) {
        struct contact *c = &book->all[i];
        read_text(book, &c->name);
        read_text(book, &c->note);
        memcpy(c->digits, take(6), 6);
        memcpy(&c->called, take(4), 4);
    }
}

static uint8_t *keep(struct text *text, uint8_t *to)
{
    memcpy(to, text->raw, text->bytes);
    text->raw = to;
    return to + text->bytes;
}

/* Moves every text out of the file's buffer. */
static void detach(struct book *book)
{
    uint8_t *next = book->pool = malloc(book->pool_size);
    for (unsigned i = 0; i < book->count; i++) {
        next = keep(&book->all[i].name, next);
        next = keep(&book->all[i].note, next);
    }
}

static void print_text(const char *key, const struct text *text)
{
    printf("%s:", key);
    for (unsigned i = 0; i < text->bytes; i += 1 + text->coding) {
        unsigned c = text->raw[i] | (text->coding ? text->raw[i + 1] << 8 : 0);
        printf(c >= 32 && c < 127 ? "%c" : "\\u%04x", c);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    static struct book book;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0)
        refuse("cannot open");
    for (ssize_t n; (n = read(fd, file + size, sizeof file - size)) > 0;)
        size += n;
    read_book(&book);
    detach(&book);
    for (unsigned i = 0; i < book.count; i++) {
        print_text("FN", &book.all[i].name);
        print_text("NOTE", &book.all[i].note);
        printf("TEL:");
        for (int d = 0; d < 6; d++)
            printf("%02x", book.all[i].digits[d]);
        printf("\nX-CALLED:%u\n", book.all[i].called);
    }
    return 0;
}
