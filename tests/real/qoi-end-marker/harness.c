/* Decodes a QOI image and prints its size. */
#include <stdio.h>
#include <stdlib.h>
/* Refuse images of over 16 MiB. */
#define QOI_MALLOC(size) ((size_t)(size) > (16u << 20) ? NULL : malloc(size))
#define QOI_FREE(pointer) free(pointer)
#define QOI_NO_STDIO
#define QOI_IMPLEMENTATION
#include "qoi.h"

const char *__asan_default_options(void) { return "detect_leaks=0"; }

int main(int argc, char **argv) {
    FILE *file = argc < 2 ? NULL : fopen(argv[1], "rb");
    if (!file) return 1;
    fseek(file, 0, SEEK_END);
    int size = (int)ftell(file);
    rewind(file);
    void *data = malloc(size);
    if (!data || fread(data, 1, size, file) != (size_t)size) return 1;
    fclose(file);
    qoi_desc desc;
    void *pixels = qoi_decode(data, size, &desc, 0);
    free(data);
    if (!pixels) return 1;
    printf("%ux%u, %d channels\n", desc.width, desc.height, desc.channels);
    free(pixels);
    return 0;
}
