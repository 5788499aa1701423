/* Reads Intel HEX (data and end records) and scans the image's two-byte instructions. */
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

static unsigned char image[1 << 16];
static size_t at;

static unsigned digit(void)
{
    int c = in[at++];
    NEED(isxdigit(c));
    return isdigit(c) ? c - '0' : toupper(c) - 'A' + 10;
}

static void parse(void)
{
    for (;;) {
        unsigned char b[260] = {0}, sum = 0;
        NEED(in[at++] == ':');
        for (int i = 0; i < b[0] + 5; i++) {
            unsigned high = digit();
            sum += b[i] = high << 4 | digit();
        }
        at += in[at] == '\r';
        NEED(in[at++] == '\n' && !sum);
        if (b[3] == 1) {
            NEED(!b[0] && at == in_len);
            return;
        }
        size_t address = b[1] << 8 | b[2];
        NEED(!b[3] && address + b[0] <= sizeof image);
        memcpy(image + address, b + 4, b[0]);
    }
}

static void far_jump(void) { PLANTED("far-jump"); }

static void boot(void)
{
    for (size_t pc = 0x40; pc < sizeof image; pc += 2)
        if (image[0x36] == 0xA5 && image[pc] == 0xEC) {
            if (image[pc + 1] < 0x90)
                far_jump();
            PLANTED("bank-switch");
        }
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    boot();
    return 0;
}
