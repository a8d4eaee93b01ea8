#include "ibtop/app/event_options.h"

static struct event_destinations asked;

/* Not in the configuration file: there, every viewer on the host would send each event again. */
const struct option_group event_options = {
    "Events",
    (const struct option_spec[]){
        {"event-log", 0, OPTION_TEXT, &asked.log_path, "FILE",
         .help = "append each event as a line of JSON"},
        {"syslog", 0, OPTION_FLAG, &asked.syslog, .help = "log each event to syslog"},
        {"on-event", 0, OPTION_TEXT, &asked.command, "COMMAND",
         .help = "feed the JSON lines to this shell command"},
        {"wait-events", 0, OPTION_FLAG, &asked.wait_events,
         .help = "send them xmit-wait too: thousands of lines a second"},
        {0},
    },
};

struct event_sinks *event_options_open(bool has_screen, struct error *error)
{
    if (asked.wait_events && !asked.log_path && !asked.syslog && !asked.command) {
        error_set(error, true, "--wait-events needs --event-log, --syslog or --on-event");
        return NULL;
    }
    asked.has_screen = has_screen;
    return event_sinks_open(&asked, error);
}
