/* Puts markup wherever a target can: in its output, its source and its source file's name. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>

static char text[4096];

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[argc - 1], "rb");
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;
    fputs(text, stderr);
    if (memmem(text, sizeof text, "! ", 2))
#line 1 "<img src=x onerror=alert('frame')>.c"
        *(volatile char *)NULL = 0;
    return 0;
}
