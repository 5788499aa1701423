/* Reads a subset of BSON: double, string, document, array, binary and int32. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANTED(name) (fputs("planted: " name "\n", stderr), abort())
#define NEED(condition) ((condition) ? (void)0 : exit(1))

static unsigned char in[1 << 17];
static size_t len, at;
static int hit, near;

static void load(int argc, char **argv)
{
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f)
        exit(2);
    len = fread(in, 1, sizeof in - 64, f);
    NEED(feof(f));
    fclose(f);
}

/* Each of these reads at `at`, moves it on, and refuses to pass `end`. */
static size_t span(size_t n, size_t end) { NEED(at <= end && n <= end - at); return at + n; }
static uint32_t be(size_t n, size_t end)
{
    uint32_t v = 0;
    for (size_t stop = span(n, end); at < stop;) v = v << 8 | in[at++];
    return v;
}
static uint32_t le(size_t n, size_t end)
{
    uint32_t v = 0;
    span(n, end);
    for (size_t i = 0; i < n; i++) v |= (uint32_t)in[at++] << 8 * i;
    return v;
}

static void document(size_t outer, int depth, int is_items, int is_item)
{
    int negative = 0, weighed = 0;
    size_t n = le(4, outer);
    NEED(n >= 5 && depth < 64);
    size_t end = span(n - 4, outer);
    for (unsigned type; (type = le(1, end));) {
        const char *key = (char *)in + at;
        while (le(1, end)) {}
        if (type == 1)
            at = span(8, end);
        else if (type == 2) {
            n = le(4, end);
            at = span(n, end);
            NEED(n && !in[at - 1]);
            if (!strcmp(key, "unit") && !strcmp((char *)in + at - n, "kg")) weighed = 1;
        } else if (type == 3 || type == 4)
            document(end, depth + 1, type == 4 && !strcmp(key, "items"), type == 3 && is_items);
        else if (type == 5) {
            n = le(4, end);
            at = span(n + 1, end);
        } else {
            NEED(type == 0x10);
            if (le(4, end) >> 31 && !strcmp(key, "qty")) negative = 1;
        }
    }
    NEED(at == end);
    if (is_item && negative) *(weighed ? &hit : &near) = 1;
}

static void parse(void)
{
    document(len, 0, 0, 0);
    NEED(at == len);
}

static void other_path(void) { PLANTED("negative-count"); }

static void total_orders(void)
{
    if (hit) PLANTED("negative-weight");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    total_orders();
    return 0;
}
