/* spots FILE OFFSET... crashes if the byte at each offset is odd. It reads nothing else, so its
 * time does not depend on the file's size. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void all_odd(char *nowhere) { *nowhere = 0; }

int main(int argc, char **argv)
{
    int file = open(argv[1], O_RDONLY);
    for (int spot = 2; spot < argc; spot++) {
        unsigned char byte;
        if (pread(file, &byte, 1, atoll(argv[spot])) != 1 || byte % 2 == 0)
            return 0;
    }
    all_odd(NULL);
}
