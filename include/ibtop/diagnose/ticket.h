/* All that a technician needs to mend a cable, as one block of text. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"

enum { TICKET_LINES = 32, TICKET_LINE_SIZE = 512 };

struct ticket {
    size_t count;
    struct ticket_line {
        const char *label; /* of at most 8 letters; "" where it goes on from the line before */
        char text[TICKET_LINE_SIZE];
    } lines[TICKET_LINES];
};

/* NULL is allowed. */
bool finding_has_ticket(const struct finding *finding);
void ticket_write(struct ticket *ticket, const struct diagnosis *diagnosis,
                  const struct finding *finding);
