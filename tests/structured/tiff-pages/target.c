/* Reads little-endian TIFF directories. Tags must ascend, and every value and strip must lie in the file. */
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

static uint32_t peek(size_t where, size_t n) { at = where; return le(n, len); }

static size_t directory(size_t where, int exif, int rotated)
{
    static const size_t width[] = {0, 1, 1, 2, 4, 8, 0, 1};
    size_t count = peek(where, 2), offsets = 0, sizes = 0, n_offsets = 0, n_sizes = 0;
    NEED(where >= 8 && count);
    for (size_t i = 0, last = 0; i < count; i++) {
        size_t tag = peek(where + 2 + 12 * i, 2), type = le(2, len), n = le(4, len), value = at;
        NEED(tag > last && type < 8 && width[type] && n);
        last = tag;
        if (n * width[type] > 4) value = le(4, len);
        NEED(value >= 8 && value + n * width[type] <= len);
        if (type == 2) NEED(!in[value + n - 1]);
        if (exif) {
            if (tag == 37386 && type == 5 && !peek(value + 4, 4)) *(rotated ? &hit : &near) = 1;
            continue;
        }
        if (tag == 273 || tag == 279 || tag == 34665) NEED(type == 4);
        if (tag == 273) offsets = value, n_offsets = n;
        if (tag == 279) sizes = value, n_sizes = n;
        if (tag == 274) rotated = type == 3 && peek(value, 2) == 6;
        if (tag == 34665) NEED(!directory(peek(value, 4), 1, rotated));
    }
    NEED(n_offsets == n_sizes);
    for (size_t i = 0; i < n_sizes; i++) {
        size_t start = peek(offsets + 4 * i, 4);
        NEED(start >= 8 && start + peek(sizes + 4 * i, 4) <= len);
    }
    return peek(where + 2 + 12 * count, 4);
}

static void parse(void)
{
    NEED(be(4, len) == 0x49492A00);
    size_t next = le(4, len), pages = 0;
    do {
        NEED(++pages <= 64);
        next = directory(next, 0, 0);
    } while (next);
}

static void other_path(void) { PLANTED("zero-focal"); }

static void fit_lens(void)
{
    if (hit) PLANTED("rotated-zero-focal");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    fit_lens();
    return 0;
}
