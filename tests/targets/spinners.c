/* Threads that wait for each other by spinning, by yielding and by sleeping. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static volatile int is_ready, is_done, slot;
static int counter, *table[16];

static void *tick(void *unused)
{
    for (;;) usleep(1000);
}

static void *work(void *unused)
{
    while (!is_ready) {}
    *table[slot] = 1;
    is_done = 1;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    unsigned char input[2] = {0};
    for (int at = 0; at < 10; at++) table[at] = &counter;
    pthread_create(&thread, NULL, tick, NULL);
    pthread_create(&thread, NULL, work, NULL);
    fread(input, 1, sizeof input, fopen(argv[1], "rb"));
    slot = input[1] & 15; /* index */
    is_ready = 1;
    while (!is_done) sched_yield();
    return 0;
}
