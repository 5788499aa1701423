/* A planted crash that needs the first byte, and that the next two together make likelier. Its
   dice are the number of runs so far, so that a test sees the same every time. */
#include <stdio.h>

int main(int argc, char **argv)
{
    unsigned char input[16] = {0};
    FILE *runs = fopen("runs", "a");
    fputc('.', runs), fflush(runs);
    unsigned dice = ftell(runs) * 2654435761u >> 8;
    fread(input, 1, sizeof input, fopen(argv[1], "rb"));
    if (input[0] && dice % 100 < 20 + (input[1] && input[2] ? 77 : 0))
        *(volatile int *)0 = 1;
}
