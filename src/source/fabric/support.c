#include "support.h"

enum {
    PROBES_BEFORE_UNSUPPORTED = 3,
    /* Of an attribute that was answered in this sweep: one more than are in flight at once. */
    LOSSES_BEFORE_MUTED = 5,
};

struct support support_from(const struct capabilities *capabilities)
{
    struct support support = {0};
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        const uint32_t optional =
            capabilities->only_core ? 0 : BIT(attributes[attribute].field_count) - 1;
        support.fields[attribute] =
            attribute < CORE_ATTRIBUTES ? capabilities->fields[attribute] : optional;
    }
    support.ignored[SAMPLES_CONTROL] = capabilities->only_core ? PROBES_BEFORE_UNSUPPORTED : 0;
    return support;
}

/* Whether it answers at all is the agent's state, which needs a request that the sweep awaits. */
void support_begin_sweep(struct support *support)
{
    support->heard = 0;
    if (support->muted & CORE_SET && !(CORE_SET & ~support->muted & ~support_lacking(support)))
        support->muted &= ~CORE_SET;
}

static void note_answered(struct support *support, unsigned attribute, enum mad_outcome outcome)
{
    support->muted &= ~BIT(attribute);
    support->heard |= BIT(attribute);
    support->losses = 0;
    if (attribute == SAMPLES_CONTROL && outcome != MAD_GOOD)
        support->ignored[attribute] = PROBES_BEFORE_UNSUPPORTED;
    else if (outcome == MAD_UNSUPPORTED)
        support->fields[attribute] = 0;
    else
        support->ever_heard |= BIT(attribute);
}

/* One lost packet proves nothing. An attribute is given up only if it alone stays unanswered. */
static void note_unanswered(struct support *support, unsigned attribute, bool in_background)
{
    if (support->heard & BIT(attribute) && ++support->losses < LOSSES_BEFORE_MUTED)
        return;
    support->muted |= BIT(attribute);
    if (attribute < CORE_ATTRIBUTES || !in_background || !(support->heard & CORE_SET) ||
        support->ever_heard & BIT(attribute))
        return;
    if (++support->ignored[attribute] >= PROBES_BEFORE_UNSUPPORTED && attribute != SAMPLES_CONTROL)
        support->fields[attribute] = 0;
}

void support_note(struct support *support, unsigned attribute, const struct mad_answer *answer,
                  bool in_background)
{
    if (in_background)
        support->probing &= ~BIT(attribute);
    if (mad_was_answered(answer))
        note_answered(support, attribute, answer->outcome);
    else
        note_unanswered(support, attribute, in_background);
}

void support_take_options(struct support *support, const struct samples_control *control)
{
    support->ignored[SAMPLES_CONTROL] = 0;
    FOR_EACH_BIT (attribute, OPTIONAL_ATTRIBUTES)
        support->fields[attribute] &= control->fields[attribute];
}

bool support_may_probe(const struct support *support, unsigned attribute)
{
    return !(support->probing & BIT(attribute)) &&
           support->ignored[attribute] < PROBES_BEFORE_UNSUPPORTED;
}

uint32_t support_lacking(const struct support *support)
{
    uint32_t lacking = 0;
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        lacking |= support_fields(support, attribute) ? 0 : BIT(attribute);
    return lacking;
}
