/* Reads a little-endian pcap file of Ethernet, IPv4 and ICMP, and checks both checksums. */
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

static int sums(size_t from, size_t to)
{
    uint32_t s = 0;
    for (size_t i = from; i < to; i++) s += (i - from) & 1 ? in[i] : in[i] << 8;
    while (s >> 16) s = (s & 0xFFFF) + (s >> 16);
    return s == 0xFFFF;
}

static void parse(void)
{
    int probe = 0;
    NEED(le(4, len) == 0xA1B2C3D4 && le(4, len) == 0x40002);
    at = span(12, len);
    NEED(le(4, len) == 1);
    while (at < len) {
        at = span(8, len);
        size_t n = le(4, len);
        NEED(le(4, len) == n && n >= 52);
        size_t end = span(n, len);
        at += 12;
        NEED(be(2, end) == 0x800);
        const unsigned char *p = in + at;
        NEED(p[0] == 0x45 && p[9] == 1 && (size_t)(p[2] << 8 | p[3]) == n - 14);
        NEED(sums(at, at + 20) && sums(at + 20, end));
        if (probe && p[20] == 11 && p[28] == 0x4F) *(p[37] == 0xFD ? &hit : &near) = 1;
        if (p[8] == 1) probe = 1;
        at = end;
    }
}

static void other_path(void) { PLANTED("quoted-protocol"); }

static void match_replies(void)
{
    if (hit) PLANTED("quoted-options");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    match_replies();
    return 0;
}
