/* Reads two short stretches of a large file, and crashes if both are marked. With a second
   argument it also wants the file to be large. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char head[8] = {0}, entry[8] = {0};
    struct stat facts;
    int file = open(argv[1], O_RDONLY);
    if (fstat(file, &facts) || (argc > 2 && facts.st_size < 90000))
        return 1;
    if (read(file, head, sizeof head) < 8 || pread(file, entry, sizeof entry, 30000) < 8)
        return 1;
    if (head[1] == 'M' && entry[2] == 'M')
        *(volatile int *)0 = 1;
    return 0;
}
