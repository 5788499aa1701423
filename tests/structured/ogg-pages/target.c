/* Reads Ogg pages with made-up packets. A packet may not span pages. */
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

static struct { size_t at, n; } packet[4096];
static int packets;

static uint32_t le32(size_t a) { return in[a] | in[a + 1] << 8 | in[a + 2] << 16 | (uint32_t)in[a + 3] << 24; }

static void parse(void)
{
    NEED(in_len);
    for (size_t at = 0, page = 0; at < in_len; page++) {
        NEED(in_len - at >= 27 && !memcmp(in + at, "OggS", 5) && le32(at + 18) == page);
        size_t end = at + 27 + in[at + 26], start = end;
        NEED(end <= in_len);
        for (int i = 0; i < in[at + 26]; i++) {
            end += in[at + 27 + i];
            if (in[at + 27 + i] < 255) {
                NEED(packets < 4096 && end - start >= 32);
                packet[packets].at = start;
                packet[packets++].n = end - start;
                start = end;
            }
        }
        NEED(start == end && end <= in_len && in[at + 5] == 2 * !page + 4 * (end == in_len));
        uint32_t c = 0;
        for (size_t i = at; i < end; i++) {
            c ^= (uint32_t)(i - at >= 22 && i - at < 26 ? 0 : in[i]) << 24;
            for (int k = 0; k < 8; k++)
                c = c << 1 ^ (c >> 31 ? 0x04C11DB7 : 0);
        }
        NEED(c == le32(at + 22));
        at = end;
    }
}

static void floor_curve(void) { PLANTED("coupled-floor"); }

static void decode(void)
{
    int coupled = 0;
    for (int i = 0; i < packets; i++) {
        const unsigned char *p = in + packet[i].at;
        NEED(p[0] == 1 || p[0] == 2);
        if (p[0] == 1 && p[9] == 0xC4)
            coupled = 1;
        if (p[0] == 2 && coupled && p[21] == 0x9B) {
            if (p[30] < 0xF0)
                floor_curve();
            PLANTED("coupled-residue");
        }
    }
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    decode();
    return 0;
}
