/* Planted hangs, and kills by seccomp. */
#include "planted.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

KEEP static void slow_helper(void)
{
    for (int turn = 0; turn < 100000 + 50000 * number; turn++)
        sink += turn;
}

KEEP static void loops(void)
{
    if (IS("upper"))
        for (;;) {
            slow_helper();
            if (number) sink = 1;
        }
    if (IS("lower"))
        for (;;) {
            sink = 2;
            slow_helper();
        }
}

KEEP static void watch_clock(void)
{
    struct timespec now;
    while (!clock_gettime(CLOCK_MONOTONIC, &now))
        sink = now.tv_nsec;
}

static void *lock_forward(void *unused)
{
    pthread_mutex_lock(&first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&second);
    return unused;
}

static void *lock_backward(void *unused)
{
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both);
    if (IS("deadlock")) pthread_mutex_lock(&first);
    pthread_mutex_lock(&second);
    return unused;
}

static void forbid_getppid(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
}

KEEP static void ask_parent(void) { sink = getppid(); }

KEEP static void ask_again(void) { sink = -getppid(); }

int main(int argc, char **argv)
{
    pthread_t threads[2];
    read_input(argc, argv);
    loops();
    if (IS("clock")) watch_clock();
    if (strstr(word, "deadlock")) {
        pthread_barrier_init(&both, NULL, 2);
        pthread_create(&threads[number], NULL, number ? lock_forward : lock_backward, NULL);
        pthread_create(&threads[!number], NULL, number ? lock_backward : lock_forward, NULL);
        pthread_join(threads[0], NULL);
    }
    forbid_getppid();
    if (IS("parent")) ask_parent();
    if (IS("again")) ask_again();
}
