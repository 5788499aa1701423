/* Crashes only when it is run as a fuzzer ran it. The first byte of the input picks how. */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *volatile block;
static int is_armed;

static void unchecked(void) { block = malloc(256 << 20), block[0] = 1, free(block); }
static void overflow(void) { block = malloc(4), block[4] = 1; }
static void planted(void) { abort(); }
static void other(void) { abort(); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    switch (size ? data[0] : 0) {
    case 'm': unchecked(); break;
    case 'n': block = malloc(-(size_t)size), overflow(); break;
    case 'p': if (size > 1 && data[1] & 0x80) planted(); break;
    case 'o': other(); break;
    case 'a': is_armed = 1; break;
    case 'b': if (is_armed) planted(); break;
    case 's': usleep(1200000); break;
    }
    return 0;
}

#ifndef HARNESS
/* As a server does, it holds the port in $PORT for the whole run, which takes $HOLD_MS. */
static int takes_port(void) {
    struct sockaddr_in address = {AF_INET, htons(atoi(getenv("PORT"))), {htonl(INADDR_LOOPBACK)}};
    return !bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) && !usleep(1000 * atoi(getenv("HOLD_MS")));
}

int main(int argc, char **argv) {
    uint8_t data[64];
    const char *path = argc > 1 ? argv[1] : "current.img";
    if (getenv("PORT") && !takes_port()) return getenv("FATAL") ? abort(), 0 : 1;
#ifdef IMAGES
    if (strlen(path) < 4 || strcmp(path + strlen(path) - 4, ".img")) return 1;
#endif
    FILE *file = fopen(path, "rb");
    return file ? LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file)) : 2;
}
#endif
