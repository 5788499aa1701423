/* Ways in which signals and other stacks interrupt a run. The first byte of the input chooses one,
 * which exits with 3 unless it went as it does natively. The second byte then becomes an index. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define EXPECT(condition) ((condition) || (printf("line %d\n", __LINE__), exit(3), 0))

static unsigned char input[2];
static int slots[16], *volatile nowhere, ends[2];
static volatile unsigned slot, sink, count;
static sigjmp_buf recovery;
static ucontext_t outer, inner;
static char other_stack[1 << 16], *page;
extern char faulting[], resumed[];

APART static void set_slot(void) {
    slot = input[1] << 22 >> 3; /* index */
}

APART static void use_slot(void) { slots[slot & ~0x400000u]++; }

/* Enough to fill the recorder's log several times. */
APART static void work(void) {
    for (unsigned turn = 0; turn < 20000; turn++)
        sink = sink * 31 + turn;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaction(signal, &action, NULL);
}

#define HANDLER(name) static void name(int signal, siginfo_t *info, void *context)
HANDLER(jump_back) { siglongjmp(recovery, 1); }
HANDLER(work_and_jump_back) { work(), siglongjmp(recovery, 1); }
HANDLER(tick) { count++; }
HANDLER(set_slot_and_return) { set_slot(); }
HANDLER(allow_writing) { count++, mprotect(page, 4096, PROT_READ | PROT_WRITE); }
HANDLER(feed_pipe) { count += write(ends[1], "x", 1); }
HANDLER(raise_another) { raise(SIGUSR2); }
HANDLER(give_up) { work(), _exit(9); }

HANDLER(skip_instruction) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    EXPECT(registers[REG_RIP] == (greg_t)faulting && info->si_addr == faulting);
    EXPECT(registers[REG_RAX] == 1 && registers[REG_RCX] == 2 && registers[REG_RDX] == 3);
    registers[REG_RIP] = (greg_t)resumed, registers[REG_RAX] = 42;
}

HANDLER(count_frames) {
    void *frames[32];
    count = backtrace(frames, 32);
}

APART static int invalid_instruction(void) {
    long a = 1, c = 2, d = 3;
    __asm__ volatile("jmp 1f; 1: nop; faulting: ud2; resumed:" : "+a"(a), "+c"(c), "+d"(d));
    return a;
}

APART static int recurse(int depth) {
    volatile char pad[1 << 15];
    pad[0] = 1;
    return depth < 0 ? 0 : recurse(depth + 1) + pad[0];
}

static void coroutine(void) {
    swapcontext(&inner, &outer);
    set_slot();
}

static void *check_mask(void *unused) {
    sigset_t mask;
    work();
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    EXPECT(sigismember(&mask, SIGSEGV) && sigismember(&mask, SIGTRAP));
    return NULL;
}

static void start_timer(int interval) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, 5000}}, NULL);
}

int main(int argc, char **argv) {
    sigset_t all, none;
    pthread_t thread;
    char byte;
    if (fread(input, 1, 2, fopen(argv[1], "rb")) < 2)
        return 1;
    sigfillset(&all), sigemptyset(&none);
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    switch (input[0]) {
    case 'j': /* A handler is left by siglongjmp. */
        handle(SIGUSR1, jump_back, 0);
        if (!sigsetjmp(recovery, 1))
            raise(SIGUSR1);
        break;
    case 'f': /* So is that of a fault, twice, and that of a call to nowhere. */
        handle(SIGSEGV, work_and_jump_back, 0);
        sigsetjmp(recovery, 1);
        if (++count < 3)
            *nowhere = 1;
        if (count == 3)
            ((void (*)(void))nowhere)();
        signal(SIGSEGV, SIG_DFL);
        break;
    case 'a': /* So is that of a stack overflow, on another stack. */
        handle(SIGSEGV, jump_back, SA_ONSTACK | SA_RESETHAND);
        if (!sigsetjmp(recovery, 1))
            recurse(0);
        break;
    case 't': /* So is that of a timer, which ends a loop. */
        handle(SIGALRM, jump_back, 0);
        if (!sigsetjmp(recovery, 1))
            for (start_timer(0);;)
                sink++;
        break;
    case 'p': /* A timer ticks while the program works. */
        handle(SIGALRM, tick, SA_RESTART);
        for (start_timer(5000); count < 3;)
            sink = 0, work(), EXPECT(sink == 0xb6440710);
        signal(SIGALRM, SIG_IGN);
        break;
    case 'r': /* A handler lets the faulting instruction run again. */
        page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        handle(SIGSEGV, allow_writing, SA_RESETHAND);
        EXPECT(++*(volatile char *)page == 1 && count == 1);
        break;
    case 'c': /* A handler reads and changes the interrupted state. */
        handle(SIGILL, skip_instruction, 0);
        EXPECT(invalid_instruction() == 42);
        break;
    case 'b': /* The program has breakpoints of its own. */
        handle(SIGTRAP, tick, 0);
        __asm__ volatile("int3; int3" ::: "memory");
        EXPECT(count == 2);
        break;
    case 'u': /* A handler unwinds the stack through the signal frame. */
        handle(SIGILL, count_frames, 0);
        raise(SIGILL);
        printf("%u frames\n", count), fflush(stdout);
        EXPECT(count > 4);
        break;
    case 'i': /* A system call is interrupted and restarted. */
        EXPECT(!pipe(ends));
        handle(SIGALRM, feed_pipe, SA_RESTART);
        start_timer(0);
        EXPECT(read(ends[0], &byte, 1) == 1 && count == 1);
        break;
    case 'm': /* All signals are blocked, in two threads, but during sigsuspend. */
        handle(SIGUSR1, tick, 0), handle(SIGTRAP, tick, 0);
        sigprocmask(SIG_BLOCK, &all, NULL);
        pthread_create(&thread, NULL, check_mask, NULL), pthread_join(thread, NULL);
        raise(SIGUSR1), raise(SIGTRAP), check_mask(NULL);
        EXPECT(count == 0);
        while (count < 2)
            sigsuspend(&none);
        check_mask(NULL);
        break;
    case 'h': /* The mistake is in a nested handler, on another stack. */
        handle(SIGUSR1, raise_another, SA_ONSTACK), handle(SIGUSR2, set_slot_and_return, 0);
        raise(SIGUSR1);
        return use_slot(), 0;
    case 's': /* The mistake is in a coroutine. */
        getcontext(&inner);
        inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
        inner.uc_link = &outer;
        makecontext(&inner, coroutine, 0);
        swapcontext(&outer, &inner), swapcontext(&outer, &inner);
        return use_slot(), 0;
    case 'x': /* The crash has a handler, which exits. */
        handle(SIGSEGV, give_up, SA_ONSTACK);
        break;
    }
    set_slot();
    use_slot();
    return 0;
}
