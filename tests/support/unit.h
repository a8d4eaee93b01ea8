/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

void assert_contains(const char *text, const char *part);
void assert_near(double actual, double expected, double tolerance);

/* Writes a scratch file. The path is valid, and the file exists, until the next call. */
const char *scratch_file(const void *bytes, size_t size);
