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

int *volatile node;
NI void link_child(int v) { node[1] = v; }
NI void link_parent(int v) { node[1] = v + 1; }
void run(const u8 *d) { if (A) link_child(d[20]); if (B) link_parent(d[20]); puts("linked"); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
