/* A recording in place of the fabric. */
#include "ibtop/app/replay.h"

#include "ibtop/app/demo_source.h"
#include "ibtop/app/event_options.h"
#include "ibtop/app/recording.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/site.h"
#include "ibtop/app/time_spec.h"
#include "sources.h"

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

static struct source *open_replay(const struct session_plan *plan, int news, struct error *error)
{
    struct reader *reader = site_load_rules(NULL, error) && check_options(error)
                                ? reader_open(asked.path, asked.follow, error)
                                : NULL;
    if (!reader)
        return NULL;
    if (!plan->interactive && !reader_extent(reader, &(struct moment){0}, &(struct moment){0}))
        complain("waiting for %s", asked.path);
    /* Following is like watching the fabric, so a command keeps its own number of intervals. */
    const bool starts_at_end = asked.follow && !asked.from && !plan->prints_intervals;
    const bool ends = plan->samples && !plan->interactive &&
                      (starts_at_end || option_was_given(&settings.iterations));
    return playback_open(reader, &(struct playback_plan){
                                     .path = asked.path,
                                     .from = asked.from,
                                     .to = asked.to,
                                     .nodes = settings.nodes,
                                     .intervals = {plan->samples - 1, ends},
                                     .has_screen = plan->interactive,
                                     .follows = asked.follow,
                                     .starts_at_end = starts_at_end,
                                     .needs_recorder = plan->needs_recorder,
                                     .news = news,
                                 });
}

static bool is_wanted(const struct session_plan *plan)
{
    (void)plan;
    return replay_is_wanted();
}

const struct source_kind replay_source = {is_wanted, open_replay};
