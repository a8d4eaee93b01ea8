#include "ibtop/app/player.h"

#include "checkpoint.h"
#include "ibtop/base/text.h"

enum {
    DIAGNOSIS_WARM_UP = 12, /* samples, where there is no checkpoint to go by */
    GRAPH_WARM_UP = 32000,  /* ports times samples: what a jump may spend on filling the graphs */
};

static void renew_scene(struct player *player)
{
    diagnosis_release(player->diagnosis);
    model_release(player->model);
    model_release(player->scene.zero);
    player->model = model_create(player->plan.interactive);
    player->diagnosis = diagnosis_create(player->plan.rules);
    player->scene = (struct scene){.model = player->model, .diagnosis = player->diagnosis};
    player->leaps++;
}

struct player *player_create(struct reader *reader, const struct player_plan *plan)
{
    struct player *player = allocate(1, sizeof *player);
    player->plan = *plan;
    player->reader = reader;
    renew_scene(player);
    return player;
}

static void drop_next(struct player *player)
{
    sample_free(player->next.sample);
    player->next.sample = NULL;
}

void player_free(struct player *player)
{
    if (!player)
        return;
    drop_next(player);
    diagnosis_release(player->diagnosis);
    model_release(player->model);
    model_release(player->scene.zero);
    reader_close(player->reader);
    free(player);
}

static bool choose_nodes(const struct player *player, const struct sample *sample, bool *chosen,
                         struct error *error)
{
    const word_list *names = &player->plan.nodes;
    const struct model *model = player->model;
    /* As in a live run, a name is looked up once: a LID or a description may change. */
    if (player->next.continues && model->topology->ports.count) {
        for (uint32_t port = 0; port < model->topology->ports.count; port++)
            chosen[port_at(model->topology, port)->node] |= model->facts[port].watched;
        return true;
    }
    index_list nodes = {0};
    const bool found = !sample->topology->nodes.count ||
                       topology_select(sample->topology, names->items, names->count, &nodes, error);
    for (size_t i = 0; i < nodes.count; i++)
        chosen[nodes.items[i]] = true;
    free(nodes.items);
    return found;
}

/* Leaves what a run with --node would have read. */
static bool narrow_to_nodes(const struct player *player, struct sample *sample, struct error *error)
{
    const struct topology *topology = sample->topology;
    bool *chosen = allocate(topology->nodes.count, sizeof *chosen);
    const bool found = choose_nodes(player, sample, chosen, error);
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        struct port_facts *facts = &sample->facts[port];
        const uint32_t peer = mutual_peer(topology, port);
        const bool was_read = facts->watched || facts->far_end;
        facts->watched &= chosen[port_at(topology, port)->node];
        facts->far_end = was_read && !facts->watched && peer != NO_INDEX &&
                         chosen[port_at(topology, peer)->node];
    }
    free(chosen);
    size_t kept = 0;
    for (size_t i = 0; i < sample->readings.count; i++) {
        const struct port_facts *facts = &sample->facts[sample->readings.items[i].port];
        if (facts->watched || facts->far_end)
            sample->readings.items[kept++] = sample->readings.items[i];
    }
    sample->readings.count = kept;
    return found;
}

/* Otherwise what was never read would look like a host without queue pairs, or a silent fabric. */
static void explain_absences(struct sample *sample)
{
    if (!sample->topology->nodes.count && !*sample->fabric_problem)
        text_format(sample->fabric_problem, sizeof sample->fabric_problem,
                    "the recording holds only a host's ports and queue pairs");
    if (sample->host)
        return;
    struct host_sample *host = host_sample_create();
    text_format(host->problem, sizeof host->problem,
                "the recording holds no local ports or queue pairs: 'ibtop record' stores them");
    sample->host = host;
}

static void apply(struct player *player)
{
    model_advance(&player->model, player->next.sample);
    diagnosis_advance(&player->diagnosis, player->model);
    player->scene.model = player->model;
    player->scene.diagnosis = player->diagnosis;
}

static void start_afresh(struct player *player)
{
    renew_scene(player);
    apply(player);
    struct archive checkpoint = {.loading = true};
    enum restored restored = RESTORED_NOTHING;
    if (!player->plan.nodes.count && reader_checkpoint(player->reader, &checkpoint))
        restored = checkpoint_restore(player->model, player->diagnosis, &checkpoint);
    archive_free(&checkpoint);
    player->exact = restored == RESTORED_ALL;
    if (restored == RESTORED_RUBBISH) {
        renew_scene(player);
        apply(player);
    }
}

enum read_result player_peek(struct player *player, struct error *error)
{
    return player->next.sample ? READ_SAMPLE : reader_next(player->reader, &player->next, error);
}

enum play_result player_play(struct player *player, struct error *error)
{
    const enum read_result read = player_peek(player, error);
    if (read != READ_SAMPLE)
        return read == READ_END ? PLAYED_NOTHING : PLAY_FAILED;
    if (player->plan.nodes.count && !narrow_to_nodes(player, player->next.sample, error))
        return PLAY_FAILED;
    explain_absences(player->next.sample);
    player->moment = player->next.moment;
    player->placed = true;
    player->continued = player->next.continues;
    (player->continued ? apply : start_afresh)(player);
    drop_next(player);
    reader_drop_checkpoint(player->reader);
    return player->continued ? PLAYED_INTERVAL : PLAYED_BASELINE;
}

static uint64_t key_for(struct player *player, uint64_t sequence, uint64_t warm_up)
{
    return reader_key_before(player->reader, sequence - SMALLER(sequence, warm_up));
}

static bool start_at(struct player *player, uint64_t key, struct error *error)
{
    drop_next(player);
    player->placed = false;
    reader_seek(player->reader, key);
    return player_play(player, error) != PLAY_FAILED;
}

/* A key frame's own sample is a baseline, so even an exact jump starts one sample early. */
static uint64_t warm_up_of(const struct player *player)
{
    if (!player->plan.interactive)
        return 1;
    const size_t graph = GRAPH_WARM_UP / LARGER(player->model->topology->ports.count, 1);
    return LARGER(SMALLER(graph, HISTORY_LENGTH), player->exact ? 1 : DIAGNOSIS_WARM_UP);
}

bool player_approach(struct player *player, uint64_t sequence, struct error *error)
{
    /* A first look tells the fabric's size, and whether the checkpoints are of use. */
    const bool is_first_look = !player->model->samples;
    if (is_first_look && !start_at(player, key_for(player, sequence, 1), error))
        return false;
    const bool from_the_start = !player->plan.interactive && !player->exact;
    const uint64_t key = key_for(player, sequence, from_the_start ? sequence : warm_up_of(player));
    const uint64_t here = player->moment.sequence;
    if (player->placed && (is_first_look ? here == key : key <= here && here <= sequence))
        return true;
    return start_at(player, key, error);
}
