/* Planted bugs for tests that patch a copy of this file, by replacing its comments in capitals.
 * A record is a letter that picks the bug, and its fields. With -DSEALED it ends in a CRC-32. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static unsigned char record[4096];
static int *volatile nowhere;
/* TOP */

static int lookup(unsigned index) {
    /* LOOKUP */
    if (index >= 16) return *nowhere;
    return 0;
}

static int resize(int32_t size) {
    /* RESIZE */
    if ((uint32_t)size > 1000) abort();
    return 0;
}

static int two_bugs(unsigned mode) {
    /* TWO */
    if (mode == 3) nowhere[1] = 1;
    if (mode == 9) nowhere[2] = 2;
    return 0;
}

static int one_in_four(unsigned level) {
    unsigned char die = 0;
    /* FLAKY */
    if (level > 100 && getrandom(&die, 1, 0) == 1 && die % 4 == 0) abort();
    return 0;
}

static int width(long columns) {
    /* WIDTH */
    if (columns > 500) abort();
    return 0;
}

static int copy(size_t length) {
    /* COPY */
    if (length > 20) abort();
    return 0;
}

static int is_sealed(size_t length) {
    uint32_t sum = ~0u;
    if (length < 4) return 0;
    for (size_t at = 0; at < length - 4; at++) {
        sum ^= record[at];
        for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    sum = ~sum;
    return !memcmp(&sum, record + length - 4, 4);
}

int main(int argc, char **argv) {
    int32_t size;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return fputs("usage: patchable FILE\n", stderr), 2;
    size_t length = fread(record, 1, sizeof record - 1, file);
#ifdef SEALED
    if (!is_sealed(length)) return 1;
#endif
    memcpy(&size, record + 4, 4);
    switch (record[0]) {
    case 'L': return lookup(record[1]);
    case 'R': return resize(size);
    case 'T': return two_bugs(record[1]);
    case 'F': return one_in_four(record[1]);
    case 'W': return width(atol((char *)record + 1));
    case 'C': return copy(length);
    }
    return 0;
}
