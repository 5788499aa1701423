/* Does what the first byte of its input says, so that a batch can hold every kind of file.
 * It counts its runs in the file "runs" of the working directory. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void always(void) { abort(); }
static void sometimes(void) { abort(); }
static void left(void) { abort(); }
static void right(void) { abort(); }
static void after_waiting(void) { abort(); }

static long count_run(void) {
    struct stat counter;
    int file = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
    return write(file, "", 1) == 1 && !fstat(file, &counter) ? counter.st_size : 0;
}

/* Says so in the file "waiting", for as long as there is a file "gate". */
static void wait_at_gate(void) {
    while (!access("gate", F_OK)) {
        close(creat("waiting", 0600));
        usleep(5000);
    }
}

int main(int argc, char **argv) {
    long run = count_run();
    switch (fgetc(argc > 1 ? fopen(argv[1], "rb") : stdin)) {
    case 'c': always(); break;
    case 'f': if (run % 3) sometimes(); break;
    case 's': if (run % 2) left(); else right(); break;
    case 'w': wait_at_gate(); after_waiting(); break;
    case 'g': wait_at_gate(); break;
    case 'h': pause(); break;
    }
    return 7;
}
