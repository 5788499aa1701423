/* Renders the printable ASCII characters of a TrueType font and prints how much ink they use. */
#include <stdio.h>
#include <stdlib.h>
#define STB_TRUETYPE_IMPLEMENTATION
#include "stb_truetype.h"

const char *__asan_default_options(void) { return "detect_leaks=0"; }

/* The library takes no length, so the font goes in a large zeroed buffer, as in its own samples. */
static unsigned char data[1 << 20];

int main(int argc, char **argv) {
    FILE *file = argc < 2 ? NULL : fopen(argv[1], "rb");
    if (!file || !fread(data, 1, sizeof data, file)) return 1;
    fclose(file);
    stbtt_fontinfo font;
    int start = stbtt_GetFontOffsetForIndex(data, 0);
    if (start < 0 || !stbtt_InitFont(&font, data, start)) return 1;
    float scale = stbtt_ScaleForPixelHeight(&font, 32);
    if (!(scale > 0 && scale <= 1)) return 1;
    long ink = 0;
    for (int c = ' '; c <= '~'; c++) {
        int x0, y0, x1, y1;
        stbtt_GetCodepointBitmapBox(&font, c, scale, scale, &x0, &y0, &x1, &y1);
        int width = x1 - x0, height = y1 - y0;
        if (width < 1 || height < 1 || width > 256 || height > 256) continue;
        unsigned char *pixels = calloc(width, height);
        stbtt_MakeCodepointBitmap(&font, pixels, width, height, width, scale, scale, c);
        for (int i = 0; i < width * height; i++) ink += pixels[i];
        free(pixels);
    }
    printf("ink %ld\n", ink);
    return 0;
}
