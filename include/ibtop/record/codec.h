/*
 * Samples as the bodies of frames, before compression: see docs/recording-format.md. A key frame
 * stands alone. Any other needs each frame since the last key frame to have passed the same codec.
 */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/sample.h"

enum {
    MOST_BODY_BYTES = 256 << 20,
    MOST_RECORDED_NODES = 1 << 17,
    MOST_RECORDED_PORTS = 1 << 19,
    MOST_RECORDED_READINGS = 1 << 22,
    MOST_RECORDED_ROWS = 1 << 20, /* of any other table */
};

#define PROGRAM_NAME "ibtop " IBTOP_VERSION

/* How a recording was made. */
struct provenance {
    char program[32]; /* its PROGRAM_NAME */
    nanoseconds delay;
    bool demo;
};

struct body {
    byte_list bytes;
    VECTOR(size_t) cuts; /* where the kind of data changes, and compression should start afresh */
};

void body_free(struct body *body);

struct encoder *encoder_create(const struct provenance *provenance);
/* Replaces the body. Only a key frame takes a checkpoint, and it may be NULL. */
void encoder_write(struct encoder *encoder, const struct sample *sample, bool key,
                   const struct archive *checkpoint, struct body *body);
void encoder_free(struct encoder *encoder);

struct decoder *decoder_create(void);
/* NULL if the body is malformed; only a key frame may then follow. */
struct sample *decoder_read(struct decoder *decoder, struct byte_cursor body, bool key);
/* Adds the last body's checkpoint to the archive. That body must still exist. */
bool decoder_checkpoint(const struct decoder *decoder, struct archive *checkpoint);
const struct provenance *decoder_provenance(const struct decoder *decoder);
void decoder_free(struct decoder *decoder);

/* Whether every node and port of `earlier` is in `later`, at the same index. */
bool topology_extends(const struct topology *later, const struct topology *earlier);
