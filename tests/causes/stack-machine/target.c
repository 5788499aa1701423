/* Loads a program for a small machine as threaded code, and runs it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t input[1 << 16];
static size_t input_size, input_at;

static void die(const char *why)
{
    fprintf(stderr, "error: %s\n", why);
    exit(1);
}

static void load(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die("cannot open the input");
    input_size = fread(input, 1, sizeof input - 1, file);
    fclose(file);
}

static unsigned byte(void)
{
    if (input_at == input_size)
        die("unexpected end of input");
    return input[input_at++];
}

enum { SET, ADD, MULTIPLY, SHIFT, NEGATE, PRINT, RESERVED, HALT, OPCODES };

struct machine { unsigned long value; int has_halted; };
typedef void handler(struct machine *, unsigned);
struct instruction { handler *run; unsigned operand; };

static void set(struct machine *m, unsigned n) { m->value = n; }
static void add(struct machine *m, unsigned n) { m->value += n; }
static void multiply(struct machine *m, unsigned n) { m->value *= n; }
static void shift(struct machine *m, unsigned n) { m->value <<= n & 31; }
static void negate(struct machine *m, unsigned n) { m->value = n - m->value; }
static void print(struct machine *m, unsigned n) { printf("%u: %lu\n", n, m->value); }
static void halt(struct machine *m, unsigned n) { m->has_halted = n; }

static handler *const handlers[OPCODES] = {set, add, multiply, shift, negate, print, [HALT] = halt};
static struct instruction program[4096];
static size_t length;

static void translate(void)
{
    unsigned opcode = byte();
    unsigned operand = byte();
    if (length == 4096)
        die("the program is too long");
    if (opcode >= OPCODES)
        die("unknown opcode");
    program[length].run = handlers[opcode];
    program[length++].operand = operand;
}

static unsigned long execute(void)
{
    struct machine machine = {0};
    for (size_t at = 0; at < length && !machine.has_halted; at++)
        program[at].run(&machine, program[at].operand);
    return machine.value;
}

int main(int argc, char **argv)
{
    load(argv[argc - 1]);
    while (input_at < input_size)
        translate();
    printf("%lu\n", execute());
    return 0;
}
