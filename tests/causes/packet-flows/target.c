/* Joins captured fragments into messages. A second thread prints their digests. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLOWS = 4, LAST = 1, ABORT = 2, MAX_MESSAGES = 128 };

struct message { unsigned char *bytes; size_t length; unsigned flow; };

static struct message open_messages[FLOWS], finished[MAX_MESSAGES];
static size_t stored[FLOWS];
static unsigned finished_count;

static void add_fragment(unsigned flow, const unsigned char *bytes, size_t length)
{
    struct message *message = &open_messages[flow];
    message->bytes = realloc(message->bytes, stored[flow] + length + 1);
    memcpy(message->bytes + stored[flow], bytes, length);
    stored[flow] += length;
    message->length += length;
    message->flow = flow;
}

static void abort_message(unsigned flow)
{
    struct message *message = &open_messages[flow];
    free(message->bytes);
    message->bytes = NULL;
    stored[flow] = 0;
}

static int finish_message(unsigned flow)
{
    if (finished_count == MAX_MESSAGES)
        return -1;
    finished[finished_count++] = open_messages[flow];
    memset(&open_messages[flow], 0, sizeof open_messages[flow]);
    stored[flow] = 0;
    return 0;
}

static int read_capture(FILE *in)
{
    unsigned char head[8], body[255];
    if (fread(head, 1, 4, in) != 4 || memcmp(head, "CAPT", 4))
        return -1;
    while (fread(head, 1, 8, in) == 8) {
        unsigned flow = head[4], flags = head[5], length = head[6];
        if (flow >= FLOWS || fread(body, 1, length, in) != length)
            return -1;
        if (flags & ABORT) {
            abort_message(flow);
            continue;
        }
        add_fragment(flow, body, length);
        if ((flags & LAST) && finish_message(flow))
            return -1;
    }
    return 0;
}

static unsigned digest(const unsigned char *bytes, size_t length)
{
    unsigned hash = 2166136261u;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * 16777619u;
    return hash;
}

static void *report(void *unused)
{
    for (unsigned i = 0; i < finished_count; i++) {
        struct message *message = &finished[i];
        unsigned hash = digest(message->bytes, message->length);
        printf("flow %u: %zu bytes, %08x\n", message->flow, message->length, hash);
        free(message->bytes);
    }
    return unused;
}

int main(int argc, char **argv)
{
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    int status = read_capture(in);
    fclose(in);
    if (status) {
        fputs("bad capture\n", stderr);
        return 1;
    }
    pthread_t reporter;
    if (pthread_create(&reporter, NULL, report, NULL))
        return 2;
    pthread_join(reporter, NULL);
    return 0;
}
