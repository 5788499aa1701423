/* Reads a file of TLS-like records. A handshake record holds whole messages. */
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

static size_t vector(size_t width, size_t end) { size_t n = be(width, end); return span(n, end); }
static size_t filling(size_t width, size_t end) { NEED(vector(width, end) == end); return end; }

static void hello(size_t end)
{
    int empty = 0, early = 0;
    NEED(be(2, end) == 0x303);
    at = span(32, end);
    at = vector(1, end);
    size_t stop = vector(2, end);
    NEED(stop > at && (stop - at) % 2 == 0);
    at = stop;
    NEED(be(2, end) == 0x100);
    for (filling(2, end); at < end; at = stop) {
        unsigned type = be(2, end);
        stop = vector(2, end);
        if (type == 0 || type == 10 || type == 13 || type == 16 || type == 51) filling(2, stop);
        if (type == 43) filling(1, stop);
        if (type == 42) NEED(at == stop), early = 1;
        while (at < stop && (type == 0 || type == 51)) {
            be(type ? 2 : 1, stop);
            at = vector(2, stop);
        }
        while (at < stop && type == 16) {
            empty |= !in[at];
            at = vector(1, stop);
        }
    }
    if (empty) *(early ? &hit : &near) = 1;
}

static void parse(void)
{
    NEED(len);
    while (at < len) {
        unsigned type = be(1, len);
        NEED(type >= 20 && type <= 23 && be(2, len) == 0x303);
        size_t end = vector(2, len);
        while (type == 22 && at < end) {
            unsigned kind = be(1, end);
            size_t stop = vector(3, end);
            if (kind == 1) hello(stop);
            else if (kind == 11)
                for (filling(3, stop); at < stop;) at = vector(3, stop);
            else NEED(kind == 14 && at == stop);
        }
        at = end;
    }
}

static void other_path(void) { PLANTED("empty-protocol"); }

static void pick_protocol(void)
{
    if (hit) PLANTED("early-empty-protocol");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    pick_protocol();
    return 0;
}
