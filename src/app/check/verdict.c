#include "verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/ticket.h"

enum {
    MOST_JOBS_NAMED = 20,
    MOST_FAULTS_OF_A_GROUP = 20,
    MOST_NOTES_OF_A_GROUP = 5,
    MOST_TICKETS = 10
};

void coverage_doubt(struct coverage *coverage, const char *format, ...)
{
    char text[sizeof coverage->doubt];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_append(coverage->doubt, sizeof coverage->doubt, "%s%s", *coverage->doubt ? "; " : "",
                text);
}

void append_evidence(char *text, size_t size, const struct finding *finding)
{
    text_append(text, size, "%s%s%s: %s", finding->end.label, finding->peer.guid ? " <-> " : "",
                finding->peer.label, finding->why);
    const struct finding_end *const ends[] = {&finding->end, &finding->peer};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (*finding_end_panel(ends[i]))
            text_append(text, size, "; %s is %s on the panel", ends[i]->label, ends[i]->panel);
}

/* A monitoring system takes what follows a bar for figures, and names come from the fabric. */
static void print_text(const char *text)
{
    for (; *text; text++)
        putchar(*text == '|' ? '/' : *text);
}

void print_line(const char *text)
{
    print_text(text);
    putchar('\n');
}

static void print_job_list(const struct diagnosis *diagnosis, const char *title, index_list jobs)
{
    for (size_t i = 0; i < SMALLER(jobs.count, MOST_JOBS_NAMED); i++) {
        char text[3 * JOB_WORD_SIZE];
        const struct job *job = diagnosis->cluster.jobs.items[jobs.items[i]].job;
        print_text(
            text_format(text, sizeof text, "%s%s (%s)", i ? ", " : title, job->id, job->user));
    }
    if (jobs.count > MOST_JOBS_NAMED)
        printf(" and %zu more", jobs.count - MOST_JOBS_NAMED);
    if (jobs.count)
        putchar('\n');
}

static void print_jobs(const struct diagnosis *diagnosis, const struct finding *const *findings,
                       size_t count)
{
    index_list jobs = {0};
    diagnosis_jobs_touched_by_any(diagnosis, findings, count, &jobs);
    print_job_list(diagnosis, "    Jobs: ", jobs);
    diagnosis_jobs_maybe(diagnosis, findings, count, &jobs);
    print_job_list(diagnosis, "    Maybe: ", jobs);
    free(jobs.items);
}

/* The finding at this place, or the group that starts there. */
static void print_findings(const struct diagnosis *diagnosis, uint32_t place,
                           const struct finding_group *group)
{
    const struct finding *first = diagnosis->findings.items[place];
    const bool is_note = first->severity == SEVERITY_NOTE;
    VECTOR(const struct finding *) members = {0};
    for (; members.count < (group ? group->count : 1); place++)
        if (diagnosis_group_of(diagnosis, diagnosis->findings.items[place]) == group)
            VECTOR_PUSH(&members, diagnosis->findings.items[place]);
    printf("%s %s: ", severity_name(first->severity), first->type->name);
    if (group)
        print_line(group->text);
    const size_t shown =
        SMALLER(members.count, is_note ? MOST_NOTES_OF_A_GROUP : MOST_FAULTS_OF_A_GROUP);
    for (size_t i = 0; i < shown; i++) {
        char text[2 * PORT_LABEL_SIZE + WHY_SIZE + 16] = "";
        append_evidence(text, sizeof text, members.items[i]);
        printf("%s", group ? "    " : "");
        print_line(text);
    }
    if (shown < members.count)
        printf("    and %zu more, which 'ibtop -b --view findings' lists\n", members.count - shown);
    if (!is_note) {
        print_jobs(diagnosis, members.items, members.count);
        printf("    Next: ");
        print_line(first->advice);
    }
    free(members.items);
}

/* Those of the worst cables. */
static void print_tickets(const struct diagnosis *diagnosis)
{
    unsigned printed = 0;
    for (size_t i = 0; i < diagnosis->findings.count && printed < MOST_TICKETS; i++) {
        if (!finding_has_ticket(diagnosis->findings.items[i]))
            continue;
        struct ticket ticket;
        ticket_write(&ticket, diagnosis, diagnosis->findings.items[i]);
        putchar('\n');
        for (size_t line = 0; line < ticket.count; line++) {
            printf("    %-10s", ticket.lines[line].label);
            print_line(ticket.lines[line].text);
        }
        printed++;
    }
}

/* A fault that was seen outweighs what could not be. */
enum verdict verdict_of(const uint32_t *counts, const struct coverage *coverage)
{
    if (counts[SEVERITY_CRITICAL])
        return VERDICT_CRITICAL;
    if (counts[SEVERITY_WARNING])
        return VERDICT_WARNING;
    return *coverage->doubt ? VERDICT_UNKNOWN : VERDICT_CLEAN;
}

const char *verdict_word(enum verdict verdict)
{
    static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    return words[verdict];
}

void verdict_print_heading(const char *answer, const uint32_t *counts, uint32_t silenced,
                           const struct coverage *coverage)
{
    const uint32_t critical = counts[SEVERITY_CRITICAL], warnings = counts[SEVERITY_WARNING];
    const uint32_t notes = counts[SEVERITY_NOTE] + coverage->note_count;
    printf("%s: ", verdict_word(verdict_of(counts, coverage)));
    print_text(answer);
    if (*coverage->doubt) {
        print_text(coverage->doubt);
        printf("; ");
    }
    printf("%u critical, %u warning%s, %u note%s", critical, warnings, plural(warnings), notes,
           plural(notes));
    if (silenced)
        printf(", %u silenced", silenced);
    printf("; read %u of %u port%s", coverage->ports_read, coverage->ports,
           plural(coverage->ports));
    print_text(coverage->extent);
    printf(" | critical=%u warnings=%u notes=%u ports=%u ports_read=%u\n", critical, warnings,
           notes, coverage->ports, coverage->ports_read);
}

void verdict_print(const struct diagnosis *diagnosis, const struct coverage *coverage)
{
    verdict_print_heading("", diagnosis->counts, diagnosis->hidden, coverage);
    for (uint32_t place = 0; place < diagnosis->findings.count; place++) {
        const struct finding_group *group =
            diagnosis_group_of(diagnosis, diagnosis->findings.items[place]);
        if (!group || group->first == place)
            print_findings(diagnosis, place, group);
    }
    for (size_t i = 0; i < coverage->notes.count; i++)
        print_line(coverage->notes.items[i]);
    print_tickets(diagnosis);
}
