/* Reads a made-up archive. Integers are u32, little-endian.
 *   file:  "GPAK", directory offset, count, zlib streams, directory
 *   entry: name[12], offset, packed size, size, CRC-32 of the unpacked data */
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

static void parse(void)
{
    static unsigned char out[1 << 16];
    int escape = 0;
    NEED(be(4, len) == 0x4750414B);
    size_t table = le(4, len), count = le(4, len), next = 12;
    for (at = table; count; count--) {
        size_t name = at;
        at = span(12, len);
        NEED(!in[at - 1] && le(4, len) == next);
        uLong packed = le(4, len), used = packed, n = sizeof out;
        NEED(next + packed <= table && uncompress2(out, &n, in + next, &used) == Z_OK && used == packed);
        NEED(le(4, len) == n && le(4, len) == crc32(0, out, n));
        next += packed;
        if (strstr((char *)in + name, ".map"))
            for (size_t i = 64; i < n; i++) near |= out[i - 64] == 0xD0 && out[i] == 0xD1;
        if (strstr((char *)in + name, ".txt") && memchr(out, 0x1B, n)) escape = 1;
    }
    NEED(next == table && at == len);
    hit = near && escape;
}

static void other_path(void) { PLANTED("door-alone"); }

static void enter_level(void)
{
    if (hit) PLANTED("door-dialog");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    enter_level();
    return 0;
}
