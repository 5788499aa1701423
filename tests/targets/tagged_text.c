/* Crashes on text that has "<b>", any three characters and then "!". */
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    static char text[4096];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file || !fread(text, 1, sizeof text - 8, file))
        return 1;
    char *tag = strstr(text, "<b>");
    if (tag && tag[6] == '!')
        *(volatile int *)0 = 1;
    return 0;
}
