/* Counts its runs in a file, so that it varies from run to run and yet every test sees the same. */
#include <stdio.h>
#include <string.h>

static void release(int *count) { --*count; }
static void on_timer(int *count) { release(count); }
static void on_close(int *count) { release(count); }

int main(int argc, char **argv) {
    char in[64] = {0};
    fread(in, 1, sizeof in, stdin);
    FILE *runs = fopen("runs", "a");
    fputc('.', runs);
    long run = ftell(runs);
    fclose(runs);
    int count = 1, *shared = in[5] & in[40] & 2 ? NULL : &count;
    if (!strcmp(argv[1], "stacks"))
        run > 2 && run % 3 ? on_timer(shared) : on_close(shared);
    else if (!strcmp(argv[1], "flaky") ? run % 3 : run == 1)
        on_close(shared);
    return 0;
}
