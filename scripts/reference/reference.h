/* The parts of the manual and of the bash completion that come from the program's tables. */
#pragma once

void print_synopsis(void);
void print_options(void);
void print_keys(void);
void print_views(void);
void print_counters(void);

void print_completion_words(void);
