/* Reads NMEA sentences: $BODY*HH CR LF, where HH is the XOR of BODY in upper-case hex. */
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

static void parse(void)
{
    int estimated = 0;
    NEED(len);
    while (at < len) {
        char *field[32], tail[8];
        unsigned sum = 0, n = 1;
        NEED(in[at++] == '$');
        field[0] = (char *)in + at;
        for (; in[at] != '*'; at++) {
            NEED(in[at] >= 32 && in[at] < 127);
            sum ^= in[at];
            if (in[at] == ',') {
                NEED(n < 32);
                in[at] = 0;
                field[n++] = (char *)in + at + 1;
            }
        }
        snprintf(tail, sizeof tail, "*%02X\r\n", sum & 255);
        NEED(!memcmp(in + at, tail, 5));
        in[at] = 0;
        at += 5;
        if (!strcmp(field[0], "GPGGA")) {
            NEED(n == 15);
            if (!strcmp(field[6], "6")) estimated = 1;
        } else if (!strcmp(field[0], "GPRMC")) {
            NEED(n == 13);
            if (estimated && !strcmp(field[2], "V")) *(atof(field[8]) > 360 ? &hit : &near) = 1;
        } else
            NEED(!strcmp(field[0], "GPGSV") || !strcmp(field[0], "GPTXT"));
    }
}

static void other_path(void) { PLANTED("void-fix"); }

static void plot_track(void)
{
    if (hit) PLANTED("estimated-course");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    plot_track();
    return 0;
}
