/* Reads 188-byte transport packets. Those of PID 0x12 hold a pointer byte, one section
 * (u8 table, 12-bit length, body, big-endian CRC-32/MPEG-2) and 0xFF stuffing. */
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

static uint32_t crc(size_t from, size_t to)
{
    uint32_t c = ~0u;
    while (from < to) {
        c ^= (uint32_t)in[from++] << 24;
        for (int k = 0; k < 8; k++) c = c << 1 ^ (c >> 31 ? 0x04C11DB7 : 0);
    }
    return c;
}

static void parse(void)
{
    unsigned next[2] = {0, 0}, long_event = 0;
    NEED(len && len % 188 == 0);
    while (at < len) {
        size_t end = at + 188;
        NEED(be(1, end) == 0x47);
        unsigned pid = be(2, end) & 0x1FFF;
        NEED(pid == 0x12 || pid == 0x100);
        NEED(be(1, end) == (0x10 | (next[pid == 0x12]++ & 15)));
        if (pid == 0x12) {
            NEED(be(2, end) == 0x4E);
            size_t from = at - 1, n = be(2, end) & 0xFFF, stop = span(n, end);
            NEED(n >= 20 && crc(from, stop) == 0);
            const unsigned char *p = in + at;
            if (long_event && p[14] == 0x10) *(p[15] >= 0x80 ? &hit : &near) = 1;
            if (p[13] > 0xC0) long_event = 1;
            for (at = stop; at < end;) NEED(be(1, end) == 0xFF);
        }
        at = end;
    }
}

static void other_path(void) { PLANTED("plain-charset"); }

static void draw_guide(void)
{
    if (hit) PLANTED("charset-after-long-event");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    draw_guide();
    return 0;
}
