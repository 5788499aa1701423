/* Ranks the pages of a book's index by following cross-references. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS 2000
struct term { uint32_t see, page; uint32_t weight, passed; };
struct index { struct term *terms; uint32_t count, pages; uint64_t *page_score; };

static void refuse(const char *why)
{
    fprintf(stderr, "word-index: %s\n", why);
    exit(1);
}

static void fill(int fd, void *to, size_t n)
{
    for (ssize_t got; n; n -= got, to = (char *)to + got)
        if ((got = read(fd, to, n)) <= 0)
            refuse("cut short");
}

static uint32_t le32(const uint8_t *p)
{
    return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24;
}

/* A term in an appendix carries a page number that needs no front matter added. */
static void read_term(const struct index *x, struct term *t, const uint8_t *p, uint32_t front)
{
    t->see = (p[0] | p[1] << 8) % x->count;
    t->weight = 1000 + p[2];
    uint32_t page = le32(p + 4);
    if (p[3] & 1) {
        t->page = page;
        return;
    }
    t->page = page < x->pages - front ? page + front : 0;
}

static void read_index(struct index *x, int fd)
{
    uint8_t head[16];
    fill(fd, head, sizeof head);
    x->count = le32(head + 4);
    x->pages = le32(head + 8);
    uint32_t front = le32(head + 12);
    if (memcmp(head, "WIDX", 4) || !x->count || x->count > 65536 || x->pages > 9999 || front >= x->pages)
        refuse("bad header");
    uint8_t *raw = malloc(x->count * 8);
    x->terms = calloc(x->count, sizeof *x->terms);
    x->page_score = calloc(x->pages, sizeof *x->page_score);
    fill(fd, raw, x->count * 8);
    for (uint32_t i = 0; i < x->count; i++)
        read_term(x, &x->terms[i], raw + i * 8, front);
    free(raw);
}

static void spread(struct index *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        x->terms[x->terms[i].see].passed += x->terms[i].weight / 2;
    for (uint32_t i = 0; i < x->count; i++) {
        struct term *t = &x->terms[i];
        t->weight = 100 + t->weight / 4 + t->passed;
        t->passed = 0;
    }
}

static uint32_t best_page(struct index *x)
{
    uint32_t best = 0;
    for (uint32_t i = 0; i < x->count; i++)
        x->page_score[x->terms[i].page] += x->terms[i].weight;
    for (uint32_t p = 1; p < x->pages; p++)
        if (x->page_score[p] > x->page_score[best])
            best = p;
    return best;
}

int main(int argc, char **argv)
{
    static struct index x;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0)
        refuse("cannot open");
    read_index(&x, fd);
    for (int round = 0; round < ROUNDS; round++)
        spread(&x);
    uint32_t best = best_page(&x);
    printf("page %u scores %llu\n", best, (unsigned long long)x.page_score[best]);
    return 0;
}
