/* Crashes only if every fourth byte of its input has its lowest bit set. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[argc - 1], "r");
    for (int at = 0, byte; (byte = fgetc(file)) != EOF; at++)
        if (at % 4 == 0 && !(byte & 1))
            return 0;
    abort();
}
