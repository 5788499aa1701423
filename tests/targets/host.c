/* Passes its input to plugin.c, which it is linked against. */
#include "planted.h"

void plugin_store(int *at);

int main(int argc, char **argv)
{
    read_input(argc, argv);
    plugin_store(IS("store") ? nowhere : &number);
}
