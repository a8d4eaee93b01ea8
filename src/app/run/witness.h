/*
 * A signal does not say whether it went to a whole process group. The witness is an idle process in
 * ibtop's group, which nobody signals by itself: what it got too, the program has got as well.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid; /* -1 if it could not start; then it has seen nothing */
    int socket;
};

/* It inherits the descriptors that are open. `words` are the program's, in ibtop's arguments. */
struct witness witness_start(char **words);
/* Whether it got this signal too. Each that it got answers for one. */
bool witness_saw(const struct witness *witness, const siginfo_t *info);
void witness_stop(const struct witness *witness);
