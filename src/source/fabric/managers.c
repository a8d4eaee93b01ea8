/*
 * Asks each subnet manager for SMInfo. A program answers that, and the port's firmware answers
 * PortInfo, so PortInfo on the same way tells a dead manager from a lossy path.
 *
 * ActCount is no sign of life: OpenSM counts its answers to us in it, and others may stand still.
 */
#include <infiniband/mad.h>
#include <string.h>

#include "ibtop/model/managers.h"
#include "ibtop/source/port_info.h"
#include "reader.h"

/*
 * A strike is a lost SMInfo followed by so many PortInfos without a loss. At no rate of loss is
 * that likelier than 2%. A way that has been seen to lose packets needs twice the strikes.
 */
enum { WITNESSES = 20, STRIKES = 3 };
/* Rounds without any answer: where no link leads to it, and where one does. */
enum { SILENCES_IF_CUT_OFF = 2, SILENCES = 12 };

#define POLL_PERIOD (2 * SECOND)
#define LEAST_SILENCE (5 * SECOND) /* a manager that computes routes answers late */

struct watch {
    struct manager manager;
    nanoseconds due, heard_at;
    uint32_t strikes, silences, activity;
    uint8_t witnesses; /* that have answered since the last SMInfo */
    bool is_asked, witness_is_out, is_lossy;
};

struct manager_reader {
    struct watch watches[MOST_MANAGERS];
    uint32_t count;
    uint32_t named; /* the port that holds the local port's MasterSMLID, or NO_INDEX */
    uint64_t master_guid;
    bool has_lost_one, has_link;
    nanoseconds local_due;
    const struct fact_table *table;
};

static struct watch *watch_of_guid(struct client *client, uint64_t guid)
{
    struct manager_reader *reader = client->own;
    for (uint32_t row = 1; guid && row < reader->count; row++)
        if (port_at(client->sweep->topology, reader->watches[row].manager.port)->guid == guid)
            return &reader->watches[row];
    return NULL;
}

static void watch_port(struct client *client, uint32_t port)
{
    struct manager_reader *reader = client->own;
    const struct port *at = port_at(client->sweep->topology, port);
    const nanoseconds now = sweep_now(client->sweep);
    for (uint32_t row = 1; row < reader->count; row++)
        if (reader->watches[row].manager.port == port)
            return;
    if (reader->count < MOST_MANAGERS && !watch_of_guid(client, at->guid))
        reader->watches[reader->count++] = (struct watch){
            {.since = now, .port = port, .lid = at->lid, .contact = SM_AWAITED}, .heard_at = now};
}

static void lose(struct client *client, struct watch *watch, enum sm_contact contact)
{
    struct manager_reader *reader = client->own;
    struct manager *manager = &watch->manager;
    /* A cache may announce one that has long moved. */
    if (contact == SM_GONE && !manager->state && manager->port != reader->named)
        contact = SM_ABSENT;
    if (!manager_is_lost(manager))
        manager->since = sweep_now(client->sweep);
    manager->contact = (uint8_t)contact;
    reader->has_lost_one = true;
}

static bool may_hide_manager(const struct topology *topology)
{
    return topology->basis != BASIS_DISCOVERY || topology_may_hide_links(topology);
}

static void note_silence(struct client *client, struct watch *watch, bool by_route)
{
    const struct topology *topology = client->sweep->topology;
    const bool is_cut_off =
        !by_route && (watch->manager.port != NO_INDEX || !may_hide_manager(topology));
    watch->is_lossy = true;
    watch->strikes = 0;
    if (++watch->silences >= (is_cut_off ? SILENCES_IF_CUT_OFF : SILENCES) &&
        (is_cut_off || sweep_now(client->sweep) - watch->heard_at >= LEAST_SILENCE))
        lose(client, watch, SM_UNREACHABLE);
}

/* A second try would hide the loss of the first. */
static bool witness_is_wanted(void *context, const struct mad_request *request)
{
    struct watch *watch =
        &((struct manager_reader *)((struct client *)context)->own)->watches[request->tag];
    watch->witness_is_out = !watch->witness_is_out;
    if (!watch->witness_is_out)
        note_silence(context, watch, request->route);
    return watch->witness_is_out;
}

static void take_witness(void *context, const struct mad_request *request,
                         const struct mad_answer *answer)
{
    struct client *client = context;
    struct watch *watch = &((struct manager_reader *)client->own)->watches[request->tag];
    watch->witness_is_out = false;
    if (answer->outcome != MAD_GOOD) {
        note_silence(client, watch, request->route);
        return;
    }
    watch->silences = 0;
    if (!(port_info_masks(mad_data(answer->mad)).first & ANNOUNCES_MANAGER))
        lose(client, watch, SM_GONE);
    else if (++watch->witnesses < WITNESSES && watch->manager.contact != SM_HUNG)
        mad_ask(client->sweep->scheduler, request);
    else if (++watch->strikes >= (watch->is_lossy ? 2U : 1U) * STRIKES &&
             sweep_now(client->sweep) - watch->heard_at >= LEAST_SILENCE)
        lose(client, watch, SM_HUNG);
}

