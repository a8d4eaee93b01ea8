/* A recording in place of the fabric. */

#include "ibtop/app/site.h"
#include "ibtop/app/time_spec.h"
#include "ibtop/record/folder.h"
#include "sources.h"

static bool check_options(const struct settings *settings, struct error *error)
{
    if (!settings->replay.path)
        return FAIL_USAGE(error, "--%s is for a replay: add --replay FILE",
                          option_first_given(&replay_options)->name);
    const struct option_group *const live_only[] = {&demo_options, &keeping_options,
                                                    &recording_options, &event_options};
    for (size_t i = 0; i < COUNT_OF(live_only); i++)
        if (option_first_given(live_only[i]))
            return FAIL_USAGE(error, "--%s does not go with --replay",
                              option_first_given(live_only[i])->name);
    if (option_was_given(&settings->site.jobs))
        return FAIL_USAGE(error,
                          "a replay shows the jobs that were recorded, so it cannot take --jobs");
    if (settings->merged_folder)
        return FAIL_USAGE(error, "--merge is for the live fabric, so it does not go with --replay");
    if (settings->clear_full)
        return FAIL_USAGE(error, "--clear-full does not go with --replay");
    nanoseconds ignored;
    return (!settings->replay.from ||
            time_spec_parse(settings->replay.from, &(struct time_frame){0}, &ignored, error)) &&
           (!settings->replay.to ||
            time_spec_parse(settings->replay.to, &(struct time_frame){0}, &ignored, error));
}

static struct source *open_replay(const struct session_plan *plan, struct diagnosis_rules *rules,
                                  int news, struct error *error)
{
    const struct settings *settings = plan->settings;
    struct reader *reader =
        check_options(settings, error) && site_load_rules(&settings->site, NULL, rules, error)
            ? (path_is_folder(settings->replay.path) ? folder_open : reader_open)(
                  settings->replay.path, settings->replay.follow, error)
            : NULL;
    if (!reader)
        return NULL;
    if (!plan->interactive && settings->replay.follow &&
        !reader_extent(reader, &(struct moment){0}, &(struct moment){0}))
        complain("waiting for %s", settings->replay.path);
    /* Following is like watching the fabric, so a command keeps its own number of intervals. */
    const bool starts_at_end =
        settings->replay.follow && !settings->replay.from && !plan->prints_intervals;
    const bool ends = plan->samples && !plan->interactive &&
                      (starts_at_end || option_was_given(&settings->iterations));
    return playback_open(reader, &(struct playback_plan){
                                     .path = settings->replay.path,
                                     .from = settings->replay.from,
                                     .to = settings->replay.to,
                                     .nodes = settings->nodes,
                                     .intervals = {plan->samples - 1, ends},
                                     .has_screen = plan->interactive,
                                     .follows = settings->replay.follow,
                                     .starts_at_end = starts_at_end,
                                     .needs_recorder = plan->needs_recorder,
                                     .news = news,
                                 });
}

static bool is_wanted(const struct session_plan *plan)
{
    (void)plan;
    return option_first_given(&replay_options);
}

const struct source_kind replay_source = {is_wanted, open_replay};
