/* Decodes an Ogg Vorbis file and counts its samples. */
#include <stdio.h>
#define STB_VORBIS_NO_PUSHDATA_API
#include "stb_vorbis.h"

const char *__asan_default_options(void) { return "detect_leaks=0:allocator_may_return_null=1"; }

int main(int argc, char **argv) {
    int error, channels, count;
    long total = 0;
    float **samples;
    if (argc < 2) return 1;
    stb_vorbis *stream = stb_vorbis_open_filename(argv[1], &error, NULL);
    if (!stream) return 1;
    while ((count = stb_vorbis_get_frame_float(stream, &channels, &samples)) > 0) total += count;
    printf("%ld samples\n", total);
    stb_vorbis_close(stream);
    return 0;
}
