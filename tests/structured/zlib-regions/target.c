/* Reads a made-up game save. Integers are big-endian.
 *   file:   "WRLD", u16 count, regions
 *   region: u16 id, u32 raw length, u32 packed length, zlib stream, u32 CRC-32C of all these
 * The inflated data are tiles of four bytes. */
#include <zlib.h>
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

static unsigned char tile[1 << 18];
static size_t filled;

static uint32_t be16(size_t a) { return in[a] << 8 | in[a + 1]; }
static uint32_t be32(size_t a) { return be16(a) << 16 | be16(a + 2); }

static void parse(void)
{
    NEED(in_len >= 6 && !memcmp(in, "WRLD", 4));
    size_t at = 6;
    for (unsigned left = be16(4); left; left--) {
        NEED(in_len - at >= 14);
        uLong raw = be32(at + 2), packed = be32(at + 6), got = raw, used = packed;
        NEED(packed <= in_len - at - 14 && raw && raw % 4 == 0 && raw <= sizeof tile - filled);
        uint32_t c = ~0u;
        for (size_t i = at; i < at + 10 + packed; i++) {
            c ^= in[i];
            for (int k = 0; k < 8; k++)
                c = c >> 1 ^ (c & 1 ? 0x82F63B78 : 0);
        }
        NEED(~c == be32(at + 10 + packed));
        NEED(uncompress2(tile + filled, &got, in + at + 10, &used) == Z_OK && got == raw && used == packed);
        filled += raw;
        at += 14 + packed;
    }
    NEED(at == in_len);
}

static void find_exit(void) { PLANTED("portal-dangling"); }

static void link_portals(void)
{
    int open = 0;
    for (const unsigned char *t = tile; t < tile + filled; t += 4) {
        if (t[0] == 0xD2 && t[3] & 0x80)
            open = 1;
        if (t[0] == 0xD3 && open) {
            if (t[2] != 0xAA)
                find_exit();
            PLANTED("portal-loop");
        }
    }
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    link_portals();
    return 0;
}
