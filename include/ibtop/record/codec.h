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

/* The last thing to add, and only to a key frame. */
void body_add_checkpoint(struct body *body, const struct archive *checkpoint);
/* Cuts it off a body that has been read, and gives its memory back. */
void body_cut_checkpoint(byte_list *body);
void body_free(struct body *body);

struct encoder *encoder_create(const struct provenance *provenance);
/* Replaces the body. */
void encoder_write(struct encoder *encoder, const struct sample *sample, bool key,
                   struct body *body);
/* Gives back what it knows of earlier frames. Only a key frame may then follow. */
void encoder_forget(struct encoder *encoder);
void encoder_free(struct encoder *encoder);

struct decoder *decoder_create(void);
/* NULL if the body is malformed; only a key frame may then follow. */
struct sample *decoder_read(struct decoder *decoder, struct byte_cursor body, bool key);
/* Adds the last body's checkpoint to the archive. That body must still exist. */
bool decoder_checkpoint(const struct decoder *decoder, struct archive *checkpoint);
/* As encoder_forget. The checkpoint stays. */
void decoder_forget(struct decoder *decoder);
/* While this is set, samples lack their host, which is the slowest part to decode. */
void decoder_skip_hosts(struct decoder *decoder, bool skips);
/* Packs what it knows until the next frame, for a reader of thousands of recordings. */
void decoder_rest(struct decoder *decoder);
const struct provenance *decoder_provenance(const struct decoder *decoder);
void decoder_free(struct decoder *decoder);

/* Whether every node and port of `earlier` is in `later`, at the same index. */
bool topology_extends(const struct topology *later, const struct topology *earlier);
