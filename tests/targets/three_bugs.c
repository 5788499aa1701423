/* Reads a record of 32 bytes, and has three planted bugs for a fuzzer to find:
 *   bit 7 of byte 4          a NULL table entry is used
 *   bits 5 and 6 of byte 8   a division by zero
 *   bit 4 of byte 12         a failed assertion
 * -DLIBFUZZER leaves main out. -DREPAIRED mends the first bug, which moves the lines of the others. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

static volatile int sink;

static void apply_gain(uint8_t kind) {
    static const int unity = 1;
    static const int *volatile gains[2] = {&unity, NULL};
#ifdef REPAIRED
    if (!gains[kind >> 7])
        return;
#line 100
#endif
    sink = *gains[kind >> 7];
}

static void apply_scale(uint8_t scale) {
    volatile int steps = 3 - (scale >> 5 & 3);
    sink = 100 / steps;
}

static void apply_flags(uint8_t flags) {
    assert(!(flags & 0x10));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size != 32)
        return 0;
    apply_gain(data[4]);
    apply_scale(data[8]);
    apply_flags(data[12]);
    return 0;
}

#ifndef LIBFUZZER
int main(int argc, char **argv) {
    uint8_t data[64];
    FILE *input = argc > 1 ? fopen(argv[1], "rb") : stdin;
    return input ? LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, input)) : 2;
}
#endif
