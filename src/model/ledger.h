/* One port's counters from reading to reading. */
#pragma once

#include "ibtop/model/measure.h"
#include "ibtop/model/sample.h"

enum { PORTS_AHEAD = 4 };

/* All zeros is an empty one. */
struct port_ledger {
    struct book *books[ATTRIBUTE_COUNT];
};

struct pace {
    enum status status;
    double seconds, per_second; /* or NAN */
};

/* `sample` numbers the sample that the reading belongs to, from 1. */
void ledger_enter(struct port_ledger *ledger, const struct reading *reading, const uint64_t *values,
                  uint64_t sample);
struct measure ledger_measure(const struct port_ledger *ledger, enum counter counter,
                              uint32_t unsupported_attributes, uint64_t sample);
/* The same at less cost, as far as rates need it. */
struct pace ledger_pace(const struct port_ledger *ledger, enum counter counter,
                        uint32_t unsupported_attributes, uint64_t sample);
/* The usual case at little cost: every error counter is ok and none rose. Then it gives two sums.
 */
bool ledger_errors_are_calm(const struct port_ledger *ledger, uint32_t unsupported_attributes,
                            uint64_t sample, uint64_t *held, uint64_t *since_zero);
bool ledger_has_read(const struct port_ledger *ledger, enum attribute attribute, uint64_t sample);
/* The core counters that fell or filled in this sample, and the errors and wait that rose. */
uint32_t ledger_moved(const struct port_ledger *ledger, uint64_t sample);
/* For a loop over the ports to call PORTS_AHEAD before it needs the ledger. */
void ledger_prefetch(const struct port_ledger *ledger);
void ledger_zero(struct port_ledger *ledger);
void ledger_free(struct port_ledger *ledger);
