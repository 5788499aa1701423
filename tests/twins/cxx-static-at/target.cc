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

#include <vector>
struct Font {
    std::vector<int> table{1, 2, 3};
    NI int glyph(size_t i) { return table.at(i) + 1; }
    NI int kerning(size_t i) { return table.at(i) * 3; }
};
void run(const u8 *d) { Font f; printf("%d\n", f.kerning(B * (5 + d[20])) + f.glyph(A * (5 + d[20]))); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
