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

NI u8 *xmalloc(size_t n) { u8 *p = malloc(n); if (!p) abort(); return p; }
NI u8 *new_alpha(int n) { return xmalloc(n); }
NI u8 *new_luma(int n) { return xmalloc(n + 1); }
NI void blend_row(u8 *p) { if (p[5]) puts("ink"); }
void run(const u8 *d) {
    u8 row[16], *p = A ? new_alpha(16 + d[20]) : B ? new_luma(16) : calloc(16, 1);
    memcpy(row, p, 16);
    blend_row(row);
    free(p);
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
