/* --replay and its options, and a replay without a screen. */
#include "ibtop/app/demo_source.h"
#include "ibtop/app/event_options.h"
#include "ibtop/app/recording.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/time_spec.h"
#include "ibtop/base/text.h"
#include "travel_parts.h"

/* A recorder has stopped when this many of its samples are overdue, after a least wait. */
enum { OVERDUE_SAMPLES = 3 };
#define LEAST_PATIENCE (5 * SECOND)

static struct {
    const char *path, *from, *to;
    bool follow;
} asked;

const struct option_group replay_options = {
    "Replay",
    (const struct option_spec[]){
        {"replay", 0, OPTION_TEXT, &asked.path, "FILE",
         .help = "read a recording instead of the fabric"},
        {"follow", 0, OPTION_FLAG, &asked.follow, .help = "go on as the recording grows"},
        {"from", 0, OPTION_TEXT, &asked.from, "TIME",
         .help = "start here: 03:00, '2026-01-31 03:00', -10m, +1h or end"},
        {"to", 0, OPTION_TEXT, &asked.to, "TIME", .help = "stop here"},
        {0},
    },
};

bool replay_is_wanted(void)
{
    return option_first_given(&replay_options);
}

static bool check_options(struct error *error)
{
    if (!asked.path)
        return FAIL_USAGE(error, "--%s is for a replay: add --replay FILE",
                          option_first_given(&replay_options)->name);
    const struct option_group *const live_only[] = {&demo_options, &keeping_options,
                                                    &recording_options, &event_options};
    for (size_t i = 0; i < COUNT_OF(live_only); i++)
        if (option_first_given(live_only[i]))
            return FAIL_USAGE(error, "--%s does not go with --replay",
                              option_first_given(live_only[i])->name);
    if (settings.clear_full)
        return FAIL_USAGE(error, "--clear-full does not go with --replay");
    nanoseconds ignored;
    return (!asked.from || time_spec_parse(asked.from, &(struct time_frame){0}, &ignored, error)) &&
           (!asked.to || time_spec_parse(asked.to, &(struct time_frame){0}, &ignored, error));
}

struct travel *travel_open_replay(const struct session_plan *plan,
                                  const struct diagnosis_rules *rules, struct error *error)
{
    const struct player_plan player_plan = {rules, settings.nodes, plan->interactive};
    struct travel *travel = check_options(error) ? travel_create(&player_plan, -1, error) : NULL;
    struct reader *reader = travel ? reader_open(asked.path, asked.follow, error) : NULL;
    if (!reader) {
        travel_close(travel);
        return NULL;
    }
    travel->player = player_create(reader, &player_plan);
    travel->state.replay = true;
    travel->state.following = travel->status.follows = asked.follow;
    travel->needs_recorder = plan->needs_recorder;
    travel->idle_since = clock_monotonic();
    /* Following is like watching the fabric, so a command keeps its own number of intervals. */
    travel->starts_at_end = asked.follow && !asked.from && !plan->prints_intervals;
    if (plan->samples && (travel->starts_at_end || option_was_given(&settings.iterations)))
        travel->intervals = known_count(plan->samples - 1);
    if (!plan->interactive && !reader_extent(reader, &(struct moment){0}, &(struct moment){0}))
        complain("waiting for %s", asked.path);
    travel_wake_in(travel, 0);
    return travel;
}

static bool fail_outside(const struct time_frame *frame, struct error *error)
{
    char first[UTC_TEXT_SIZE], last[UTC_TEXT_SIZE];
    return FAIL(error, "%s has no interval in that time: it runs from %s to %s", asked.path,
                format_utc(first, frame->first), format_utc(last, frame->last));
}

