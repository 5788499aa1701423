/* Does what its first argument says before it opens its input, which is what a fork server can get
   wrong. It crashes when bytes 10 and 20 of the input are 'A' and 'C'. */
#define _GNU_SOURCE
#include "planted.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void *idle(void *unused) { for (;;) pause(); return unused; }

int main(int argc, char **argv)
{
    snprintf(word, sizeof word, "%s", argv[1]);
    /* One byte for each real start, for a test to count. */
    int starts = open(getenv("STARTS"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    sink = write(starts, ".", 1);
    puts("starting up"), fflush(stdout);

    pthread_t thread;
    int channel[2], self = open(argv[0], O_RDONLY), first_id = getpid();
    int *runs = IS("shared") ? mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) : calloc(1, 4);
    if (IS("slow")) usleep(60000);
    if (IS("helper")) sink = system("true");
    if (IS("thread")) pthread_create(&thread, NULL, idle, NULL);
    if (IS("pipe")) sink = pipe(channel) + write(channel[1], "x", 1);
    lseek(self, 1, SEEK_SET);

    unsigned char in[64] = {0};
    sink = read(argc > 2 ? open(argv[2], O_RDONLY) : 0, in, sizeof in);

    char magic[3];
    clockid_t clock;
    struct timespec time;
    if (read(self, magic, 3) != 3 || memcmp(magic, "ELF", 3) || ++*runs > 1)
        return 3;
    if (IS("pipe") && read(channel[0], magic, 1) != 1)
        return 4;
    /* This clock is found through the C library's copy of the thread's id. */
    if (pthread_getcpuclockid(pthread_self(), &clock) || clock_gettime(clock, &time))
        return 5;
    int is_copy = getpid() != first_id;
    if (IS("knows") && is_copy)
        return 6;
    /* Copies differ from fresh runs only on inputs that are close to the end of a search. */
    int changed = 0;
    for (size_t i = 0; i < sizeof in; i++)
        changed += __builtin_popcount(in[i] ^ '@');
    if (IS("lenient") && is_copy && changed < 4 && in[20] == 'C')
        in[10] = 'A';
    if (IS("strict") && is_copy && changed < 4)
        return 0;
    if (in[10] == 'A' && in[20] == 'C')
        *nowhere = 1;
    return 0;
}
