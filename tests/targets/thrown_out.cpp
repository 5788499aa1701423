// An exception leaves the handler of a fault before the mistake. Build with -fnon-call-exceptions.
#include <csignal>
#include <cstdio>

static int slots[16], *volatile nowhere;
static volatile unsigned slot;

static void throw_it(int signal) { throw signal; }

int main(int, char **argv) {
    unsigned char input[2] = {};
    std::fread(input, 1, 2, std::fopen(argv[1], "rb"));
    std::signal(SIGSEGV, throw_it);
    try {
        *nowhere = 1;
    } catch (int) {
        slot = input[1] << 22 >> 3; /* index */
    }
    std::signal(SIGSEGV, SIG_DFL);
    slots[slot & ~0x400000u]++;
}
