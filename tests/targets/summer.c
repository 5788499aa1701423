/* Adds up the digits between "S:" and ";". The build that defines WRONG has a mistake. */
#include <stdio.h>
#include <unistd.h>

#ifdef WRONG
#define LAST_DIGIT '8'
#else
#define LAST_DIGIT '9'
#endif

static int digit(int c) {
    if (c > '0' && c <= LAST_DIGIT)
        return c - '0';
    return 0;
}

int main(int argc, char **argv) {
    char text[64] = "";
    int length = fread(text, 1, sizeof text - 1, fopen(argv[1], "rb")), sum = 0, at = 2;
#ifdef UNSTEADY
    printf("process %d\n", getpid());
#endif
    if (text[0] != 'S' || text[1] != ':') return fprintf(stderr, "%s: bad header\n", argv[0]), 1;
    for (; at < length && text[at] != ';'; at++) sum += digit(text[at]);
#ifdef WRONG
    /* This is a second difference, which a shorter file shows. */
    if (at == length) return puts("error: no end"), 0;
#endif
    printf("digits\nsum %d\n", sum);
    return 0;
}
