/* Prints its memory limits and how much it can allocate, as do a child and a new program. With 'a'
 * or 'd' as the first byte of its input it sets a limit itself. The second byte becomes an index. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int slots[16];
static volatile unsigned slot;

static void report(void) {
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space), getrlimit(RLIMIT_DATA, &data);
    void *fits = malloc(20 << 20), *too_much = malloc(40 << 20);
    printf("%ld %ld %ld %ld %d %d\n", space.rlim_cur, space.rlim_max, data.rlim_cur, data.rlim_max, !fits, !too_much);
    fflush(stdout), free(fits), free(too_much);
}

int main(int argc, char **argv) {
    unsigned char input[2];
    report();
    if (argc < 2 || fread(input, 1, 2, fopen(argv[1], "rb")) < 2)
        return 0;
    if (input[0] == 'a' || input[0] == 'd')
        setrlimit(input[0] == 'a' ? RLIMIT_AS : RLIMIT_DATA, &(struct rlimit){30 << 20, 32 << 20});
    report();
    if (!fork())
        report(), execl(argv[0], argv[0], NULL);
    wait(NULL);
    slot = input[1] << 22 >> 3; /* index */
    slots[slot & ~0x400000u]++;
    return 0;
}
