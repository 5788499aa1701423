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

const char *volatile missing;
NI size_t name_length(void) { return strlen(missing) + 1; }
NI size_t path_length(void) { return strlen(missing) + 2; }
void run(const u8 *d) { printf("%zu\n", A ? name_length() : B ? path_length() : 0); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
