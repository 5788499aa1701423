/* Reads a subset of WebAssembly: sections of u8 id and LEB128 size, in order. Types are not checked. */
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

static uint32_t leb(size_t end)
{
    uint32_t v = 0;
    for (int shift = 0;; shift += 7) {
        uint32_t b = be(1, end);
        NEED(shift < 32);
        v |= (b & 127) << shift;
        if (b < 128) return v;
    }
}
static size_t sized(size_t end) { size_t n = leb(end); return span(n, end); }

static void block(size_t end, unsigned depth, int loop)
{
    NEED(depth < 64);
    for (unsigned op; (op = be(1, end)) != 0x0B;) {
        if (op == 2 || op == 3) {
            NEED(be(1, end) == 0x40);
            block(end, depth + 1, loop || op == 3);
        } else if (op == 0x0E) {
            for (uint32_t n = leb(end); n; n--)
                if (leb(end) > depth) *(loop ? &hit : &near) = 1;
            NEED(leb(end) <= depth);
        } else if (op == 0x20 || op == 0x21 || op == 0x41)
            leb(end);
        else
            NEED(op >= 0x6A && op <= 0x78);
    }
}

static void entry(unsigned id, size_t end)
{
    if (id == 1) {
        NEED(be(1, end) == 0x60);
        at = sized(end);
        at = sized(end);
    } else if (id == 7) {
        at = sized(end);
        NEED(be(1, end) < 4);
        leb(end);
    } else if (id == 10) {
        size_t stop = sized(end);
        for (uint32_t n = leb(stop); n; n--) {
            leb(stop);
            NEED(be(1, stop) == 0x7F);
        }
        block(stop, 0, 0);
        NEED(at == stop);
    } else {
        NEED(id == 11 && be(2, end) == 0x41);
        leb(end);
        NEED(be(1, end) == 0x0B);
        at = sized(end);
    }
}

static void parse(void)
{
    NEED(be(4, len) == 0x61736D && le(4, len) == 1);
    for (unsigned last = 0; at < len;) {
        unsigned id = be(1, len);
        size_t end = sized(len);
        if (!id) {
            sized(end);
            at = end;
            continue;
        }
        NEED(id > last);
        last = id;
        for (uint32_t n = leb(end); n; n--) entry(id, end);
        NEED(at == end);
    }
}

static void other_path(void) { PLANTED("table-label"); }

static void link_branches(void)
{
    if (hit) PLANTED("table-label-in-loop");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    link_branches();
    return 0;
}
