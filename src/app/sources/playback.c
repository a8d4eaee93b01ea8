/* Playback's state machine. */
#include <string.h>

#include "ibtop/app/time_spec.h"
#include "ibtop/base/text.h"
#include "own_checkpoints.h"
#include "playback_control.h"
#include "replay_scope.h"
#include "replay_span.h"

/* How often a follower looks for more. It polls, because inotify misses what NFS servers write. */
#define FOLLOW_PERIOD (100 * MILLISECOND)
#define LONGEST_GAP (10 * SECOND) /* that playing waits out */
#define LEAST_PATIENCE (5 * SECOND)

enum {
    TOP_SPEED = 1024,
    OVERDUE_SAMPLES = 3,   /* so many are missing before a follower gives the recorder up */
    GRAPH_WARM_UP = 32000, /* ports times samples: what a jump may spend on filling the graphs */
};

enum state {
    WAITING, /* for the recording's first sample */
    LIVE,    /* the live view shows its own scenes */
    HOLDING, /* it is paused on one of them */
    AIMING,  /* the goal is set, and the key frame to start from is not */
    PROBING, /* a key frame tells the fabric's size, and whether its checkpoint is of use */
    SEEKING, /* on to the goal, with nothing shown */
    PAUSED,
    PLAYING,   /* at the recorded pace; without a screen, as fast as it can */
    FOLLOWING, /* at the end, so whatever comes is shown at once */
    SEARCHING,
};

struct playback {
    struct source source;
    struct playback_plan plan;
    struct playback_control control;
    struct playback_status status;
    struct reader *reader;

    enum state state;
    enum state on_arrival; /* at the goal */
    uint64_t goal;         /* or, while holding and searching, where that began */
    uint64_t probed;       /* the key frame that was last asked for */
    bool is_probe;         /* what was played since then counts only if its checkpoint was exact */
    struct replay_span span;
    nanoseconds due; /* when the last sample was to appear, on the monotonic clock */
    uint64_t shown;  /* scenes so far */
    struct arrival ahead, delivered; /* either may have no sample */
    struct archive checkpoint;
    own_checkpoints own;
    bool makes_checkpoints;

    /* Of the call under way. */
    const struct progress *progress;
    struct delivery *delivery;
    struct error *error;
};

/* What one step came to. */
enum outcome { AGAIN, DELIVER, END, FAILURE };

static void notify(struct playback *playback, const char *text)
{
    text_format(playback->status.notice, sizeof playback->status.notice, "%s", text);
}

static void tell(struct playback *playback, const char *text)
{
    if (playback->plan.has_screen)
        notify(playback, text);
    else
        complain("%s", text);
}

static bool is_seeking(enum state state)
{
    return state == AIMING || state == PROBING || state == SEEKING;
}

static bool is_placed(const struct playback *playback)
{
    return playback->delivered.sample;
}

/* Whether the scene is what a replay from the start would have made of it. */
static bool is_sound(const struct playback *playback)
{
    return is_placed(playback) && (!playback->is_probe || playback->progress->is_exact);
}

/* Where the scene is, or is on its way to. */
static uint64_t position(const struct playback *playback)
{
    return is_seeking(playback->state) || playback->state == HOLDING
               ? playback->goal
               : playback->delivered.moment.sequence;
}

static void measure_extent(struct playback *playback)
{
    struct playback_status *status = &playback->status;
    if (reader_extent(playback->reader, &status->first, &status->last) &&
        replay_span_ends_before(&playback->span, status->last))
        status->last = replay_span_last(&playback->span, playback->reader);
}

static void share_status(struct playback *playback)
{
    struct playback_status *status = &playback->status;
    const enum state state = playback->state;
    const enum state aim = is_seeking(state) ? playback->on_arrival : state;
    status->showing = state == LIVE ? SHOW_LIVE : state == HOLDING ? SHOW_SAME : SHOW_PLAYED;
    status->searching = aim == SEARCHING;
    status->paused = aim == HOLDING || aim == PAUSED || aim == SEARCHING;
    status->busy = is_seeking(state) || state == SEARCHING;
    control_share(&playback->control, status);
}

static enum outcome wait_for(struct playback *playback, nanoseconds span)
{
    share_status(playback);
    control_wait(&playback->control, span);
    return AGAIN;
}

static void drop(struct arrival *arrival)
{
    sample_free(arrival->sample);
    *arrival = (struct arrival){0};
}

