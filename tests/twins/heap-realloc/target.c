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

#include <malloc.h>
NI void *grow_row(void *p) { p = realloc(p, 9000); puts("grown"); return p; }
void run(const u8 *d) {
    size_t *volatile p = malloc(2000 + d[20]);
    size_t n = malloc_usable_size(p) / 8;
    if (A) p[n] = 1;
    if (B) p[-1] = 1;
    free(grow_row(p));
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