bool replay_begin(struct travel *travel, struct error *error)
{
    struct reader *reader = travel->player->reader;
    struct moment start, last;
    if (!reader_extent(reader, &start, &last)) {
        travel->starts_at_end = false; /* all that comes is new */
        return true;
    }
    travel->status.opened_at_wall = last.wall;
    const struct time_frame frame = {start.wall, last.wall};
    nanoseconds from = travel->starts_at_end ? last.wall : 0, to = 0;
    if ((asked.from && !time_spec_parse(asked.from, &frame, &from, error)) ||
        (asked.to && !time_spec_parse(asked.to, &frame, &to, error)))
        return false;
    /* Times are printed to the millisecond, and a printed time should find its own interval. */
    if (asked.to)
        travel->until = to - to % MILLISECOND + MILLISECOND - 1;
    if (from > travel->until)
        return FAIL_USAGE(error, "--from %s is later than --to %s", asked.from, asked.to);
    if (travel->until < start.wall || (from > last.wall && !asked.follow))
        return fail_outside(&frame, error);
    travel->from = from;
    /* The first scene is a baseline, except on a screen. */
    if (reader_find_time(reader, from - 1, &start) || travel->plan.interactive)
        travel_aim_at(travel, start.sequence + travel->plan.interactive);
    travel->has_begun = true;
    return true;
}

static bool recorder_runs(const struct travel *travel, struct error *error)
{
    const struct player *player = travel->player;
    const nanoseconds idle = clock_monotonic() - travel->idle_since;
    if (idle < LEAST_PATIENCE)
        return true;
    if (!player->model->samples)
        return FAIL(error, "nothing is being recorded in %s", asked.path);
    const nanoseconds period =
        LARGER(reader_provenance(player->reader)->delay, player->model->sweep_time);
    char time[UTC_TEXT_SIZE];
    return LARGER(idle, clock_wall() - player->moment.wall) / OVERDUE_SAMPLES < period ||
           FAIL(error, "the recorder has stopped: the last sample in %s is from %s", asked.path,
                format_utc(time, player->moment.wall));
}

static enum session_news reach_end(struct travel *travel, struct error *error)
{
    if (travel->state.following && !travel->player->next.sample) {
        travel_wake_in(travel, FOLLOW_PERIOD);
        return !travel->needs_recorder || recorder_runs(travel, error) ? NEWS_NONE : NEWS_FAILED;
    }
    if (travel->has_baseline)
        return NEWS_ENDED;
    error_set(error, false, "%s holds no sample that can be read", asked.path);
    return NEWS_FAILED;
}

/* After a gap the new baseline is passed over in silence, since a command expects just one. */
static enum session_news play_on(struct travel *travel, struct error *error)
{
    const enum read_result next = travel_peek(travel, error);
    if (next != READ_SAMPLE)
        return next == READ_END ? reach_end(travel, error) : NEWS_FAILED;
    const enum play_result played = player_play(travel->player, error);
    if (played == PLAY_FAILED)
        return NEWS_FAILED;
    if (!travel->has_baseline)
        return NEWS_SAMPLE;
    if (played == PLAYED_BASELINE || travel->player->moment.wall < travel->from)
        return NEWS_NONE;
    travel->intervals.value--;
    return NEWS_SAMPLE;
}

static enum session_news advance(struct travel *travel, struct error *error)
{
    if (!travel->has_begun && !replay_begin(travel, error))
        return NEWS_FAILED;
    if (!travel->has_begun)
        return reach_end(travel, error);
    if (travel->goal.known) {
        if (!travel_pursue_goal(travel, error))
            return NEWS_FAILED;
        return !travel->goal.known && travel->player->placed ? NEWS_SAMPLE : NEWS_NONE;
    }
    if (travel->has_baseline && travel->intervals.known && !travel->intervals.value)
        return NEWS_ENDED;
    return play_on(travel, error);
}

enum session_news replay_advance(struct travel *travel, struct error *error)
{
    travel_wake_in(travel, 0);
    const uint64_t sequence = travel->player->moment.sequence;
    const enum session_news news = advance(travel, error);
    if (travel->player->moment.sequence != sequence)
        travel->idle_since = clock_monotonic();
    travel->has_baseline |= news == NEWS_SAMPLE;
    const char *notice = reader_take_notice(travel->player->reader);
    if (notice)
        complain("%s", notice);
    if (notice && !*travel->status.skipped)
        text_format(travel->status.skipped, sizeof travel->status.skipped, "%s", notice);
    return news;
}

const struct replay_status *session_replay_status(const struct session *session)
{
    const struct travel *travel = session_travel(session);
    return travel && !travel->plan.interactive ? &travel->status : NULL;
}
