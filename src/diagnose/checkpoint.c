/* The detectors' memory in a recording, so that a jump gives what the live run gave. */
#include "ibtop/base/archive.h"
#include "inquiry.h"

enum { MOST_FINDINGS = 1 << 20 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members. */

static void archive_memory(struct inquiry *inquiry, struct archive *archive)
{
    struct port_memory *ports = inquiry->memory.items;
    archive_fixed_table(archive, "port_memory", inquiry->memory.count);
    ARCHIVE_NUMBER(archive, "best_lanes", ports, best_rate.lanes);
    ARCHIVE_UP_TO(archive, "best_speed", ports, best_rate.speed, SPEED_COUNT - 1);
    ARCHIVE_INDEX(archive, "best_peer", ports, best_peer, inquiry->memory.count);
    ARCHIVE_NUMBER(archive, "wait_rate", ports, wait_rate);
    ARCHIVE_NUMBER(archive, "wait_blind", ports, wait_blind);
    ARCHIVE_NUMBER(archive, "settling", ports, settling);
    ARCHIVE_FLAG(archive, "was_up", ports, was_up);
    ARCHIVE_FLAG(archive, "was_read", ports, was_read);
}

#define ARCHIVE_EPISODE(archive, scars, episode)                                       \
    (ARCHIVE_NUMBER(archive, #episode ".level", scars, episode.level),                 \
     ARCHIVE_ARRAY(archive, #episode ".counts", scars, episode.counts),                \
     ARCHIVE_NUMBER(archive, #episode ".packets", scars, episode.packets),             \
     ARCHIVE_FLAG(archive, #episode ".packets_missed", scars, episode.packets_missed), \
     ARCHIVE_FLAG(archive, #episode ".alarming", scars, episode.alarming),             \
     ARCHIVE_TIME(archive, #episode ".began_at", scars, episode.began_at),             \
     ARCHIVE_TIME(archive, #episode ".began_wall", scars, episode.began_wall),         \
     ARCHIVE_TIME(archive, #episode ".last_at", scars, episode.last_at))

#define ARCHIVE_DROPS(archive, scars, drops)                                            \
    (ARCHIVE_NUMBER(archive, #drops ".count", scars, drops.count),                      \
     ARCHIVE_MEMBER(archive, #drops ".at", MEMBER_NUMBER, scars, drops.at, LATEST_TIME, \
                    MOST_FLAPS))

static void archive_scars(struct inquiry *inquiry, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "scar", &inquiry->scars, inquiry->memory.count);
    struct scar *scars = inquiry->scars.items;
    ARCHIVE_INDEX(archive, "port", scars, port, inquiry->memory.count);
    ARCHIVE_EPISODE(archive, scars, damage);
    ARCHIVE_EPISODE(archive, scars, discards);
    ARCHIVE_DROPS(archive, scars, counted);
    ARCHIVE_DROPS(archive, scars, seen);
    if (!archive->loading)
        return;
    index_map_free(&inquiry->scars_by_port);
    for (uint32_t i = 0; i < inquiry->scars.count; i++)
        if (archive_require(archive, scars[i].port != NO_INDEX))
            index_map_put(&inquiry->scars_by_port, scars[i].port, i);
}

#define ARCHIVE_END(archive, findings, end, topology)                                   \
    (ARCHIVE_INDEX(archive, #end ".node", findings, end.node, (topology)->nodes.count), \
     ARCHIVE_INDEX(archive, #end ".port", findings, end.port, (topology)->ports.count), \
     ARCHIVE_NUMBER(archive, #end ".guid", findings, end.guid),                         \
     ARCHIVE_NUMBER(archive, #end ".number", findings, end.number),                     \
     ARCHIVE_TEXT(archive, #end ".name", findings, end.name),                           \
     ARCHIVE_TEXT(archive, #end ".label", findings, end.label))

static void archive_ledger(struct inquiry *inquiry, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "finding", &inquiry->ledger, MOST_FINDINGS);
    struct finding *findings = inquiry->ledger.items;
    ARCHIVE_NUMBER(archive, "id", findings, id);
    ARCHIVE_UP_TO(archive, "kind", findings, kind, FINDING_KINDS - 1);
    ARCHIVE_UP_TO(archive, "severity", findings, severity, SEVERITIES - 1);
    ARCHIVE_TIME(archive, "since", findings, since);
    ARCHIVE_END(archive, findings, end, inquiry->topology);
    ARCHIVE_END(archive, findings, peer, inquiry->topology);
    ARCHIVE_TEXT(archive, "why", findings, why);
    ARCHIVE_TEXT(archive, "brief", findings, brief);
    ARCHIVE_TEXT(archive, "advice", findings, advice);
    ARCHIVE_NUMBER(archive, "weight", findings, weight);
    ARCHIVE_FLAG(archive, "silenced", findings, silenced);
    ARCHIVE_FLAG(archive, "watched", findings, watched);
    ARCHIVE_NUMBER(archive, "sightings", findings, sightings);
    ARCHIVE_NUMBER(archive, "absences", findings, absences);
    ARCHIVE_FLAG(archive, "open", findings, open);
    if (!archive->loading)
        return;
    ledger_index(inquiry);
    archive_require(archive, inquiry->by_id.count == inquiry->ledger.count);
    for (size_t i = 0; i < inquiry->ledger.count; i++)
        archive_require(archive, findings[i].id ==
                                     finding_id(findings[i].kind, findings[i].id >> KIND_BITS));
}

/* NOLINTEND(bugprone-macro-parentheses) */

void diagnosis_archive(struct diagnosis *diagnosis, const struct model *model,
                       struct archive *archive)
{
    if (!archive_require(archive, diagnosis->inquiry->memory.count == model->topology->ports.count))
        return;
    if (archive->loading) {
        diagnosis->findings.count = 0;
        diagnosis->inquiry->rates_judged = false;
    }
    archive_memory(diagnosis->inquiry, archive);
    archive_scars(diagnosis->inquiry, archive);
    archive_ledger(diagnosis->inquiry, archive);
    if (archive->loading && !archive->unsound)
        publish_again(diagnosis);
}
