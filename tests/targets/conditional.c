/* Has one planted bug, which bit 2 of byte 9 sets off. Macros choose what else the bug needs, and how it shows.
 * -DFIXED mends it. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char record[16];
static int *volatile nowhere;

static void leave(int signal) { _exit(70); }

static void decode(void) {
#if defined MEMORY
    char *volatile block = malloc(300 << 20);
    block[0] = 1;
#elif defined OVERFLOW
    volatile int sum = INT_MAX;
    sum += record[9];
#elif defined HEAP
    char *volatile block = malloc(4);
    block[record[9]] = 1;
#elif defined KILLED
    raise(SIGKILL);
#else
    *nowhere = 1;
#endif
}

int main(int argc, char **argv) {
    FILE *file = fopen(argv[argc - 1], "rb");
    if (!file || !fread(record, 1, sizeof record, file)) return 1;
#if defined ARGUMENT
    if (strcmp(argv[1], "--decode")) return 0;
#elif defined DIRECTORY
    if (access("plugins.conf", R_OK)) return 0;
#elif defined VARIABLE
    if (!getenv("READER_STRICT") || *getenv("READER_STRICT") != '1') return 0;
#elif defined CHILD
    if (fork()) return wait(NULL), 0;
#elif defined HANDLER
    signal(SIGSEGV, leave);
#endif
#ifdef FIXED
    if (record[9] & 4) return 1;
#endif
    if (record[9] & 4) decode();
    return 0;
}
