/* Lists the names in a web font whose tables are deflated one by one. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAC_ROMAN = 1, WINDOWS_UTF16 = 3, MAX_NAMES = 64 };

struct table { uint8_t *data; size_t size; };
struct name { unsigned id, width, chars; const uint8_t *text; };
struct font {
    struct table names, glyphs;
    struct name list[MAX_NAMES];
    unsigned name_count;
};

static struct font font;
static uint8_t file[1 << 16];

static void die(const char *why)
{
    fprintf(stderr, "font: %s\n", why);
    exit(1);
}

static unsigned be16(const uint8_t *p) { return p[0] << 8 | p[1]; }

static void unpack(struct table *t, uint8_t *packed, size_t packed_size, size_t size)
{
    z_stream z = {0};
    if (t->data || size == 0)
        die("repeated or empty table");
    t->data = malloc(size);
    t->size = size;
    if (!t->data || inflateInit2(&z, -15) != Z_OK)
        die("out of memory");
    z.next_in = packed;
    z.avail_in = packed_size;
    z.next_out = t->data;
    z.avail_out = size;
    int status = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    if (status != Z_STREAM_END || z.avail_out)
        die("damaged table");
}

static void read_directory(size_t size)
{
    if (size < 6 || memcmp(file, "wFNT", 4))
        die("not a font");
    unsigned count = be16(file + 4);
    if (6 + count * 10 > size)
        die("truncated directory");
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *entry = file + 6 + i * 10;
        size_t offset = be16(entry + 4), packed = be16(entry + 6);
        if (offset + packed > size)
            die("table outside the file");
        if (!memcmp(entry, "name", 4))
            unpack(&font.names, file + offset, packed, be16(entry + 8));
        else if (!memcmp(entry, "glyf", 4))
            unpack(&font.glyphs, file + offset, packed, be16(entry + 8));
    }
}

static void index_names(const struct table *t)
{
    if (t->size < 2)
        die("no names");
    unsigned count = be16(t->data);
    size_t strings = 2 + count * 8;
    if (count > MAX_NAMES || strings > t->size)
        die("too many names");
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *record = t->data + 2 + i * 8;
        unsigned platform = be16(record);
        if (platform != MAC_ROMAN && platform != WINDOWS_UTF16)
            continue;
        struct name *n = &font.list[font.name_count++];
        size_t start = strings + be16(record + 6);
        n->id = be16(record + 2);
        n->width = platform == WINDOWS_UTF16 ? 2 : 1;
        n->chars = be16(record + 4);
        if (start + n->chars > t->size)
            die("name outside the table");
        n->text = t->data + start;
    }
}

static void put_utf8(unsigned c)
{
    if (c >= 0x800)
        printf("%c%c%c", 0xe0 | c >> 12, 0x80 | (c >> 6 & 63), 0x80 | (c & 63));
    else if (c >= 0x80)
        printf("%c%c", 0xc0 | c >> 6, 0x80 | (c & 63));
    else
        putchar(c < 32 ? '?' : c);
}

static void print_name(const struct name *n)
{
    printf("%3u ", n->id);
    for (unsigned i = 0; i < n->chars; i++) {
        unsigned c = 0;
        for (unsigned k = 0; k < n->width; k++)
            c = c << 8 | n->text[i * n->width + k];
        put_utf8(c);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        die("cannot open the input");
    size_t size = fread(file, 1, sizeof file, in);
    fclose(in);
    read_directory(size);
    index_names(&font.names);
    long advance = 0;
    for (size_t i = 0; i < font.glyphs.size; i += 2)
        advance += (int8_t)font.glyphs.data[i];
    printf("total advance %ld\n", advance);
    for (unsigned i = 0; i < font.name_count; i++)
        print_name(&font.list[i]);
    return 0;
}
