#include "ibtop/app/live.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/app/own_files.h"
#include "ibtop/app/requests.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/app/stray_output.h"
#include "ibtop/ui/keys.h"
#include "ibtop/ui/terminal.h"

enum { PROGRESS_PERIOD_MS = 200, SCENE_PERIOD_MS = 20, MOST_KEYS_AT_ONCE = 64 };

static struct {
    const char *theme;
    bool ascii;
} looks = {.theme = "default"};

const struct option_group live_options = {
    "The live view",
    (const struct option_spec[]){
        {"theme", 0, OPTION_TEXT, &looks.theme, "NAME|FILE",
         "default, light, mono, colour-blind or a file", .configurable = true},
        {"ascii", 0, OPTION_FLAG, &looks.ascii, NULL, "draw with ASCII characters only",
         .configurable = true},
        {0},
    },
};

struct live {
    struct session *session;
    struct ui *ui;
    struct grid grid;
    struct interest interest;
    char notice[sizeof((struct playback_status){0}).notice]; /* the last one that was shown */
    bool more_keys;        /* curses may hold some that poll does not see */
    nanoseconds next_news; /* so that fast play does not flood the terminal */
    bool is_over;
};

static bool load_theme(struct theme *theme, struct error *error)
{
    const struct own_folders themes = own_folders("themes", "share/ibtop/themes");
    return theme_load(theme, looks.theme,
                      (const char *const[]){themes.built, themes.installed, NULL}, error);
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return !refusal || !*refusal || option_was_given(&looks.theme);
}

static void note_circumstances(struct live *live)
{
    const struct session_activity activity = session_activity(live->session);
    const struct playback_status *playback = session_playback(live->session);
    live->ui->circumstances = (struct circumstances){
        .demo = activity.demo,
        .readonly = activity.readonly,
        .discovering = activity.discovering,
        .discovery_packets = activity.discovery_packets,
        .late = activity.late && !activity.in_past,
        .events_dropped = activity.events_dropped,
        .delay = activity.delay,
        .paused = playback->paused,
        .replaying = activity.replay,
        .in_past = activity.in_past,
        .searching = playback->searching,
        .speed = playback->speed,
        .last_wall = playback->last.wall,
    };
    if (*playback->notice && strcmp(playback->notice, live->notice) != 0)
        ui_say(live->ui, ROLE_WARNING, "%s", playback->notice);
    memcpy(live->notice, playback->notice, sizeof live->notice);
}

static void show(struct live *live)
{
    note_circumstances(live);
    terminal_prepare(&live->grid);
    ui_draw(live->ui, &live->grid);
    terminal_show(&live->grid);
    const struct interest interest = ui_interest(live->ui);
    if (memcmp(&interest, &live->interest, sizeof interest) != 0)
        session_set_interest(live->session, live->interest = interest);
}

/* Returns whether there may be more. */
static bool take_keys(struct live *live)
{
    for (int count = 0; count < MOST_KEYS_AT_ONCE && !live->is_over; count++) {
        const int key = terminal_key();
        if (key == PRESS_NONE)
            return false;
        const struct ui_request request = ui_press(live->ui, key);
        if (request.kind == REQUEST_QUIT) {
            live->is_over = true;
        } else if (request.kind == REQUEST_REDRAW) {
            terminal_forget();
        } else if (request.kind != REQUEST_NONE) {
            request_serve(live->session, live->ui, &request);
            /* A move may earn the same notice again. Other requests have an answer of their own. */
            if (!*live->ui->message)
                *live->notice = '\0';
            note_circumstances(live);
        }
    }
    return true;
}

static void take_signals(struct live *live)
{
    for (int number; (number = signals_take());) {
        if (number == SIGTSTP)
            terminal_suspend();
        else if (number == SIGCONT)
            terminal_forget();
    }
    live->is_over |= signals_stop_request() != 0;
}

static bool take_news(struct live *live, struct error *error)
{
    const enum news news = session_advance(live->session, error);
    if (news == NEWS_SAMPLE) {
        ui_set_scene(live->ui, session_scene(live->session));
        live->next_news = clock_monotonic() + SCENE_PERIOD_MS * MILLISECOND;
    }
    clear_results results = {0};
    if (session_take_clear_results(live->session, &results))
        ui_show_outcomes(live->ui, results);
    live->is_over |= news == NEWS_ENDED;
    return news != NEWS_FAILED;
}

static void take_stray_output(struct live *live)
{
    const char *line = stray_output_take();
    if (*line && !*live->ui->message)
        ui_say(live->ui, ROLE_FAINT, "%s", line);
}

static bool serve(struct live *live, int stray_output, struct error *error)
{
    enum { KEYS, SIGNALS, NEWS, STRAY };
    struct pollfd sources[] = {
        [KEYS] = {STDIN_FILENO, POLLIN},
        [SIGNALS] = {signals_open(true), POLLIN},
        [NEWS] = {session_descriptor(live->session), POLLIN},
        [STRAY] = {stray_output, POLLIN},
    };
    while (!live->is_over) {
        show(live);
        const bool rests = clock_monotonic() < live->next_news;
        sources[NEWS].events = rests ? 0 : POLLIN;
        const int wait = live->more_keys                       ? 0
                         : rests                               ? SCENE_PERIOD_MS
                         : live->ui->circumstances.discovering ? PROGRESS_PERIOD_MS
                                                               : -1;
        if (poll(sources, COUNT_OF(sources), wait) < 0 && errno != EINTR)
            return FAIL(error, "cannot wait for keys: %s", strerror(errno));
        take_signals(live);
        if (sources[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
            return FAIL(error, "the terminal is gone");
        /* Keys come first: they are about the scene that is on screen. */
        live->more_keys = take_keys(live);
        const bool has_news = sources[NEWS].revents && !live->more_keys;
        if (has_news && (sources[KEYS].revents & POLLIN))
            show(live);
        if (has_news && !take_news(live, error))
            return false;
        if (sources[STRAY].revents)
            take_stray_output(live);
    }
    return true;
}

static void restore_terminal(void)
{
    terminal_close();
    stray_output_release();
}

static bool run_screen(const struct settings *settings, struct live *live, struct error *error)
{
    const struct session_plan plan = {
        .interest = live->interest,
        .settings = settings,
        .reads_fabric = true,
        .needs_fabric = settings->nodes.count > 0,
        .reads_host = true,
        .interactive = true,
        .samples = samples_for(settings->iterations),
    };
    const int stray_output = stray_output_divert();
    live->session = session_open(&plan, error);
    if (!live->session)
        return false;
    live->grid.ascii = looks.ascii || !terminal_has_unicode();
    live->ui = ui_create(session_scene(live->session));
    const bool served = serve(live, stray_output, error);
    ui_free(live->ui);
    free(live->grid.glyphs);
    return served;
}

int live_run(const struct settings *settings)
{
    struct error error;
    struct theme theme;
    struct live live = {.interest = NO_INTEREST};
    signals_open(true);
    atexit(restore_terminal); /* a library may call exit */
    const bool ran = load_theme(&theme, &error) && terminal_open(&theme, wants_colour(), &error) &&
                     run_screen(settings, &live, &error);
    terminal_close();
    const bool closed = session_close(live.session, ran ? &error : NULL);
    stray_output_release();
    return ran && closed ? EXIT_SUCCESS : report_failure(&error);
}
