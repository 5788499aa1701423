#include <stdio.h>
#include <stdlib.h>
#define NI __attribute__((noipa))

enum { INFO, WARN, FATAL };

NI void finish(int level) {
    fflush(stderr);
    if (level >= FATAL) abort();
}
#define LAYER(name, next) NI void name(int level) { fputs(".", stderr); next(level); fflush(stdout); }
LAYER(drain, finish)
LAYER(route, drain)
LAYER(post, route)
NI void say(int level, int value) {
    fprintf(stderr, "value %d\n", value);
    post(level);
    fflush(stdout);
}

NI int read_index(const unsigned char *d) {
    if (d[9] & d[40] & 1) say(FATAL, d[20]); // A
    return d[1];
}

NI int read_names(const unsigned char *d) {
    if (d[9] & 1) say(FATAL, d[20]); // B
    return d[2];
}

int main(int argc, char **argv) {
    unsigned char d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    say(INFO, d[20]);
    printf("%d\n", read_index(d));
    printf("%d\n", read_names(d));
    return 0;
}
