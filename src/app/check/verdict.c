#include "verdict.h"

#include <stdio.h>

#include "ibtop/base/text.h"

enum { MOST_JOBS_NAMED = 20 };

/* A monitoring system takes what follows a bar for figures, and names come from the fabric. */
static void print_text(const char *text)
{
    for (; *text; text++)
        putchar(*text == '|' ? '/' : *text);
}

static void print_jobs(const struct diagnosis *diagnosis, const struct finding *finding)
{
    index_list jobs = {0};
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    for (size_t i = 0; i < SMALLER(jobs.count, MOST_JOBS_NAMED); i++) {
        char text[3 * JOB_WORD_SIZE];
        const struct job *job = diagnosis->cluster.jobs.items[jobs.items[i]].job;
        print_text(text_format(text, sizeof text, "%s%s (%s)", i ? ", " : "    Jobs: ", job->id,
                               job->user));
    }
    if (jobs.count > MOST_JOBS_NAMED)
        printf(" and %zu more", jobs.count - MOST_JOBS_NAMED);
    if (jobs.count)
        putchar('\n');
    free(jobs.items);
}

static void print_finding(const struct diagnosis *diagnosis, const struct finding *finding)
{
    char text[2 * PORT_LABEL_SIZE + WHY_SIZE + 64];
    print_text(text_format(text, sizeof text, "%s %s: %s%s%s: %s\n",
                           severity_name(finding->severity), finding->type->name,
                           finding->end.label, finding->peer.guid ? " <-> " : "",
                           finding->peer.label, finding->why));
    if (finding->severity == SEVERITY_NOTE)
        return;
    print_jobs(diagnosis, finding);
    printf("    Next: %s\n", finding->advice);
}

/* A fault that was seen outweighs what could not be. */
static enum verdict verdict_of(const uint32_t *counts, const struct coverage *coverage)
{
    if (counts[SEVERITY_CRITICAL])
        return VERDICT_CRITICAL;
    if (counts[SEVERITY_WARNING])
        return VERDICT_WARNING;
    return *coverage->doubt ? VERDICT_UNKNOWN : VERDICT_CLEAN;
}

enum verdict verdict_print(const struct diagnosis *diagnosis, const struct coverage *coverage)
{
    static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    const uint32_t *counts = diagnosis->counts;
    const uint32_t critical = counts[SEVERITY_CRITICAL], warnings = counts[SEVERITY_WARNING];
    const uint32_t notes = counts[SEVERITY_NOTE];
    const enum verdict verdict = verdict_of(counts, coverage);
    printf("%s: ", words[verdict]);
    if (*coverage->doubt) {
        print_text(coverage->doubt);
        printf("; ");
    }
    printf("%u critical, %u warning%s, %u note%s", critical, warnings, plural(warnings), notes,
           plural(notes));
    if (diagnosis->hidden)
        printf(", %u silenced", diagnosis->hidden);
    printf("; read %u of %u port%s | critical=%u warnings=%u notes=%u ports=%u ports_read=%u\n",
           coverage->ports_read, coverage->ports, plural(coverage->ports), critical, warnings,
           notes, coverage->ports, coverage->ports_read);
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        print_finding(diagnosis, diagnosis->findings.items[i]);
    return verdict;
}

enum verdict verdict_unknown(const struct error *error)
{
    if (error->usage) {
        complain("%s", error->text);
    } else {
        printf("UNKNOWN: ");
        print_text(error->text);
        putchar('\n');
    }
    return VERDICT_UNKNOWN;
}
