/* Crashes if the bytes at two fixed offsets have certain values. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char first = 0, second = 0;
    int file = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (pread(file, &first, 1, 33333) == 1 && pread(file, &second, 1, 99990) == 1 && first == 'B' && second == 'X')
        *(volatile int *)0 = 1;
    return 0;
}
