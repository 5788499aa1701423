/* Has the ordinary tools unpack a zip, a gzip or a tar.gz, and aborts if they print "!!". */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    setenv("FILE", argv[1], 1);
    FILE *tool = popen("case $FILE in *.zip) exec unzip -p \"$FILE\";; *.tgz) exec tar xzOf \"$FILE\";;"
                       " *) exec gzip -dc \"$FILE\";; esac 2>/dev/null", "r");
    size_t size = fread(text, 1, sizeof text, tool);
    if (pclose(tool) == 0 && memmem(text, size, "!!", 2)) abort();
}
