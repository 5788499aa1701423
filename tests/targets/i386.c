/* A 32-bit program with a planted crash. It needs no 32-bit C library. */
static void store(int *at) { *at = 1; }
void _start(void) { store(0); }
