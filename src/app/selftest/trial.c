#include "trial.h"

#include <infiniband/mad.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void take_answer(void *context, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    (void)request;
    struct trial *trial = context;
    trial->outcome = answer->outcome;
    trial->took = answer->at - answer->sent;
    if (answer->mad)
        memcpy(trial->mad, answer->mad, MAD_BYTES);
}

bool trial_ask(struct trial *trial, uint32_t port, struct mad_request request)
{
    const struct port *at = port_at(trial->topology, port);
    struct directed_route route;
    trial->outcome = MAD_LOST;
    if (!mad_is_smp(&request)) {
        if (!at->lid)
            return false;
        request.to = (struct mad_address){at->lid, .queue_pair = 1, .qkey = IB_DEFAULT_QP1_QKEY,
                                          .service_level = trial->access->fabric.service_level};
    } else if (!request.to.lid) {
        if (!topology_route_to(trial->topology, port, &route))
            return false;
        request.route = &route;
    }
    request.node = at->node;
    request.port = port;
    request.port_number = at->number;
    request.port_guid = at->guid;
    request.take = take_answer;
    request.context = trial;
    mad_ask(trial->scheduler, &request);
    mad_run(trial->scheduler);
    return trial->outcome == MAD_GOOD;
}

bool trial_try(struct trial *trial, uint32_t port, const char *name, struct mad_request request)
{
    static const char *const outcomes[] = {[MAD_GOOD] = "answered",
                                           [MAD_UNSUPPORTED] = "unsupported",
                                           [MAD_REFUSED] = "refused",
                                           [MAD_BUSY] = "busy",
                                           [MAD_REDIRECTED] = "redirected",
                                           [MAD_LOST] = "no answer",
                                           [MAD_NO_KEY] = "not asked, for want of its key"};
    const bool good = trial_ask(trial, port, request);
    trial->tried++;
    trial->answered += good;
    if (trial->outcome < MAD_LOST)
        trial_say(name, "%-11s %.3f ms", outcomes[trial->outcome], to_seconds(trial->took) * 1e3);
    else
        trial_say(name, "%s", outcomes[trial->outcome]);
    return good;
}

void trial_say(const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("  %-34s ", name);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void trial_judge(struct trial *trial, const char *what, enum agreement agreement,
                 const char *format, ...)
{
    static const char *const words[] = {"agrees", "DIFFERS", "unsettled"};
    char detail[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    trial->comparisons[agreement]++;
    trial_say(what, "%-11s %s", words[agreement], detail);
}
