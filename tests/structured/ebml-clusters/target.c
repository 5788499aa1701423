/* Reads Matroska-like EBML: id, size, data. A master among the segment's children must start
 * with element 0xBF, the little-endian CRC-32 of the rest of it. Unknown leaves are skipped. */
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

#include <zlib.h>

enum { HEAD = 0x1A45DFA3, SEGMENT = 0x18538067, CLUSTER = 0x1F43B675, TRACKS = 0x1654AE6B };
static const uint32_t masters[][2] = { /* id, parent */
    {HEAD, 0}, {SEGMENT, 0}, {0x1549A966, SEGMENT}, {TRACKS, SEGMENT}, {CLUSTER, SEGMENT},
    {0xAE, TRACKS}, {0xA0, CLUSTER}, {0x75A1, 0xA0}, {0xA6, 0x75A1}};

static uint64_t vint(size_t end, int is_id)
{
    uint64_t v = be(1, end);
    int more = 0;
    NEED(v);
    while (!(v & 0x80 >> more)) more++;
    if (is_id) NEED(more < 4);
    else v ^= 0x80 >> more;
    while (more--) v = v << 8 | be(1, end);
    return v;
}

static void children(uint32_t parent, size_t end)
{
    int kind = 0, first = -1;
    while (at < end) {
        uint32_t id = vint(end, 1);
        size_t n = vint(end, 0), stop = span(n, end);
        for (size_t i = 0; i < sizeof masters / sizeof *masters; i++) {
            if (masters[i][0] != id) continue;
            NEED(masters[i][1] == parent);
            if (parent == SEGMENT) {
                NEED(be(2, stop) == 0xBF84);
                uint32_t sum = le(4, stop);
                NEED(sum == crc32(0, in + at, stop - at));
            }
            children(id, stop);
        }
        if (id == 0xA1 || id == 0xA3) NEED(n >= 4);
        if (id == 0xEE && n == 1) kind = in[at];
        if (id == 0xA5 && n) first = in[at];
        at = stop;
    }
    if (parent == 0xA6 && kind == 4 && first >= 0) *(first == 0xB5 ? &hit : &near) = 1;
}

static void parse(void)
{
    NEED(be(4, len) == HEAD);
    at = 0;
    children(0, len);
}

static void other_path(void) { PLANTED("unknown-addition"); }

static void apply_additions(void)
{
    if (hit) PLANTED("t35-addition");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    apply_additions();
    return 0;
}
