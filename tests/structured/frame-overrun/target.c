/* Reads a made-up bus capture. Integers are little-endian, but for the Adler-32.
 *   file:    "BUS1", u16 count, frames, Adler-32 of all that precedes it
 *   frame:   AA 55, u8 sequence, u16 length, payload, CRC-16/MODBUS from the sequence on
 *   payload: u8 flags, then fields of u8 tag, u8 length, value */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANTED(name) (fputs("planted: " name "\n", stderr), abort())
#define NEED(condition) ((condition) ? (void)0 : exit(1))

static unsigned char in[1 << 17];
static size_t in_len;

static void load(int argc, char **argv)
{
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f)
        exit(2);
    in_len = fread(in, 1, sizeof in - 16, f);
    NEED(feof(f));
    fclose(f);
}

static unsigned le16(size_t a) { return in[a] | in[a + 1] << 8; }

static void parse(void)
{
    NEED(in_len >= 10 && !memcmp(in, "BUS1", 4));
    size_t at = 6, end = in_len - 4;
    uint32_t a = 1, b = 0;
    for (size_t i = 0; i < end; i++) {
        a = (a + in[i]) % 65521;
        b = (b + a) % 65521;
    }
    NEED(b == (in[end] * 256u + in[end + 1]) && a == (in[end + 2] * 256u + in[end + 3]));
    for (unsigned left = le16(4); left; left--) {
        NEED(end - at >= 7 && le16(at) == 0x55AA);
        size_t n = le16(at + 3);
        NEED(n && n <= end - at - 7);
        unsigned c = 0xFFFF;
        for (size_t i = at + 2; i < at + 5 + n; i++) {
            c ^= in[i];
            for (int k = 0; k < 8; k++)
                c = c >> 1 ^ (c & 1 ? 0xA001 : 0);
        }
        NEED(c == le16(at + 5 + n));
        at += 7 + n;
    }
    NEED(at == end);
}

static void copy_short_label(void) { PLANTED("label-truncated"); }

static void dispatch(void)
{
    for (size_t at = 6; at < in_len - 4; at += 7 + le16(at + 3)) {
        size_t end = at + 5 + le16(at + 3);
        for (size_t p = at + 6; p < end; p += 2 + in[p + 1]) {
            NEED(end - p >= 2 && in[p] >= 1 && in[p] <= 5);
            if (in[p + 1] > end - p - 2) {
                NEED(in[p] == 5);
                if (in[at + 5] < 0xC0)
                    copy_short_label();
                PLANTED("label-overread");
            }
        }
    }
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    dispatch();
    return 0;
}
