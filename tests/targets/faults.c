/* One planted crash of each kind. The number changes the circumstances but never the bug. */
#define _GNU_SOURCE
#include "planted.h"
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP static void store(int *at) { *at = 1; sink++; }
KEEP static void from_left(void) { store(nowhere); sink++; }
KEEP static void from_right(void) { store(nowhere); sink--; }
KEEP static void free_node(void) { abort(); }
KEEP static void free_list(void) { if (!sink) abort(); sink++; }

static inline __attribute__((always_inline)) void inlined(void) { *nowhere = 1; }
KEEP static void inlines_it(void) { inlined(); sink++; }

KEEP static void check(int width, int height)
{
    assert(width > 0);
    assert(height > 0);
}

KEEP static void free_twice(void)
{
    void *volatile block = malloc(24);
    free(block);
    free(block);
    sink++;
}

KEEP static void measure_title(void) { sink = strlen((char *)nowhere); }
KEEP static void measure_name(void) { sink += strlen((char *)nowhere); }

static void (*volatile callback)(void);
KEEP static void on_open(void) { callback(); sink++; }
KEEP static void on_close(void) { callback(); sink--; }

KEEP static void fill(volatile unsigned long *words, unsigned long value)
{
    for (int i = 0; i < 12; i++)
        words[i] = value;
}

KEEP static void smash(void)
{
    volatile unsigned long words[2];
    fill(words, 0x41410000 + number);
    sink++;
}

KEEP static int pong(int depth);
KEEP static int ping(int depth) { volatile char pad[40] = {0}; int below = depth < 0 ? 0 : pong(depth + 1); return below + pad[0]; }
KEEP static int pong(int depth) { volatile char pad[8] = {0}; int below = ping(depth + 1); return below + pad[0]; }
KEEP static int spiral(int depth) { volatile char pad[8] = {0}; int below = depth < 0 ? 0 : spiral(depth + 1); return below + pad[0]; }

KEEP static void exhaust(int (*recurse)(int))
{
    volatile char shift[16 + 16 * number];
    shift[0] = 0;
    sink = recurse(shift[0]);
}

static void *in_thread(void *crash) { ((void (*)(void))crash)(); return NULL; }
static void exhaust_by_ping(void) { exhaust(ping); }

static void run_thread(void (*crash)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, crash);
    pthread_join(thread, NULL);
}

static sigjmp_buf recovery;
static void crash_in_handler(int signal) { store(nowhere); sink = signal; }
static void jump_back(int signal) { siglongjmp(recovery, signal); }
static void exit_in_handler(int signal) { _exit(signal); }
static void abort_in_handler(int signal) { sink = signal; abort(); }
static void raise_again(int which) { signal(which, SIG_DFL); raise(which); }

static void recover(void)
{
    signal(SIGSEGV, jump_back);
    if (!sigsetjmp(recovery, 1))
        from_right();
}

/* The timer's signal arrives at a different place for each number. */
static void wait_for_timer(void)
{
    signal(SIGALRM, crash_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    while (number)
        sink++;
    for (;;)
        sink--;
}

/* Generates a write to address zero, in a place that depends on the number. */
KEEP static void run_generated_code(void)
{
    char *code = mmap(NULL, 4096 * (number + 1), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code + number, "\x31\xc0\x89\x00\xc3", 5);
    ((void (*)(void))(code + number))();
    sink++;
}

KEEP static void crash_in_child(void)
{
    if (!fork())
        from_left();
    wait(NULL);
}

int main(int argc, char **argv)
{
    read_input(argc, argv);
    if (IS("recovers-then-aborts")) recover(), free_node();
    if (IS("pipe-then-crashes")) signal(SIGPIPE, SIG_IGN), raise(SIGPIPE), from_left();
    if (IS("exits-in-handler")) signal(SIGSEGV, exit_in_handler);
    if (IS("aborts-in-handler")) signal(SIGSEGV, abort_in_handler);
    if (IS("raises-again")) signal(SIGSEGV, raise_again);
    if (IS("recovers") || IS("recovers-then-crashes")) recover();
    if (IS("recovers-then-crashes")) signal(SIGSEGV, SIG_DFL);
    if (IS("left") || strstr(word, "-in-handler") || IS("raises-again") || IS("recovers-then-crashes")) from_left();
    if (IS("right")) from_right();
    if (IS("at")) store((int *)(long)number);
    if (IS("inlined")) inlines_it();
    if (IS("width")) check(number * sink, 1);
    if (IS("height")) check(1, number * sink);
    if (IS("free-node")) free_node();
    if (IS("free-list")) free_list();
    if (IS("free-twice")) free_twice();
    if (IS("title")) measure_title();
    if (IS("name")) measure_name();
    if (IS("open")) on_open();
    if (IS("close")) on_close();
    if (IS("smash")) smash();
    if (IS("ping")) exhaust(ping);
    if (IS("spiral")) exhaust(spiral);
    if (IS("thread")) run_thread(from_left);
    if (IS("thread-ping")) run_thread(exhaust_by_ping);
    if (IS("handler")) signal(SIGUSR1, crash_in_handler), raise(SIGUSR1);
    if (IS("timer")) wait_for_timer();
    if (IS("jit")) run_generated_code();
    if (IS("child")) crash_in_child();
    if (IS("divide")) sink = number / sink;
    if (IS("trap")) raise(SIGTRAP);
    if (IS("pipe")) signal(SIGPIPE, SIG_IGN), raise(SIGPIPE);
    if (IS("terminate")) raise(SIGTERM);
#ifdef PLUGIN
    if (IS("plugin")) ((void (*)(int *))dlsym(dlopen(PLUGIN, RTLD_NOW), "plugin_store"))(nowhere);
#endif
    return IS("recovers") ? 7 : 0;
}
