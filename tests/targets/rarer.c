/* A planted crash that needs the first byte, and that each of the next two makes likelier. */
#include <stdio.h>
#include <sys/random.h>

int main(int argc, char **argv)
{
    unsigned char input[16] = {0};
    unsigned dice;
    fread(input, 1, sizeof input, fopen(argv[1], "rb"));
    getrandom(&dice, sizeof dice, 0);
    if (input[0] && dice % 100 < 20 + (input[1] && input[2] ? 77 : 0))
        *(volatile int *)0 = 1;
}