/* The answer also holds the SM_Key, which is never read. */
static void hear(struct client *client, struct watch *watch, uint64_t guid, uint8_t *info)
{
    struct manager_reader *reader = client->own;
    struct manager *manager = &watch->manager;
    const uint32_t code = mad_get_field(info, 0, IB_SMINFO_STATE_F);
    const enum sm_state state = code < SM_MASTER ? code + 1 : SM_UNKNOWN;
    const nanoseconds now = watch->heard_at = sweep_now(client->sweep);
    if (state != manager->state || manager_is_lost(manager))
        manager->since = now;
    if (state == SM_MASTER && (manager->state != SM_MASTER || manager->contact == SM_GONE)) {
        const bool is_news = manager->state || (reader->master_guid ? reader->master_guid != guid
                                                                    : reader->has_lost_one);
        manager->took_over_at = is_news && client->sweep->number ? now : 0;
        client->sweep->routes_stale |= manager->took_over_at != 0;
        reader->master_guid = guid;
    }
    /* A heavy sweep asks every port, and may have rerouted with no change that we saw. */
    const uint32_t activity = mad_get_field(info, 0, IB_SMINFO_ACT_F);
    client->sweep->routes_stale |=
        manager->state == SM_MASTER &&
        activity - watch->activity > client->sweep->topology->ports.count;
    watch->activity = activity;
    manager->state = (uint8_t)state;
    manager->priority = (uint8_t)mad_get_field(info, 0, IB_SMINFO_PRIO_F);
    manager->contact = SM_ANSWERS;
    manager->has_stood_by |= state == SM_STANDBY;
    watch->strikes = watch->silences = 0;
}

static void forget_named(struct manager_reader *reader)
{
    reader->watches[0].manager.contact = SM_ABSENT;
    reader->watches[0].manager.state = SM_UNKNOWN;
}

static void call_witness(struct client *client, struct watch *watch, struct mad_request request)
{
    if (watch->manager.contact == SM_UNREACHABLE)
        return;
    if (watch->manager.contact == SM_ANSWERS)
        watch->manager.contact = SM_AWAITED;
    if (watch->manager.contact == SM_AWAITED)
        watch->due = 0;
    watch->witnesses = 0;
    request.attribute = &mad_port_info;
    request.take = take_witness;
    request.is_wanted = witness_is_wanted;
    request.priority = MAD_IN_TURN;
    request.patient = false;
    mad_ask(client->sweep->scheduler, &request);
}

static void take_sm_info(void *context, const struct mad_request *request,
                         const struct mad_answer *answer)
{
    struct client *client = context;
    struct manager_reader *reader = client->own;
    struct watch *asked = &reader->watches[request->tag];
    asked->is_asked = false;
    if (answer->outcome == MAD_GOOD) {
        const uint64_t guid = mad_get_field64(mad_data(answer->mad), 0, IB_SMINFO_GUID_F);
        struct watch *owner = watch_of_guid(client, guid);
        hear(client, owner ? owner : asked, guid, mad_data(answer->mad));
        if (owner && !request->tag)
            forget_named(reader);
    } else if (!request->tag && reader->named != NO_INDEX) {
        forget_named(reader);
    } else if (answer->outcome == MAD_NO_KEY) {
        asked->manager.contact = SM_NO_KEY;
    } else if (reader->has_link) {
        call_witness(client, asked, *request);
    }
}

static bool has_placed_master(const struct manager_reader *reader)
{
    for (const struct watch *watch = reader->watches + 1; watch < reader->watches + reader->count;
         watch++)
        if (watch->manager.state == SM_MASTER && watch->manager.contact == SM_ANSWERS)
            return true;
    return false;
}

/* Row 0 is asked by LID, which is a second way to the master. No sweep waits for a manager. */
static bool ask(struct client *client, uint32_t row)
{
    struct manager_reader *reader = client->own;
    const struct sweep *sweep = client->sweep;
    struct watch *watch = &reader->watches[row];
    const uint32_t port = row ? watch->manager.port : reader->named;
    struct directed_route route;
    if (row)
        watch->manager.lid = port_at(sweep->topology, port)->lid;
    const struct mad_request request = {
        &mad_sm_info,
        row && detours_route_to(&sweep->agents->detours, port, &route) ? &route : NULL,
        .to = {.lid = watch->manager.lid},
        .port_guid = port == NO_INDEX ? 0 : port_at(sweep->topology, port)->guid,
        .node = port == NO_INDEX ? 0 : port_at(sweep->topology, port)->node,
        .take = take_sm_info,
        .context = client,
        .port = NO_INDEX,
        .tag = row,
        .priority = sweep->number ? MAD_BACKGROUND : MAD_IN_TURN,
        .patient = sweep->number};
    if (!request.route && !request.to.lid) {
        if (row)
            note_silence(client, watch, false);
        return true;
    }
    watch->is_asked = mad_ask(sweep->scheduler, &request);
    return watch->is_asked;
}

