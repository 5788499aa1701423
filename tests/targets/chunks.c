/* Reads "CHNK" and then chunks of a type byte, a length byte and a payload, up to an E chunk.
 * The planted bug needs an S chunk with a large scale and, later, a long D chunk. */
#include <stdio.h>
#include <string.h>

static unsigned char in[1 << 16];

static void draw(char *canvas) { canvas[0] = '*'; }

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    size_t size = file ? fread(in, 1, sizeof in, file) : 0;
    if (size < 4 || memcmp(in, "CHNK", 4))
        return 1;

    char canvas[1], *target = canvas;
    unsigned scale = 1;
    for (size_t at = 4; at + 2 <= size; at += 2 + in[at + 1]) {
        unsigned type = in[at], length = in[at + 1];
        if (at + 2 + length > size || type < 'A' || type > 'Z')
            return 2;
        if (type == 'S' && length > 0)
            scale = in[at + 2];
        if (type == 'D' && length > 24 && scale > 200)
            target = NULL;
        if (type == 'E') {
            draw(target);
            return 0;
        }
    }
    return 3;
}
