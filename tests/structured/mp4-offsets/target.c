/* Reads MP4-like boxes: big-endian u32 size (header included), type, body.
 * moov/trak/mdia/minf/stbl/stco is u32 0, u32 count, then file offsets.
 * Each offset points into mdat, at a u16 length and a sample. */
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

static size_t offset[4096], mdat, mdat_end;
static int offsets;

static uint32_t be16(size_t a) { return in[a] << 8 | in[a + 1]; }
static uint32_t be32(size_t a) { return be16(a) << 16 | be16(a + 2); }

static void boxes(size_t at, size_t end, int depth)
{
    static const char *path[] = {"moov", "trak", "mdia", "minf", "stbl", "stco"};
    for (size_t n; at < end; at += n) {
        NEED(end - at >= 8 && (n = be32(at)) >= 8 && n <= end - at);
        for (int i = 4; i < 8; i++)
            NEED(isalnum(in[at + i]));
        if (!depth && !memcmp(in + at + 4, "mdat", 4)) {
            NEED(!mdat);
            mdat = at + 8;
            mdat_end = at + n;
        }
        if (memcmp(in + at + 4, path[depth], 4))
            continue;
        if (depth < 5) {
            boxes(at + 8, at + n, depth + 1);
            continue;
        }
        NEED(n >= 16 && !be32(at + 8) && n - 16 == 4ull * be32(at + 12));
        for (size_t p = at + 16; p < at + n; p += 4) {
            NEED(offsets < 4096);
            offset[offsets++] = be32(p);
        }
    }
}

static void parse(void)
{
    NEED(in_len >= 8 && !memcmp(in + 4, "ftyp", 4));
    boxes(0, in_len, 0);
    for (int i = 0; i < offsets; i++)
        NEED(offset[i] >= mdat && offset[i] + 2 <= mdat_end && offset[i] + 2 + be16(offset[i]) <= mdat_end);
}

static void reorder(void) { PLANTED("slice-order"); }

static void play(void)
{
    for (int i = 0; i < offsets; i++) {
        const unsigned char *p = in + offset[i] + 2;
        if (be16(offset[i]) >= 3 && p[0] == 0xE5 && p[1] == 0x88) {
            if (p[2] != 0xFE)
                reorder();
            PLANTED("slice-type");
        }
    }
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    play();
    return 0;
}