static void pass_on_notices(struct playback *playback)
{
    for (const char *notice; (notice = reader_take_notice(playback->reader));) {
        if (!*playback->status.skipped)
            text_format(playback->status.skipped, sizeof playback->status.skipped, "%s", notice);
        tell(playback, notice);
    }
}

/* Reads ahead. --to is the end. */
static enum read_result peek(struct playback *playback)
{
    const enum read_result result =
        playback->ahead.sample ? READ_SAMPLE
                               : reader_next(playback->reader, &playback->ahead, playback->error);
    pass_on_notices(playback);
    return result == READ_SAMPLE && replay_span_ends_before(&playback->span, playback->ahead.moment)
               ? READ_END
               : result;
}

static struct archive *checkpoint_for(struct playback *playback, struct moment moment)
{
    struct archive *own = own_checkpoint_at(&playback->own, moment);
    if (own || !reader_checkpoint(playback->reader, &playback->checkpoint))
        return own;
    playback->delivery->is_narrowed = playback->plan.nodes.count;
    return &playback->checkpoint;
}

/* Hands over the sample that was read ahead. */
static enum outcome deliver(struct playback *playback)
{
    drop(&playback->delivered);
    playback->delivered = playback->ahead;
    playback->ahead = (struct arrival){0};
    const struct arrival *arrival = &playback->delivered;
    arrival->sample->is_replayed = playback->plan.path;
    if (!replay_scope_apply(arrival->sample, &playback->plan.nodes,
                            arrival->continues ? playback->progress->model : NULL, playback->error))
        return FAILURE;
    *playback->delivery =
        (struct delivery){arrival->sample, arrival->moment.sequence, !arrival->continues};
    if (!arrival->continues) {
        playback->delivery->checkpoint = checkpoint_for(playback, arrival->moment);
        playback->is_probe = playback->state == PROBING && reader_has_checkpoints(playback->reader);
    }
    reader_drop_checkpoint(playback->reader);
    return DELIVER;
}

/* Has the scene of the last sample published. */
static enum outcome show(struct playback *playback)
{
    playback->delivery->sequence = playback->delivered.moment.sequence;
    playback->delivery->is_demo = reader_provenance(playback->reader)->demo;
    playback->delivery->is_shown = true;
    playback->shown++;
    return DELIVER;
}

/* The first sample is a baseline, with nothing to show. */
static void go_to(struct playback *playback, int64_t sequence, enum state on_arrival)
{
    const bool is_file = playback->plan.path;
    const int64_t last = (int64_t)playback->status.last.sequence;
    const int64_t first = SMALLER((int64_t)playback->status.first.sequence + 1, last);
    if (sequence < first)
        notify(playback, is_file ? "the start of the recording"
                                 : "nothing earlier is in memory: see --rewind");
    if (sequence > last)
        notify(playback, is_file ? "the end of the recording" : "nothing later yet");
    const uint64_t goal = (uint64_t)SMALLER(LARGER(sequence, first), last);
    const bool stays = playback->state == HOLDING && goal == playback->goal && on_arrival == PAUSED;
    if (!playback->status.last.wall || stays)
        return;
    playback->goal = goal;
    playback->on_arrival = on_arrival;
    playback->state = AIMING;
}

static void go_to_time(struct playback *playback, nanoseconds wall)
{
    const struct playback_status *status = &playback->status;
    struct moment moment;
    if (wall > status->last.wall)
        go_to(playback, (int64_t)status->last.sequence + 1, PAUSED);
    else if (reader_find_time(playback->reader, wall, &moment))
        go_to(playback, (int64_t)LARGER(moment.sequence, status->first.sequence + 1), PAUSED);
    else
        go_to(playback, -1, PAUSED);
}

static void step(struct playback *playback, int64_t samples)
{
    const int64_t wanted = (int64_t)position(playback) + samples;
    const bool back = samples < 0 && wanted > (int64_t)playback->status.first.sequence;
    go_to(playback,
          back ? (int64_t)reader_interval_before(playback->reader, (uint64_t)wanted) : wanted,
          PAUSED);
}

static void jump_by(struct playback *playback, nanoseconds span)
{
    const uint64_t before = position(playback);
    struct moment here;
    if (!reader_find_sequence(playback->reader, before, &here))
        return;
    /* Sweeps end a little early or late, which must not cost a whole interval. */
    go_to_time(playback, here.wall + span + llabs(span) / 120);
    /* A gap, or an interval longer than the span, must not hold the jump back. */
    if (span > 0 && position(playback) == before)
        go_to(playback, (int64_t)before + 1, PAUSED);
}

