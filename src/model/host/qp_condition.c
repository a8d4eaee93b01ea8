/* Whether a queue pair is stalled or has failed, and why. */
#include <inttypes.h>

#include "ibtop/base/text.h"
#include "parts.h"

static bool has_waited_in_vain(const struct qp_step *step)
{
    const struct exact_figures *now = step->now->exact;
    const struct exact_figures *old = step->before ? step->before->exact : NULL;
    return now && old && now->serial == old->serial && now->awaited && old->awaited &&
           exact_totals_of(step->sample, now).sends_ended ==
               exact_totals_of(step->old_sample, old).sends_ended;
}

static bool port_shows(const struct qp_step *step, enum symptom symptom)
{
    return step->port && step->port->symptoms[symptom].delta.value;
}

static const char *stall_hint(const struct qp_step *step)
{
    const struct count polls = step->now->exact->polls;
    if (step->port && step->port->port.state == LINK_DOWN)
        return "; the port is down";
    if (port_shows(step, SYMPTOM_RETRANSMISSIONS))
        return "; the port is retransmitting";
    if (port_shows(step, SYMPTOM_NOT_READY))
        return "; a receiver is not ready";
    if (polls.known && polls.value == step->before->exact->polls.value)
        return "; the program is not polling";
    return "";
}

static void judge_failure(struct qp_stats *stats)
{
    const struct exact_figures *exact = stats->exact;
    const char *reason = exact ? "in the error state, with sends that did not complete"
                               : "it stays in the error state: it failed, or was disconnected";
    if (exact && exact->first_failure)
        reason = completion_status_text(exact->first_failure);
    stats->condition = QP_FAILED;
    text_format(stats->reason, sizeof stats->reason, "%s", reason);
}

/*
 * Only a failed send leads to SQE, but rdma_disconnect also leads to the error state. Where the
 * sends are not seen, time must tell: a program soon destroys what it has disconnected.
 */
static bool has_failed(const struct qp_step *step)
{
    const struct queue_pair *pair = step->now->pair;
    const struct exact_figures *exact = step->now->exact;
    if (pair->ended || pair->state == QP_STATE_UNKNOWN)
        return exact && exact->first_failure;
    if (pair->state != QP_ERROR)
        return pair->state == QP_SQE;
    return exact ? exact->first_failure || exact->awaited
                 : step->before && step->before->pair->state == QP_ERROR;
}

void qp_judge(const struct qp_step *step)
{
    struct qp_stats *now = step->now;
    if (!has_waited_in_vain(step))
        now->progress_at = now->pair->at;
    else if (now->exact->blocked_since) /* which a replay that began later has not seen */
        now->progress_at = SMALLER(now->progress_at, now->exact->blocked_since);
    const nanoseconds waited = now->pair->at - now->progress_at;

    now->condition = QP_FINE;
    now->reason[0] = '\0';
    if (has_failed(step)) {
        judge_failure(now);
    } else if (now->pair->state == QP_ERROR && !now->pair->ended) {
        text_format(now->reason, sizeof now->reason, "disconnected, or failed unseen");
    } else if (waited >= STALL_TIME && !now->pair->ended) {
        now->condition = QP_STALLED;
        text_format(now->reason, sizeof now->reason,
                    "%" PRIu64 " request%s outstanding, none completed for %" PRId64 " s%s",
                    now->exact->outstanding, plural(now->exact->outstanding), waited / SECOND,
                    stall_hint(step));
    }
}