/* There is room for few in the background, so the one that has been due for longest goes first. */
static void ask_those_due(struct client *client)
{
    struct manager_reader *reader = client->own;
    const nanoseconds now = sweep_now(client->sweep);
    const bool needs_named = reader->named == NO_INDEX || !has_placed_master(reader);
    if (!needs_named)
        forget_named(reader);
    while (reader->has_link) {
        struct watch *next = NULL;
        for (struct watch *watch = reader->watches + !needs_named;
             watch < reader->watches + reader->count; watch++)
            if (!watch->is_asked && watch->due <= now && (!next || watch->due < next->due))
                next = watch;
        if (!next || !ask(client, (uint32_t)(next - reader->watches)))
            return;
        next->due = now + POLL_PERIOD;
    }
}

static void place_named(struct client *client)
{
    struct manager_reader *reader = client->own;
    const struct topology *topology = client->sweep->topology;
    struct manager *named = &reader->watches[0].manager;
    reader->named = NO_INDEX;
    for (uint32_t port = 0; port < topology->ports.count && reader->named == NO_INDEX; port++)
        if (port_holds_lid(port_at(topology, port), named->lid))
            reader->named = port;
    if (reader->named != NO_INDEX)
        watch_port(client, reader->named);
    else if (named->lid && named->contact == SM_ABSENT)
        named->contact = SM_AWAITED;
    reader->has_lost_one |= named->since && !named->lid && reader->count == 1;
}

/* A new master writes its LID into every port, so it is found though no discovery has seen it. */
static void take_local_port(void *context, const struct mad_request *request,
                            const struct mad_answer *answer)
{
    (void)request;
    struct client *client = context;
    struct manager_reader *reader = client->own;
    struct watch *named = reader->watches;
    if (answer->outcome != MAD_GOOD)
        return;
    const uint16_t lid = (uint16_t)mad_get_field(mad_data(answer->mad), 0, IB_PORT_SMLID_F);
    const nanoseconds now = sweep_now(client->sweep);
    reader->has_link = mad_get_field(mad_data(answer->mad), 0, IB_PORT_STATE_F) >= LINK_INIT;
    if (reader->has_link && (!named->manager.since || named->manager.lid != lid)) {
        *named = (struct watch){{.since = now, .port = NO_INDEX, .lid = lid},
                                .heard_at = now,
                                .is_asked = named->is_asked};
        place_named(client);
    }
    ask_those_due(client);
}

static void poll_managers(struct client *client)
{
    struct manager_reader *reader = client->own;
    const struct sweep *sweep = client->sweep;
    const uint32_t origin = sweep->topology->origin;
    if (!sweep->settings->watches_subnet || sweep->order || origin == NO_INDEX)
        return;
    if (sweep_now(sweep) < reader->local_due) {
        ask_those_due(client);
        return;
    }
    reader->local_due = sweep_now(sweep) + POLL_PERIOD;
    mad_ask(sweep->scheduler,
            &(struct mad_request){&mad_port_info, &(struct directed_route){0},
                                  .port_guid = sweep->transport->origin_guid,
                                  .node = port_at(sweep->topology, origin)->node,
                                  .take = take_local_port, .context = client, .port = NO_INDEX});
}

static void adopt(struct client *client, const struct topology *before)
{
    (void)before;
    struct manager_reader *reader = client->own;
    reader->count = LARGER(reader->count, 1);
    FOR_EACH_AGENT (port, client->sweep->topology)
        if (port_at(client->sweep->topology, port)->has_manager)
            watch_port(client, port);
    place_named(client);
}

static void publish(struct client *client)
{
    struct manager_reader *reader = client->own;
    for (uint32_t row = 0; reader->watches[0].manager.since && row < reader->count; row++) {
        const struct manager *manager = &reader->watches[row].manager;
        if (memcmp(manager, fact_at(reader->table, row), sizeof *manager) != 0)
            fact_put(&reader->table, row, manager, sizeof *manager);
    }
    fact_table_assign(&client->sweep->sample->tables[FACTS_MANAGER], reader->table);
}

static void close_managers(struct client *client)
{
    fact_table_assign(&((struct manager_reader *)client->own)->table, NULL);
}

const struct reader managers_reader = {
    .own_size = sizeof(struct manager_reader),
    .adopt = adopt,
    .stages = {[STAGE_OPENED] = poll_managers,
               [STAGE_BEGIN] = poll_managers,
               [STAGE_FOLLOW] = poll_managers,
               [STAGE_END] = publish},
    .close = close_managers,
};
