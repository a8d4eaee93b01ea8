/* Printable text, as one value that stays text. */
#pragma once

#include <stdio.h>

void put_csv_text(FILE *out, const char *text);
void put_json_text(FILE *out, const char *text);
