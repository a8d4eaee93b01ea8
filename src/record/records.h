/* A body is a sequence of named records. Most hold a column of an archive. */
#pragma once

#include "ibtop/record/codec.h"

enum record_form {
    FORM_WHOLE,      /* a column, which lasts until it is replaced or a key frame comes */
    FORM_DIFFERENCE, /* a column of numbers, less those that it held */
    FORM_PASSING,    /* bytes that belong to this frame alone */
};

#define CHECKPOINT_RECORD "checkpoint"

struct record {
    char name[ARCHIVE_NAME_SIZE];
    uint64_t form;
    struct byte_cursor payload;
};

void body_add(struct body *body, const char *name, enum record_form form, const byte_list *payload);
/* Adds the columns of `fresh` that differ from those of `known`, and moves them there. */
void body_add_changes(struct body *body, struct archive *fresh, struct archive *known);

/* False at the end, and if the body is malformed: then the cursor is overrun. */
bool record_next(struct byte_cursor *body, struct record *record);
/* Applies a record that holds a column, and ignores any other. False past the limits. */
bool record_apply(const struct record *record, struct archive *archive);
