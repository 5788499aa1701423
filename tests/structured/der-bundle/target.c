/* Reads a DER bundle of certificate-like values, with lengths in their shortest form.
 * bundle/certificate/body/[3]/extensions/extension holds an OID and an OCTET STRING of more DER. */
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

static size_t odd_address;

static void values(size_t at, size_t end, int depth, int on_path)
{
    static const int path[] = {0x30, 0x30, 0x30, 0xA3, 0x30, 0x30, 0x04, 0x30, 0x87};
    int alt_names = 0;
    NEED(depth < 32);
    for (size_t n; at < end; at += n) {
        NEED(end - at >= 2);
        int tag = in[at++];
        NEED(tag && (tag & 31) != 31);
        if ((n = in[at++]) >= 128) {
            size_t width = n - 128;
            NEED(width >= 1 && width <= 3 && width <= end - at && in[at]);
            for (n = 0; width--;)
                n = n << 8 | in[at++];
            NEED(n >= 128);
        }
        NEED(n <= end - at && (depth || (tag == 0x30 && at + n == end)));
        if (tag == 6)
            alt_names = n == 3 && !memcmp(in + at, "\x55\x1d\x11", 3);
        int on = on_path && depth < 9 && tag == path[depth] && (depth != 6 || alt_names);
        if (on && depth == 8) {
            if (n && n != 4 && n != 16 && in[at] == 0xC6)
                odd_address = n;
        } else if (on || tag & 0x20)
            values(at, at + n, depth + 1, on);
    }
}

static void parse(void)
{
    NEED(in_len);
    values(0, in_len, 0, 1);
}

static void pad_address(void) { PLANTED("address-short"); }

static void match_names(void)
{
    if (odd_address >= 5)
        PLANTED("address-five");
    if (odd_address)
        pad_address();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    match_names();
    return 0;
}
