#include "notes.h"

#include <inttypes.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/pacing.h"

enum { MOST_LINES = 10, LINE_SIZE = 2 * PORT_LABEL_SIZE + WHY_SIZE + 160 };

void past_add_scene(struct past *past, const struct diagnosis *diagnosis)
{
    past->scenes++;
    for (size_t i = 0; i < diagnosis->findings.count - diagnosis->counts[SEVERITY_NOTE]; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        /* Ids hold only within one run, and the evidence may move to the other end. */
        const uint64_t key = scramble(finding->end.guid + finding->end.number) +
                             scramble(finding->peer.guid + finding->peer.number) +
                             finding->type->rank;
        if (index_map_get(&past->by_key, key) == NO_INDEX) {
            index_map_put(&past->by_key, key, (uint32_t)past->findings.count);
            VECTOR_PUSH(&past->findings, (struct sighted_finding){.since = finding->since});
        }
        struct sighted_finding *sighted = &past->findings.items[index_map_get(&past->by_key, key)];
        sighted->times += !sighted->times || sighted->scene + 1 < past->scenes;
        sighted->finding = *finding;
        sighted->until = diagnosis->model->wall;
        sighted->scene = past->scenes;
    }
}

void past_add_break(struct past *past, nanoseconds from, nanoseconds to)
{
    if (past->breaks++ && to - from <= past->break_to - past->break_from)
        return;
    past->break_from = from;
    past->break_to = to;
}

void past_free(struct past *past)
{
    free(past->findings.items);
    index_map_free(&past->by_key);
}

static void add_line(struct coverage *coverage, const char *line)
{
    VECTOR_PUSH(&coverage->notes, duplicate_text(line));
}

static void count_notes(struct coverage *coverage, uint32_t count)
{
    char line[LINE_SIZE];
    coverage->note_count += count;
    if (count > MOST_LINES)
        add_line(coverage, text_format(line, sizeof line, "    and %u more", count - MOST_LINES));
}

/* Those that were critical come first. */
static void note_ended(struct coverage *coverage, const struct past *past)
{
    uint32_t count = 0;
    for (enum severity severity = SEVERITY_CRITICAL; severity > SEVERITY_NOTE; severity--) {
        for (size_t i = 0; i < past->findings.count; i++) {
            const struct sighted_finding *ended = &past->findings.items[i];
            if (ended->scene == past->scenes || ended->finding.severity != severity ||
                count++ >= MOST_LINES)
                continue;
            char line[LINE_SIZE], since[UTC_TEXT_SIZE], until[UTC_TEXT_SIZE];
            text_format(line, sizeof line, "note ended: %s", ended->finding.type->name);
            if (ended->times > 1)
                text_append(line, sizeof line, " %u times", ended->times);
            text_append(line, sizeof line, " from %s to %s: ", format_utc(since, ended->since),
                        format_utc(until, ended->until));
            append_evidence(line, sizeof line, &ended->finding);
            add_line(coverage, line);
        }
    }
    count_notes(coverage, count);
}

static void note_suspicions(struct coverage *coverage, const struct diagnosis *diagnosis,
                            const bool *chosen)
{
    const struct topology *topology = diagnosis->model->topology;
    uint32_t count = 0;
    for (size_t i = 0; i < diagnosis->suspicions.count; i++) {
        const struct suspicion *suspicion = &diagnosis->suspicions.items[i];
        if ((chosen && !chosen[suspicion->port]) || count++ >= MOST_LINES)
            continue;
        const uint32_t peer = mutual_peer(topology, suspicion->port);
        char line[LINE_SIZE], label[PORT_LABEL_SIZE];
        text_format(line, sizeof line, "note below-limit: %s",
                    port_label(label, topology, suspicion->port));
        if (peer != NO_INDEX)
            text_append(line, sizeof line, " <-> %s", port_label(label, topology, peer));
        add_line(coverage,
                 text_append(line, sizeof line, ": %" PRIu64 " new %s%s", suspicion->count,
                             suspicion->noun, plural(suspicion->count)));
    }
    count_notes(coverage, count);
}

static void note_breaks(struct coverage *coverage, const struct past *past)
{
    char line[LINE_SIZE], from[UTC_TEXT_SIZE], to[UTC_TEXT_SIZE];
    if (!past->breaks)
        return;
    text_format(line, sizeof line, "note not-recorded: from %s to %s",
                format_utc(from, past->break_from), format_utc(to, past->break_to));
    if (past->breaks > 1)
        text_append(line, sizeof line, ", the longest of %u breaks", past->breaks);
    add_line(coverage, line);
    coverage->note_count++;
}

static void note_pacing(struct coverage *coverage, const struct model *model)
{
    char line[LINE_SIZE], pacing[PACING_TEXT_SIZE];
    if (!pacing_describe(pacing, model))
        return;
    add_line(coverage, text_format(line, sizeof line, "note paced: %s", pacing));
    coverage->note_count++;
}

void add_notes(struct coverage *coverage, const struct past *past,
               const struct diagnosis *diagnosis, const bool *chosen)
{
    note_ended(coverage, past);
    note_suspicions(coverage, diagnosis, chosen);
    note_breaks(coverage, past);
    note_pacing(coverage, diagnosis->model);
}
