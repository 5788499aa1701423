/* A library with a planted crash, for faults.c to load. */
void plugin_store(int *at) { *at = 1; }
