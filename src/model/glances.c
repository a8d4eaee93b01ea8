/* Readings between two samples. They are shown, and leave no trace on what the samples give. */
#include "ledger.h"
#include "stats.h"

static void set_aside(struct model *model, uint32_t port)
{
    for (size_t i = 0; i < model->glanced.count; i++)
        if (model->glanced.items[i].port == port)
            return;
    VECTOR_PUSH(&model->glanced, (struct glanced_port){port, ledger_copy(&model->ledgers[port])});
}

void model_glance(struct model *model, const struct sample *glance)
{
    if (glance->topology != model->topology)
        return;
    for (size_t i = 0; i < glance->readings.count; i++) {
        const struct reading *reading = &glance->readings.items[i];
        set_aside(model, reading->port);
        ledger_enter(&model->ledgers[reading->port], reading, reading_values(glance, reading),
                     model->samples);
        stats_update(model, reading->port);
    }
}

void model_forget_glances(struct model *model)
{
    while (model->glanced.count) {
        const struct glanced_port glanced = model->glanced.items[--model->glanced.count];
        ledger_free(&model->ledgers[glanced.port]);
        model->ledgers[glanced.port] = *glanced.ledger;
        free(glanced.ledger);
        stats_update(model, glanced.port);
    }
}