static void jump_to(struct playback *playback, const struct move *move)
{
    const struct time_frame frame = {playback->status.first.wall, playback->status.last.wall,
                                     move->shown.wall};
    struct error error;
    nanoseconds wall;
    if (!time_spec_parse(move->time, &frame, &wall, &error)) {
        notify(playback, error.text);
        return;
    }
    /* Times are shown cut to the second or the millisecond, and each should find its interval. */
    const nanoseconds unit = strchr(move->time, '.') ? MILLISECOND : SECOND;
    go_to_time(playback, wall % unit == 0 && wall <= frame.last
                             ? SMALLER(wall + unit - 1, frame.last)
                             : wall);
}

/* Stays at the position, in another state. */
static void turn(struct playback *playback, enum state state)
{
    if (is_seeking(playback->state)) {
        playback->on_arrival = state;
    } else if (playback->state != HOLDING) {
        playback->goal = position(playback);
        playback->state = state;
    } else if (state != PAUSED) {
        go_to(playback, (int64_t)playback->goal, state);
    }
}

static void make_move(struct playback *playback, const struct move *move)
{
    struct playback_status *status = &playback->status;
    if (move->kind == MOVE_FASTER || move->kind == MOVE_SLOWER) {
        status->speed = move->kind == MOVE_FASTER ? SMALLER(status->speed * 2, TOP_SPEED)
                                                  : LARGER(status->speed / 2, 1);
        return;
    }
    if (playback->state == WAITING)
        return;
    if (playback->state == LIVE) {
        playback->state = HOLDING;
        playback->goal = move->shown.sequence;
    }
    *status->notice = '\0';
    playback->due = clock_monotonic();
    measure_extent(playback);
    turn(playback, PAUSED);
    const bool is_latest = !playback->plan.path && position(playback) >= status->last.sequence;
    if (move->kind == MOVE_PRESENT)
        status->speed = 1;
    if (move->kind == MOVE_PRESENT && playback->plan.path)
        go_to(playback, (int64_t)status->last.sequence, FOLLOWING);
    else if (move->kind == MOVE_PRESENT || (move->kind == MOVE_PLAY && is_latest))
        playback->state = LIVE;
    else if (move->kind == MOVE_PLAY || move->kind == MOVE_SEARCH)
        turn(playback, move->kind == MOVE_PLAY ? PLAYING : SEARCHING);
    else if (move->kind == MOVE_STEP)
        step(playback, move->amount);
    else if (move->kind == MOVE_BY)
        jump_by(playback, move->amount);
    else if (move->kind == MOVE_TO)
        jump_to(playback, move);
}

static bool recorder_runs(const struct playback *playback)
{
    const struct model *model = playback->progress->model;
    const nanoseconds idle = clock_monotonic() - playback->due;
    if (!playback->plan.needs_recorder || idle < LEAST_PATIENCE)
        return true;
    if (!model->samples)
        return FAIL(playback->error, "nothing is being recorded in %s", playback->plan.path);
    const nanoseconds period =
        LARGER(reader_provenance(playback->reader)->delay, model->sweep_time);
    const nanoseconds wall = playback->delivered.moment.wall;
    char time[UTC_TEXT_SIZE];
    return LARGER(idle, clock_wall() - wall) / OVERDUE_SAMPLES < period ||
           FAIL(playback->error, "the recorder has stopped: the last sample in %s is from %s",
                playback->plan.path, format_utc(time, wall));
}

static enum outcome reach_end(struct playback *playback)
{
    const struct playback_plan *plan = &playback->plan;
    if (!plan->path) {
        playback->state = LIVE;
    } else if (plan->follows && !playback->ahead.sample) {
        playback->state = playback->state == WAITING ? WAITING : FOLLOWING;
        return recorder_runs(playback) ? wait_for(playback, FOLLOW_PERIOD) : FAILURE;
    } else if (!playback->shown) {
        error_set(playback->error, false, "%s holds no sample that can be read", plan->path);
        return FAILURE;
    } else if (plan->has_screen) {
        playback->state = PAUSED;
        notify(playback, "the end of the recording");
    } else {
        return END;
    }
    return AGAIN;
}

