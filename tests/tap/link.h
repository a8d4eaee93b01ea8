/* Two queue pairs that are connected to each other, on the null provider or on a real device. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "tap/null_provider.h"

#define CHECK(condition)   \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

enum { DEPTH = 64, BUFFER_SIZE = 65536 };

enum link_style {
    EXTENDED = 1,   /* ibv_wr_* and the extended completion queue, with no optional fields */
    DIRECT = 2,     /* made behind the table's back */
    ALL_FIELDS = 4, /* the extended completion queue offers every field */
    SHARED = 8,     /* the far one receives through a shared queue */
    SIGNAL_ALL = 16,
    THREADED = 32,
    PLAIN = 64,      /* see null_be_plain */
    UNORDERED = 128, /* a driver's own type, as EFA's SRD */
};

/* Each end has one completion queue, for both its sides. */
struct link {
    unsigned style;
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_srq *srq;
    struct ibv_cq *cq[2];
    struct ibv_qp *qp[2];
};

enum { NEAR, FAR };

/* `device` is "null", "null-untapped", or a real one's name. */
struct link link_open(const char *device, unsigned style);
struct ibv_qp *link_create_qp(const struct link *link, int end);
void link_connect(struct ibv_qp *qp, const struct ibv_qp *peer);
void link_close(const struct link *link);

/* The piece must last as long as the request. */
struct ibv_send_wr link_request(const struct link *link, enum ibv_wr_opcode opcode, uint64_t id,
                                struct ibv_sge *piece, uint32_t length, bool signalled);
/* From the near end, by the calls of the link's style. Returns what the provider did. */
int link_post(const struct link *link, enum ibv_wr_opcode opcode, uint64_t id, uint32_t length,
              bool signalled);
void link_post_receive(const struct link *link, int end, uint64_t id);
/* Gives only the id and the status. False if there is none yet. */
bool link_poll(const struct link *link, int end, struct ibv_wc *completion);
/* Waits for the next completion, and checks it. */
void link_expect(const struct link *link, int end, uint64_t id, enum ibv_wc_status status);
/* Writes of 1,000 bytes, of which every tenth is signalled and awaited. */
void link_write(const struct link *link, unsigned count);
/* Makes a queue pair that writes to itself 10 times, and destroys it. */
void link_write_once(const struct link *link);
