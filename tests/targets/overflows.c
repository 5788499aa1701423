/* Overflows that the C library notices later, and a double free that it notices at the same call. */
#include "planted.h"

KEEP static void fill(int length)
{
    char name[16];
    memset(name, 'A', length);
    sink = name[0];
}

int main(int argc, char **argv)
{
    read_input(argc, argv);
    if (IS("stack"))
        fill(number);
    char *volatile first = malloc(24), *volatile second = malloc(24);
    if (IS("heap"))
        memset(first, number, 32);
    if (IS("twice"))
        free(second);
    free(second);
    return 0;
}
