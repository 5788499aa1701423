#define _GNU_SOURCE 1
#include <assert.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NI __attribute__((noinline))
#define A (d[9] & d[40] & 1)
#define B (d[9] & ~d[40] & 1)
typedef unsigned char u8;

static void format_date(size_t n) { char b[16]; snprintf(b, n, "date %zu", n); puts(b); }
static void format_time(size_t n) { char b[12]; snprintf(b, n, "time %zu", n); puts(b); }
NI void run(const u8 *d) {
    format_time(8 + B * (20 + d[20]));
    format_date(8 + A * (20 + d[20]));
}
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
