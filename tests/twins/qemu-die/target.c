#include <stdio.h>
#include <stdlib.h>

void finish(int value) {
    fprintf(stderr, "giving up at %d\n", value);
    abort();
}
#define LAYER(name, next) void name(int value) { next(value); fflush(stderr); }
LAYER(drain, finish)
LAYER(route, drain)
LAYER(post, route)
LAYER(die, post)

void read_index(const unsigned char *d) {
    if (d[9] & d[40] & 1) die(d[20]); // A
}

void read_names(const unsigned char *d) {
    if (d[9] & 1) die(d[20]); // B
}

int main(int argc, char **argv) {
    unsigned char d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    read_index(d);
    read_names(d);
    return 0;
}
