/* Crashes on a file that holds BOOM, or BANG in a zlib stream after DOC1 and a length. It prints
 * $TOKEN and what it has read.
 *
 * With $RUNS it counts its runs in that file, and refuses to work from run $DOWN to run $UP.
 * With $LUCK it counts its starts in that file, and after $LUCKY of them every other one needs a Q. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static unsigned char file[4096], unpacked[4096];

static long count(const char *path) {
    int counter = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    long number = write(counter, "x", 1) ? lseek(counter, 0, SEEK_CUR) : 0;
    close(counter);
    return number;
}

int main(int argc, char **argv) {
    long run = getenv("RUNS") ? count(getenv("RUNS")) : 0;
    if (run && run >= atoi(getenv("DOWN")) && run < atoi(getenv("UP")))
        return 7;
    long start = getenv("LUCK") ? count(getenv("LUCK")) : 0;
    unsigned char *text = file;
    uLongf size = fread(file, 1, sizeof file, fopen(argv[1], "rb"));
    if (start > atoi(getenv("LUCKY") ?: "0") && start % 2 && !memchr(file, 'Q', size))
        return 0;
    if (size > 8 && !memcmp(file, "DOC1", 4)) {
        uLongf packed = file[7];
        if (packed + 12 != size || memcmp(file + 8 + packed, "END.", 4))
            return 1;
        size = sizeof unpacked;
        if (uncompress(text = unpacked, &size, file + 8, packed) != Z_OK)
            return 2;
    }
    if (size > 8 && !memcmp(file, "DOC2", 4)) {
        z_stream gzip = {.next_in = file + 8, .avail_in = size - 8, .next_out = text = unpacked, .avail_out = sizeof unpacked};
        if (inflateInit2(&gzip, 31) != Z_OK || inflate(&gzip, Z_FINISH) != Z_STREAM_END)
            return 2;
        size = gzip.total_out;
    }
    fprintf(stderr, "key %s reads %.*s\n", getenv("TOKEN") ?: "none", (int)size, text);
    if (memmem(text, size, text == file ? "BOOM" : "BANG", 4))
        *(volatile int *)0 = 1; /* crash */
    /* The crash needs two equal bytes, and a zero. */
    if (size >= 8 && text[0] == 0xee && text[1] == text[2] && text[4] == 0 && text[7] == 0xee)
        *(volatile int *)0 = 2;
    /* The word is needed, and a file without it fails in another way. */
    if (size >= 2 && text[0] == '<' && text[size - 1] == '>')
        return size == 2 ? 3 : memmem(text, size, "null", 4) ? *(volatile int *)0 : 0;
    return 0;
}
