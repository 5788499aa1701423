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

void *volatile last;
NI void *xmalloc(size_t n) { void *p = malloc(n); if (!p) abort(); return p; }
NI void read_label(const u8 *d) { last = xmalloc(24 + d[20]); if (!A) free(last); last = NULL; }
NI void read_note(const u8 *d) { last = xmalloc(24 + d[20]); if (!B) free(last); last = NULL; }
NI void scrub(void) { volatile char b[8192]; for (int i = 0; i < 8192; i++) b[i] = 0; }
void run(const u8 *d) { read_note(d); read_label(d); scrub(); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
