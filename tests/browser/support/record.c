/* A reader with planted crashes, whose runs a test can hold back.
 *
 * usage: record FILE [GATE]
 * While GATE exists, each run adds a byte to it, and those past the first few wait for it to go.
 * While GATE is a folder, the reader is broken and reads nothing. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH = 100, FLAGS = 700, LEGACY = 2000, FREE_RUNS = 12 };

static unsigned char in[4096];

static void wait_at(const char *gate)
{
    int file = open(gate, O_WRONLY | O_APPEND);
    if (file < 0 && errno == EISDIR)
        exit(4);
    if (file >= 0 && write(file, ".", 1) == 1 && lseek(file, 0, SEEK_CUR) > FREE_RUNS)
        while (access(gate, F_OK) == 0)
            usleep(10000);
}

static void copy_name(char *buffer)
{
    buffer[0] = 0; /* the planted fault */
}

static void skip_reserved(void)
{
    if (in[LENGTH] && strchr("1357;", in[LENGTH]))
        __builtin_trap();
}

static void read_record(void)
{
    char name[64];
    int is_named = in[FLAGS] & 4;
    int is_too_long = (is_named && in[LENGTH] > 64) || in[LEGACY] == 0x1f;
    copy_name(is_too_long ? NULL : name);
    skip_reserved();
    if (is_named)
        abort();
}

int main(int argc, char **argv)
{
    if (argc > 2)
        wait_at(argv[2]);
    FILE *file = fopen(argv[1], "rb");
    if (!file || fread(in, 1, sizeof in, file) < sizeof in) {
        fputs("the record is cut short\n", stderr);
        return 3;
    }
    read_record();
    return 0;
}
