#pragma once

#include "ibtop/base/error.h"

enum { ADDRESS_TEXT_SIZE = 96 };

/*
 * Listens on "HOST:PORT", "[IPV6]:PORT", ":PORT" (every address) or "PORT" (loopback).
 * Returns the socket, or -1. `bound` gets the address in numbers, with the real port for port 0.
 */
int listener_open(const char *address, char bound[ADDRESS_TEXT_SIZE], struct error *error);
