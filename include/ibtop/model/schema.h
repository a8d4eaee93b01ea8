/* The attributes and counters that a recording names, and what this program calls them. */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/counters.h"

enum { SCHEMA_ATTRIBUTES = 32, ATTRIBUTE_FIELDS = 32, SCHEMA_FIELDS = 256 };

struct schema_field {
    char counter[ARCHIVE_NAME_SIZE];
    uint8_t bits;
    /* Fields of the same attribute that help to predict this one, or NO_INDEX. */
    uint32_t guide;  /* an earlier one that rises in proportion */
    uint32_t mirror; /* the one that counts the same traffic at the far end */
    uint32_t ours;   /* its field in our attribute, or NO_INDEX */
};

struct schema_attribute {
    char name[ARCHIVE_NAME_SIZE];
    uint32_t first_field, field_count;
    uint32_t ours; /* enum attribute, or NO_INDEX */
};

struct schema {
    struct schema_attribute attributes[SCHEMA_ATTRIBUTES];
    struct schema_field fields[SCHEMA_FIELDS];
    size_t attribute_count, field_count;
};

/* That of this program's own table of counters. */
void schema_describe_ours(struct schema *schema);
void schema_archive(struct schema *schema, struct archive *archive);
/* Turns a set of the recording's attributes into a set of ours. */
uint32_t schema_our_attributes(const struct schema *schema, uint32_t recorded);
