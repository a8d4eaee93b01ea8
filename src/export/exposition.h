/* Prometheus's text format. */
#pragma once

#include "ibtop/base/bytes.h"
#include "ibtop/base/index_map.h"
#include "ibtop/model/measure.h"

enum { LABELS_SIZE = 2048, LONGEST_LABEL_VALUE = 128 };

/* `guid="0x…",port="3"`, for at most 12 labels of which 6 are long. All zeros is none. */
struct labels {
    char text[LABELS_SIZE];
};

void label_text(struct labels *labels, const char *name, const char *value);
void label_number(struct labels *labels, const char *name, uint64_t value);
void label_guid(struct labels *labels, const char *name, uint64_t guid);
/* Whether `seen` lacked these labels, which it now has. A series twice spoils a whole scrape. */
bool labels_are_new(struct index_map *seen, const struct labels *labels);

/* All zeros is an empty one. The caller frees the text's items. */
struct exposition {
    byte_list text;
    char name[96];
    size_t name_length;
    const char *help; /* until the family's first series is written */
};

/* Starts a family: a counter if its name ends in _total, else a gauge. */
void expose_family(struct exposition *out, const char *prefix, const char *name, const char *help);
/* `labels` may be "". These leave out what is unknown, or NAN. */
void expose_count(struct exposition *out, const char *labels, struct count count);
void expose_real(struct exposition *out, const char *labels, double value);
void expose_ratio(struct exposition *out, const char *labels, double value);
/* A count of 4-byte words, as bytes. */
void expose_words(struct exposition *out, const char *labels, struct count words);
