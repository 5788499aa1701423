/* Planted bugs that only a sanitizer notices. With -DHARNESS it is a libFuzzer harness. */
#include "planted.h"
#include <limits.h>

KEEP static void poke(volatile char *at) { *at = 1; }

KEEP static void misbehave(void)
{
    char *block = malloc(8);
    if (IS("freed"))
        free(block);
    if (IS("dropped"))
        free(block), sink++;
    /* One line, two different errors. */
    poke(block + (IS("overflow") ? 8 + number : 0));
    if (IS("copy"))
        memcpy(block, word, 12 + number);
    if (IS("reads") || IS("writes"))
        memcpy(IS("reads") ? word : block, IS("reads") ? block : word, 12 + number);
    if (IS("null"))
        poke((char *)nowhere + 64);
    if (IS("abort"))
        abort();
    if (IS("add"))
        sink = INT_MAX - sink + 1 + number;
    if (IS("shift"))
        sink = 1 << (40 + number);
    if (IS("greedy"))
        poke(malloc(1 << 30));
    if (!IS("leak"))
        free(block);
}

#ifdef HARNESS
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char text[64] = {0};
    memcpy(text, data, size < 63 ? size : 63);
    sscanf(text, "%31s %d", word, &number);
    misbehave();
    return 0;
}
#else
int main(int argc, char **argv)
{
    read_input(argc, argv);
    misbehave();
}
#endif
