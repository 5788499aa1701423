/* Ways in which the code at an address changes. The first byte of the input chooses one, which exits
 * with 3 if stale code runs. The second byte then becomes an index. With -DANSWER it is a plugin. */
#ifdef ANSWER
int answer(void) { return ANSWER; }
unsigned to_slot(unsigned byte) {
#if ANSWER == 1
    return byte & 7;
#else
    return byte << 22 >> 3; /* plugin */
#endif
}
#else
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) || (printf("line %d\n", __LINE__), exit(3), 0))
#define CALL(code) ((int (*)(void))(code))()
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)

static int slots[16];
static volatile unsigned slot;

extern char patchable[];
__asm__(".text; patchable: mov $0, %eax; ret");

/* mov eax, number; ret */
static char *returning(char number) {
    static char code[] = "\xb8\0\0\0\0\xc3";
    return code[1] = number, code;
}

static char *map(void *at, int access, int flags, int file) {
    return mmap(at, 4096, access, flags | (at ? MAP_FIXED : 0) | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
}

static int file_returning(char number) {
    int file = memfd_create("code", 0);
    EXPECT(write(file, returning(number), 6) == 6);
    return file;
}

/* The plugins' paths are the second and third arguments. */
int main(int argc, char **argv) {
    unsigned char input[2];
    if (fread(input, 1, 2, fopen(argv[1], "rb")) < 2)
        return 1;
    int file = file_returning(0), memory = open("/proc/self/mem", O_RDWR);
    char *fixed = map(NULL, RX, MAP_PRIVATE, file), *open = map(NULL, RW | RX, MAP_PRIVATE, -1);
    char *view = map(NULL, RW, MAP_SHARED, file), *shared = map(NULL, RX, MAP_SHARED, file);
    char *text = (char *)((long)patchable & -4096);
    for (int turn = 0; turn < 5; turn++) {
        /* The first answer comes again, and each differs between the inputs. */
        char answer = turn % 3 + (input[1] >> 7), *code = fixed;
        void *plugin;
        switch (input[0]) {
        case 'p': /* The mistake is in a plugin that takes the place of a sound one. */
            for (int at = 2; at <= 3; at++) {
                plugin = dlopen(argv[at], RTLD_NOW);
                slot = ((unsigned (*)(unsigned))dlsym(plugin, "to_slot"))(input[1]);
                dlclose(plugin);
            }
            return slots[slot & ~0x400000u]++;
        case 'd': /* One plugin takes the place of another. */
            plugin = dlopen(argv[2 + answer % 2], RTLD_NOW);
            EXPECT(CALL(dlsym(plugin, "answer")) == 1 + answer % 2);
            dlclose(plugin);
            continue;
        case 'u':
            munmap(fixed, 4096);
            /* fall through */
        case 'o':
            map(fixed, RX, MAP_PRIVATE, file_returning(answer));
            break;
        case 'r':
            mremap(map(NULL, RX, MAP_PRIVATE, file_returning(answer)), 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, fixed);
            break;
        case 'x': /* Generated code that is never writable and executable at once. */
            mprotect(code = open, 4096, RW), memcpy(open, returning(answer), 6), mprotect(open, 4096, RX);
            break;
        case 'w':
            memcpy(code = open, returning(answer), 6);
            break;
        case 'n': /* mov byte [rip + 1], answer: it changes the very next instruction. */
            memcpy(code = open, "\xc6\x05\x01\0\0\0", 6), open[6] = answer, memcpy(open + 7, returning(9), 6);
            break;
        case 'v':
            memcpy(view, returning(answer), 6), code = shared;
            break;
        case 'f':
            EXPECT(pwrite(file, returning(answer), 6, 0) == 6);
            break;
        case 't': /* The program patches itself. */
            mprotect(text, 8192, RW | RX), patchable[1] = answer, mprotect(text, 8192, RX), code = patchable;
            break;
        case 'm':
            EXPECT(pwrite(memory, returning(answer), 6, (long)(code = patchable)) == 6);
            break;
        }
        EXPECT(CALL(code) == answer);
    }
    slot = input[1] << 22 >> 3; /* index */
    slots[slot & ~0x400000u]++;
    return 0;
}
#endif
