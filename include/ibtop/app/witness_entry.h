/* `ibtop run` starts this program again as its witness of signals. */
#pragma once

#include <stdbool.h>

bool witness_is_asked_for(int argc, char *const *argv);
int witness_main(char *const *argv);