static enum outcome begin(struct playback *playback)
{
    struct playback_plan *plan = &playback->plan;
    struct playback_status *status = &playback->status;
    if (!reader_extent(playback->reader, &status->first, &status->last)) {
        plan->starts_at_end = false; /* all that comes is new */
        playback->on_arrival = FOLLOWING;
        pass_on_notices(playback);
        notify(playback, "waiting for the recording to begin");
        return reach_end(playback);
    }
    *status->notice = '\0';
    status->opened_at_wall = status->last.wall;
    const char *from = plan->starts_at_end ? "end" : plan->from;
    if (!replay_span_find(&playback->span, playback->reader, plan, from, playback->error))
        return FAILURE;
    /* The first scene is a baseline, except on a screen. */
    playback->goal = playback->span.baseline + plan->has_screen;
    playback->state = playback->goal > status->first.sequence ? AIMING : playback->on_arrival;
    measure_extent(playback);
    return AGAIN;
}

/* A key frame's own sample is a baseline, so even without graphs a jump starts one sample early. */
static uint64_t warm_up_of(const struct playback *playback)
{
    if (!is_placed(playback) || !playback->plan.has_screen)
        return 1;
    const struct model *model = playback->progress->model;
    const size_t graphs = model->topology->ports.count + model->host->queue_pairs.count;
    return LARGER(SMALLER(GRAPH_WARM_UP / LARGER(graphs, 1), HISTORY_LENGTH), 1);
}

static enum outcome start_at(struct playback *playback, uint64_t key, enum state state)
{
    playback->state = state;
    playback->probed = key;
    drop(&playback->ahead);
    reader_seek(playback->reader, key);
    const enum read_result next = peek(playback);
    if (next == READ_END)
        playback->state = playback->on_arrival;
    return next == READ_SAMPLE ? deliver(playback) : next == READ_END ? AGAIN : FAILURE;
}

/* Findings that were cached by other rules are made again, from the start of the recorder's run. */
static enum outcome start_further_back(struct playback *playback, uint64_t key)
{
    const uint64_t start = reader_run_start(playback->reader, playback->goal);
    const struct own_checkpoint *own = own_checkpoint_before(&playback->own, key);
    struct moment there;
    const bool uses_own = own && own->moment.sequence > start &&
                          reader_find_sequence(playback->reader, own->moment.sequence, &there) &&
                          own_checkpoint_at(&playback->own, there);
    return start_at(playback, uses_own ? there.sequence : start, SEEKING);
}

/* Goes to a point at or before the goal, from which playing on reaches it soonest. */
static enum outcome aim(struct playback *playback)
{
    const uint64_t goal = playback->goal, here = playback->delivered.moment.sequence;
    const uint64_t key =
        reader_key_before(playback->reader, goal - SMALLER(goal, warm_up_of(playback)));
    if (playback->state == PROBING && !is_sound(playback))
        return start_further_back(playback, key);
    const bool goes_on = playback->state == PROBING
                             ? key >= playback->probed
                             : is_sound(playback) && key <= here && here <= goal;
    if (!goes_on)
        return start_at(playback, key, PROBING);
    playback->state = SEEKING;
    return AGAIN;
}

static enum outcome seek(struct playback *playback)
{
    const struct arrival *here = &playback->delivered;
    /* On a screen a baseline has nothing to show, so the interval after it stands in. */
    const bool arrived =
        here->moment.sequence >= playback->goal && (here->continues || !playback->plan.has_screen);
    const enum read_result next = arrived ? READ_END : peek(playback);
    if (next != READ_END)
        return next == READ_SAMPLE ? deliver(playback) : FAILURE;
    playback->state = playback->on_arrival;
    playback->goal = here->moment.sequence;
    playback->due = clock_monotonic();
    return show(playback);
}

/* When the sample that was read ahead is to appear. */
static nanoseconds next_due(const struct playback *playback, nanoseconds now)
{
    if (playback->state != PLAYING || !playback->plan.has_screen)
        return now;
    const nanoseconds span = playback->ahead.moment.wall - playback->delivered.moment.wall;
    return playback->due + SMALLER(LARGER(span, 0) / playback->status.speed, LONGEST_GAP);
}

static enum outcome play(struct playback *playback)
{
    const struct playback_plan *plan = &playback->plan;
    if (plan->intervals.known && playback->shown > plan->intervals.value)
        return END;
    const enum read_result next = peek(playback);
    if (next == READ_END && playback->state == SEARCHING) {
        playback->state = PAUSED;
        notify(playback, "no later finding");
        return AGAIN;
    }
    if (next != READ_SAMPLE)
        return next == READ_END ? reach_end(playback) : FAILURE;
    if (plan->has_screen && playback->ahead.moment.sequence > playback->status.last.sequence)
        measure_extent(playback);
    const nanoseconds now = clock_monotonic(), due = next_due(playback, now);
    if (due > now)
        return wait_for(playback, due - now);
    playback->due = LARGER(due, now - FOLLOW_PERIOD);
    if (deliver(playback) == FAILURE)
        return FAILURE;
    /* After a gap the new baseline is passed over, since a command expects just one. */
    const struct arrival *here = &playback->delivered;
    const bool counts =
        here->continues && (plan->has_screen || here->moment.wall >= playback->span.from);
    return counts || !playback->shown ? show(playback) : DELIVER;
}

