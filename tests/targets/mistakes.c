/* Mistakes that have returned by the time of their crash. The first byte of the input chooses one,
 * and the rest are its fields. The comment on each faulty line names it for the tests. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct job {
    char *text;
    size_t length;
    int divisor;
    unsigned slot;
    void (*finish)(struct job *);
};

static struct job job;
static int slots[16];
static jmp_buf recovery;
static volatile unsigned sink;

APART static void set_length(const uint8_t *field) {
    if (field[0] < 2)
        exit(1);
    job.length = field[0] - 4u; /* underflow */
}

APART static void copy_text(const uint8_t *field) {
    char *copy = malloc(256);
    memcpy(copy, field, job.length);
    sink = copy[sink];
}

APART static void set_name_length(const uint8_t *field) {
    if (field[0] > 200) /* smash */
        exit(1);
    job.length = field[0];
}

APART static void copy_name(void) {
    volatile char name[16];
    for (size_t at = 0; at < job.length; at++)
        name[at] = 'A';
    sink = name[0];
}

APART static void give_up(void) {
    free(job.text); /* twice */
    longjmp(recovery, 1);
}

APART static void read_text(const uint8_t *field) {
    job.text = malloc(32);
    if (field[0] & 0x80)
        give_up();
}

APART static void set_divisor(const uint8_t *field) {
    job.divisor = field[0] / 8; /* zero */
}

APART static void divide(void) { sink = 1000 / job.divisor; }

APART static void report(struct job *done) { sink = done->slot; }

APART static void choose_ending(const uint8_t *field) {
    switch (field[0]) { /* unset */
    case 8:
        job.finish = report;
        break;
    case 9:
        job.slot = 1;
        break;
    default:
        exit(1);
    }
}

APART static void set_slot(const uint8_t *field) {
    job.slot = field[0] << 22 >> 3; /* index */
}

APART static void use_slot(void) { slots[job.slot & ~0x400000u]++; }

APART static void spin(unsigned turns) {
    for (unsigned turn = 0; turn < turns; turn++)
        sink = sink * 31 + turn;
}

int main(int argc, char **argv) {
    static uint8_t input[256];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    if (!file || fread(input, 1, sizeof input, file) < 2)
        return 1;
    const uint8_t *field = input + 1;
    struct timespec now;
    switch (input[0]) {
    case 'u':
        set_length(field);
        copy_text(field);
        break;
    case 's':
        set_name_length(field);
        copy_name();
        break;
    case 't':
        if (!setjmp(recovery))
            read_text(field);
        free(job.text);
        break;
    case 'z':
        set_divisor(field);
        divide();
        break;
    case 'f':
        choose_ending(field);
        job.finish(&job);
        break;
    case 'i':
        set_slot(field);
        use_slot();
        break;
    case 'l': /* A long run. */
        spin(1 << 20);
        set_slot(field);
        spin(1 << 20);
        use_slot();
        break;
    case 'c': /* The way to the crash depends on the clock. */
        set_slot(field);
        clock_gettime(CLOCK_MONOTONIC, &now);
        for (int bit = 0; bit < 20; bit++)
            if (now.tv_nsec >> bit & 1)
                spin(100);
        use_slot();
        break;
    case 'g': /* It uses the gs segment, with arch_prctl(ARCH_SET_GS). */
        syscall(SYS_arch_prctl, 0x1001, input);
        set_slot(field);
        use_slot();
        break;
    case 'o': { /* It reads just past the top of the stack, where the program's path ends. */
        size_t distance = (getauxval(AT_EXECFN) | 4095) + 4097 - (size_t)&now;
        job.length = distance * (field[0] & 1); /* distance */
        sink = ((volatile char *)&now)[job.length];
        break;
    }
    }
    return 0;
}
