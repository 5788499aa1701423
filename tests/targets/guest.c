/* Planted faults for another processor. */
#include "planted.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf safety;

static void recover(int signal) { siglongjmp(safety, signal); }

KEEP static void store(void) { *nowhere = number; }

KEEP static void *from_left(void *unused) { return store(), puts("left"), unused; }

KEEP static void *from_right(void *unused) { return store(), puts("right"), unused; }

int main(int argc, char **argv)
{
    pthread_t thread;
    read_input(argc, argv);
    if (IS("handled") && (signal(SIGSEGV, recover), sigsetjmp(safety, 1)))
        return 3;
    if (IS("thread"))
        pthread_create(&thread, NULL, from_right, NULL), pthread_join(thread, NULL);
    (IS("right") ? from_right : from_left)(NULL);
}