/* The live view needs no past, so its memory is given back. */
static enum outcome forget(struct playback *playback)
{
    drop(&playback->ahead);
    drop(&playback->delivered);
    reader_seek(playback->reader, 0);
    playback->delivery->starts_afresh = true;
    return DELIVER;
}

static enum outcome advance(struct playback *playback)
{
    /* What was played is forgotten before the next move, so that none of it shows later. */
    if (playback->state == LIVE && is_placed(playback))
        return forget(playback);
    struct move move;
    if (control_take_move(&playback->control, &move)) {
        make_move(playback, &move);
        return AGAIN;
    }
    share_status(playback);
    switch (playback->state) {
    case WAITING:
        return begin(playback);
    case LIVE:
    case HOLDING:
        return wait_for(playback, FOR_EVER);
    case PAUSED:
        measure_extent(playback); /* a follower still shows how far the recording reaches */
        return wait_for(playback, playback->plan.follows ? SECOND : FOR_EVER);
    case AIMING:
    case PROBING:
        return aim(playback);
    case SEEKING:
        return seek(playback);
    case SEARCHING:
        if (position(playback) > playback->goal && playback->delivered.continues &&
            playback->progress->diagnosis->alarms) {
            playback->state = PAUSED;
            return AGAIN;
        }
        break;
    case PLAYING:
    case FOLLOWING:
        break;
    }
    return play(playback);
}

static void note_progress(struct playback *playback)
{
    const struct progress *progress = playback->progress;
    const struct arrival *here = &playback->delivered;
    char text[128], time[UTC_TEXT_SIZE];
    if (progress->lost_checkpoint && !playback->is_probe)
        tell(playback,
             text_format(text, sizeof text,
                         "totals start at %s: the earlier ones are damaged, or need a newer ibtop",
                         format_utc(time, here->moment.wall)));
    playback->makes_checkpoints |=
        playback->plan.has_screen && is_placed(playback) && !progress->is_exact;
    if (playback->makes_checkpoints && here->is_key && is_sound(playback))
        own_checkpoints_add(&playback->own, here->moment, progress->model, progress->diagnosis);
}

static enum source_result next(struct source *source, const struct progress *progress,
                               struct delivery *delivery, struct error *error)
{
    struct playback *playback = (struct playback *)source;
    playback->progress = progress;
    playback->delivery = delivery;
    playback->error = error;
    archive_free(&playback->checkpoint);
    playback->checkpoint = (struct archive){.loading = true};
    note_progress(playback);
    enum outcome outcome = AGAIN;
    while (outcome == AGAIN && !atomic_load(&playback->control.interrupted))
        outcome = advance(playback);
    if (outcome == DELIVER)
        return SOURCE_DELIVERED;
    share_status(playback);
    return outcome == FAILURE ? SOURCE_FAILED : SOURCE_ENDED;
}

static void interrupt(struct source *source)
{
    control_interrupt(&((struct playback *)source)->control);
}

static void close_playback(struct source *source)
{
    struct playback *playback = (struct playback *)source;
    drop(&playback->ahead);
    drop(&playback->delivered);
    archive_free(&playback->checkpoint);
    own_checkpoints_free(&playback->own);
    reader_close(playback->reader);
    control_close(&playback->control);
    free(playback);
}

struct source *playback_open(struct reader *reader, const struct playback_plan *plan)
{
    struct playback *playback = allocate(1, sizeof *playback);
    *playback = (struct playback){
        .source = {next, interrupt, close_playback},
        .plan = *plan,
        .status = {plan->path ? SHOW_PLAYED : SHOW_LIVE, .speed = 1, .follows = plan->follows},
        .reader = reader,
        .state = plan->path ? WAITING : LIVE,
        .on_arrival = plan->starts_at_end ? FOLLOWING : PLAYING,
        .span = WHOLE_RECORDING,
        .due = clock_monotonic(),
    };
    control_open(&playback->control, plan, &playback->status);
    return &playback->source;
}

struct playback_control *playback_control_of(struct source *source)
{
    return source->next == next ? &((struct playback *)source)->control : NULL;
}
