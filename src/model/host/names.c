/* The words for the values in a host sample. A value without one may come from a file. */
#include "ibtop/model/host_sample.h"

#define NAME_IN(names, value, otherwise) \
    ((size_t)(value) < COUNT_OF(names) && (names)[value] ? (names)[value] : (otherwise))

const char *link_layer_name(enum link_layer layer)
{
    static const char *const names[] = {"", "InfiniBand", "Ethernet"};
    return NAME_IN(names, layer, "");
}

const char *qp_type_name(enum qp_type type)
{
    static const char *const names[] = {
        "SMI", "GSI", "RC", "UC", "UD", [QP_RAW_PACKET] = "RAW_PACKET", "XRC_INI", "XRC_TGT",
    };
    return NAME_IN(names, type, type == QP_DRIVER ? "DRIVER" : "");
}

const char *qp_state_name(enum qp_state state)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    return NAME_IN(names, state, "");
}

const char *qp_source_name(enum qp_source source)
{
    static const char *const names[] = {"psn", "counter-set", "rdmavt", "tap"};
    return NAME_IN(names, source, "");
}

const char *opcode_name(enum opcode opcode)
{
    static const char *const names[] = {"rdma_write", "rdma_read", "send", "recv", "atomic"};
    return NAME_IN(names, opcode, "other");
}

const char *qp_event_name(enum qp_event_kind kind)
{
    static const char *const names[] = {
        "created",    "state",    "destroyed", "posted",    "completed",
        "registered", "released", "timeout",   "not-ready",
    };
    return NAME_IN(names, kind, "");
}

bool qp_event_is_error(const struct qp_event *event)
{
    return (event->kind == QP_EVENT_COMPLETED && event->status != COMPLETION_SUCCESS) ||
           (event->kind == QP_EVENT_STATE && event->status == QP_ERROR) ||
           event->kind == QP_EVENT_TIMEOUT || event->kind == QP_EVENT_NOT_READY;
}

const char *completion_status_text(unsigned status)
{
    static const char *const texts[] = {
        [COMPLETION_SUCCESS] = "success",
        [1] = "local length error: a message did not fit its buffer",
        [2] = "local operation error: a malformed request",
        [4] = "local protection error: a buffer outside its memory region",
        [COMPLETION_FLUSHED] = "flushed",
        [6] = "a memory window could not be bound",
        [7] = "bad response from the peer",
        [8] = "local access error",
        [9] = "the peer found the request invalid",
        [10] = "remote access error: a wrong key, address or permission",
        [11] = "the peer could not carry out the request",
        [12] = "retries exhausted: the peer does not answer",
        [13] = "retries exhausted: the peer posted no receive",
        [16] = "aborted by the peer",
        [19] = "fatal error in the adapter",
        [20] = "the response timed out",
        [21] = "general error",
    };
    return NAME_IN(texts, status, "unknown error");
}
