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

#define LAYER(name, next) NI void name(const char *m) { fputs(".", stderr); next(m); fflush(stderr); }
NI void finish(const char *m) { fprintf(stderr, "%s\n", m); abort(); }
LAYER(drain, finish)
LAYER(notify, drain)
LAYER(journal, notify)
LAYER(route, journal)
LAYER(post, route)
NI void complain(const char *f, ...) { char b[200]; va_list v; va_start(v, f); vsnprintf(b, 200, f, v); va_end(v); post(b); }
#define NEED(x) do { if (!(x)) complain("%s:%d: need failed (%d)", __FILE__, __LINE__, d[20]); } while (0)
NI void load_palette(const u8 *d) {
    NEED(!B);
    puts("half");
    NEED(!A);
}
void run(const u8 *d) { load_palette(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
