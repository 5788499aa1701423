/* Reads a RIFF bank: RIFF "BANK" / LIST "ins " / LIST "rgn " / "loop". Odd chunks are padded with a zero.
 * A bank and an instrument start with "head", the u16 count of their lists.
 * "loop" is a u16 count, then rows of u16 start, u16 end, u8 mode. */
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

static int reversed[3];

static uint32_t le16(size_t a) { return in[a] | in[a + 1] << 8; }
static uint32_t le32(size_t a) { return le16(a) | le16(a + 2) << 16; }

static void list(size_t at, size_t end, int depth)
{
    static const char *form[] = {"BANK", "ins ", "rgn "};
    NEED(depth < 3 && end - at >= 4 && !memcmp(in + at, form[depth], 4));
    at += 4;
    long left = 0;
    if (depth < 2) {
        NEED(end - at >= 10 && !memcmp(in + at, "head", 4) && le32(at + 4) == 2);
        left = le16(at + 8);
    }
    for (size_t n; at < end; at += 8 + n + n % 2) {
        NEED(end - at >= 8);
        n = le32(at + 4);
        NEED(n + n % 2 <= end - at - 8 && (n % 2 == 0 || !in[at + 8 + n]));
        if (!memcmp(in + at, "LIST", 4)) {
            list(at + 8, at + 8 + n, depth + 1);
            left--;
        } else if (depth == 2 && !memcmp(in + at, "loop", 4)) {
            NEED(n == 2 + 5 * le16(at + 8));
            for (size_t p = at + 10; p < at + 8 + n; p += 5) {
                NEED(in[p + 4] < 3);
                reversed[in[p + 4]] |= le16(p) > le16(p + 2);
            }
        }
    }
    NEED(!left);
}

static void parse(void)
{
    NEED(in_len >= 12 && !memcmp(in, "RIFF", 4) && le32(4) == in_len - 8);
    list(8, in_len, 0);
}

static void loop_forward(void) { PLANTED("forward-reversed"); }

static void render(void)
{
    if (reversed[0] || reversed[1])
        loop_forward();
    if (reversed[2])
        PLANTED("pingpong-reversed");
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    render();
    return 0;
}
