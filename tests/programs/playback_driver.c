/*
 * playback_driver OPTION...: a session as the live view opens it, moved by lines on standard input.
 * It answers each line with its state and then a full stop; "show VIEW" prints CSV in between.
 */
#include <poll.h>
#include <string.h>

#include "ibtop/app/configuration.h"
#include "ibtop/app/options.h"
#include "ibtop/app/session.h"
#include "ibtop/base/text.h"
#include "ibtop/export/export.h"

static struct session *session;
static struct error error;

/* Returns whether there was anything to do within the wait. */
static bool advance(int wait_ms)
{
    if (poll(&(struct pollfd){session_descriptor(session), POLLIN}, 1, wait_ms) <= 0)
        return false;
    if (session_advance(session, &error) == NEWS_FAILED)
        exit(report_failure(&error));
    return true;
}

static void show(const char *name)
{
    const struct view *view = view_named(name, &error);
    struct exporter exporter = {stdout, FORMAT_CSV};
    for (size_t i = 0; i < view->column_count; i++)
        columns_add_named(&exporter.columns, view, view->columns[i].name, &error);
    row_list rows = {0};
    table_select(view, session_scene(session), &(struct query){0}, &rows);
    export_rows(&exporter, session_scene(session), &rows);
    free(rows.items);
    free(exporter.columns.items);
}

/* The fabric's traffic, latest first. */
static void print_graph(void)
{
    for (size_t age = 0; age < HISTORY_LENGTH; age++)
        printf("%g\n", history_value(&session_scene(session)->model->fabric_history, 0,
                                     SERIES_TX_GBPS, age));
}

static struct move move_named(const char *verb, const char *argument)
{
    static const char *const verbs[] = {
        [MOVE_PAUSE] = "pause",   [MOVE_PLAY] = "play",      [MOVE_FASTER] = "faster",
        [MOVE_SLOWER] = "slower", [MOVE_STEP] = "step",      [MOVE_BY] = "by",
        [MOVE_TO] = "to",         [MOVE_SEARCH] = "finding", [MOVE_PRESENT] = "present"};
    struct move move = {.amount = strtol(argument, NULL, 10)};
    while (strcmp(verbs[move.kind], verb) != 0)
        if (++move.kind == COUNT_OF(verbs))
            exit(EXIT_USAGE);
    move.amount *= move.kind == MOVE_BY ? SECOND : 1;
    text_format(move.time, sizeof move.time, "%s", argument);
    return move;
}

static void obey(const char *verb, const char *argument)
{
    if (strcmp(verb, "show") == 0)
        show(argument);
    else if (strcmp(verb, "graph") == 0)
        print_graph();
    else if (strcmp(verb, "wait") == 0)
        advance(100);
    else if (!session_move(session, move_named(verb, argument), &error))
        exit(EXIT_USAGE);
}

static void print_state(void)
{
    const struct playback_status *state = session_playback(session);
    char time[UTC_TEXT_SIZE], last[UTC_TEXT_SIZE];
    printf("%s %s %d %d %d %d %s\n.\n", format_utc(time, session_scene(session)->model->wall),
           format_utc(last, state->last.wall), session_scene(session)->model->samples > 1,
           state->paused, session_activity(session).in_past, state->busy, state->notice);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    struct settings *settings = settings_of_options();
    const struct session_plan plan = {NO_INTEREST, settings, .reads_fabric = true,
                                      .reads_host = true, .interactive = true};
    if (!options_parse(commands[0], argc, argv, &(bool){false}, &error) ||
        !configuration_load(settings, commands, &error) || !(session = session_open(&plan, &error)))
        return report_failure(&error);
    for (char line[128]; fgets(line, sizeof line, stdin);) {
        char *argument = text_trim(line);
        const char *verb = strsep(&argument, " ");
        obey(verb, argument ? argument : "");
        print_state();
    }
    session_close(session, NULL);
    return EXIT_SUCCESS;
}
