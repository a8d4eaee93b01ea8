/* The detectors' memory in a recording, so that a jump gives what the live run gave. */
#include "detection.h"
#include "ibtop/base/archive.h"

enum { MOST_FINDINGS = 1 << 20 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members. */

#define ARCHIVE_END(archive, findings, end, topology)                                   \
    (ARCHIVE_INDEX(archive, #end ".node", findings, end.node, (topology)->nodes.count), \
     ARCHIVE_INDEX(archive, #end ".port", findings, end.port, (topology)->ports.count), \
     ARCHIVE_NUMBER(archive, #end ".guid", findings, end.guid),                         \
     ARCHIVE_NUMBER(archive, #end ".number", findings, end.number),                     \
     ARCHIVE_TEXT(archive, #end ".name", findings, end.name),                           \
     ARCHIVE_TEXT(archive, #end ".panel", findings, end.panel),                         \
     ARCHIVE_TEXT(archive, #end ".label", findings, end.label))

/* By the type's name, which outlasts any change to the lists and ranks. */
static void archive_identities(struct finding *findings, size_t count, struct archive *archive)
{
    struct identity {
        char kind[32];
        uint32_t subject;
    } *stored = allocate(count, sizeof *stored);
    for (size_t i = 0; i < count && !archive->loading; i++) {
        SAY(stored[i].kind, "%s", findings[i].type->name);
        stored[i].subject = finding_subject(&findings[i]);
    }
    ARCHIVE_TEXT(archive, "kind", stored, kind);
    ARCHIVE_UP_TO(archive, "subject", stored, subject, (1 << SUBJECT_BITS) - 1);
    for (size_t i = 0; i < count && archive->loading; i++) {
        findings[i].type = finding_type_named(stored[i].kind);
        if (archive_require(archive, findings[i].type))
            findings[i].id = finding_id(findings[i].type, stored[i].subject);
    }
    free(stored);
}

static void archive_findings(struct detection *detection, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "finding", &detection->findings, MOST_FINDINGS);
    struct finding *findings = detection->findings.items;
    archive_identities(findings, detection->findings.count, archive);
    ARCHIVE_UP_TO(archive, "severity", findings, severity, SEVERITIES - 1);
    ARCHIVE_TIME(archive, "since", findings, since);
    ARCHIVE_END(archive, findings, end, detection->topology);
    ARCHIVE_END(archive, findings, peer, detection->topology);
    ARCHIVE_TEXT(archive, "why", findings, why);
    ARCHIVE_TEXT(archive, "brief", findings, brief);
    ARCHIVE_TEXT(archive, "advice", findings, advice);
    ARCHIVE_NUMBER(archive, "weight", findings, weight);
    ARCHIVE_NUMBER(archive, "setbacks", findings, setbacks);
    ARCHIVE_UP_TO(archive, "planes", findings, planes, (2U << MOST_PLANES) - 1);
    ARCHIVE_FLAG(archive, "silenced", findings, silenced);
    ARCHIVE_UP_TO(archive, "named_by", findings, named_by, detection->rules->silences.count);
    ARCHIVE_UP_TO(archive, "covered_by", findings, covered_by, detection->rules->silences.count);
    ARCHIVE_FLAG(archive, "watched", findings, watched);
    ARCHIVE_NUMBER(archive, "sightings", findings, sightings);
    ARCHIVE_NUMBER(archive, "absences", findings, absences);
    ARCHIVE_FLAG(archive, "open", findings, open);
    if (!archive->loading)
        return;
    open_findings_index(detection);
    archive_require(archive, detection->by_id.count == detection->findings.count);
}

/* NOLINTEND(bugprone-macro-parentheses) */

void diagnosis_archive(struct diagnosis *diagnosis, const struct model *model,
                       struct archive *archive)
{
    if (!archive_require(archive, diagnosis->model == model))
        return;
    for (size_t i = 0; i < detector_count; i++) {
        diagnosis->detection->own = &diagnosis->detection->states[i];
        if (detectors[i]->archive)
            detectors[i]->archive(diagnosis->detection, archive);
    }
    archive_findings(diagnosis->detection, archive);
    finding_events_archive(diagnosis, archive);
    if (archive->loading && !archive->unsound)
        listed_findings_renew(diagnosis);
}
