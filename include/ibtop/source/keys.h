/*
 * The keys that guard management packets: one for the subnet, or one for each port as the subnet
 * manager keeps them. No message repeats a key, or a line of a file that may hold one.
 */
#pragma once

#include <stdint.h>

#include "ibtop/base/error.h"

/* Where a function takes NULL for it, every key is 0. */
struct keys;

/* A file may be NULL. That of M_Keys takes the place of `m_key`. */
struct keys *keys_open(uint64_t m_key, const char *m_key_file, const char *vs_key_file,
                       struct error *error);
void keys_free(struct keys *keys);
/* Reads the files that have changed. One that has gone bad keeps its last keys, and is reported. */
void keys_refresh(struct keys *keys);
/* It changes when the M_Keys or the neighbours do. */
uint64_t keys_edition(const struct keys *keys);

/* False if the class needs a key, and this port's is not known. A switch has its port 0's GUID. */
bool keys_find(const struct keys *keys, uint8_t mad_class, uint64_t port_guid, uint64_t *key);
/* If so, a packet cannot go to a node before it is known who that is. */
bool keys_are_per_port(const struct keys *keys);
/* The GUID of the port that the subnet manager last saw behind this one, or 0. */
uint64_t keys_neighbor(const struct keys *keys, uint64_t port_guid, unsigned number);

/* For keys that come from no file. */
void keys_add_m_key(struct keys *keys, uint64_t port_guid, uint64_t key);
void keys_add_neighbor(struct keys *keys, uint64_t port_guid, unsigned number, uint64_t far_guid);
