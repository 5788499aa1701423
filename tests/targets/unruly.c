/* Misbehaves in every way but crashing. Each process that it starts has its path as its name. */
#include "planted.h"
#include <signal.h>
#include <unistd.h>

static void daemonize(void)
{
    if (fork())
        return;
    setsid();
    if (fork())
        _exit(0);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    for (;;)
        pause();
}

static void shrug(int signal) { sink = signal; }

int main(int argc, char **argv)
{
    read_input(argc, argv);
    if (strstr(word, "daemon")) daemonize();
    char input[4096] = "";
    if (strstr(word, "unlink") && readlink("/proc/self/fd/0", input, sizeof input - 1) > 0) unlink(input);
    /* Tells a test that the run is under way. */
    if (getenv("STARTED")) fclose(fopen(getenv("STARTED"), "w"));
    if (strstr(word, "nap")) usleep(1000 * number);
    while (strstr(word, "sleep")) pause();
    while (IS("spin")) sink++;
    while (IS("flood")) puts("and more of the same, and more of the same");
    if (IS("chatter")) puts("first words");
    for (int line = 0; IS("chatter") && line < 200000; line++) printf("line %d\n", line);
    while (IS("forks")) if (usleep(500), !fork()) for (;;) pause();
    if (IS("faults-for-ever")) signal(SIGSEGV, shrug), *nowhere = 1;
    if (IS("greedy") && !malloc(1 << 30)) abort();
    fflush(stdout);
    if (strstr(word, "crash") || IS("chatter")) *nowhere = 1;
    return 0;
}
