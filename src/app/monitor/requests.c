#include "ibtop/app/requests.h"

#include <errno.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/export/export.h"

/* The rows on screen, in their order, with the columns that batch prints. */
static bool save_rows(struct ui *ui, const struct listing *listing, struct error *error)
{
    const nanoseconds wall = ui->scene->model->wall;
    char path[128];
    text_format(path, sizeof path, "ibtop-%s-%s-%s.csv", listing->view->name,
                figure_date(wall).text, figure_time(wall).text);
    for (char *colon; (colon = strchr(path, ':'));)
        *colon = '-';
    struct exporter exporter = {fopen(path, "wxe"), FORMAT_CSV};
    if (!exporter.out)
        return FAIL(error, "cannot create %s: %s", path, strerror(errno));
    columns_add_defaults(&exporter.columns, listing->view);
    export_rows(&exporter, ui->scene, &listing->rows);
    free(exporter.columns.items);
    const bool failed = ferror(exporter.out);
    if (fclose(exporter.out) != 0 || failed)
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    ui_say(ui, ROLE_FINE, "Saved %zu row%s in %s", listing->rows.count, plural(listing->rows.count),
           path);
    return true;
}

/* A folded row stands for several, and the file gets each. */
static bool save_snapshot(struct ui *ui, struct error *error)
{
    struct page page = *ui_page(ui);
    page.listing.rows = (row_list){0};
    page.listing.is_unfolded = true;
    page.is_current = false;
    page_refresh(&page, ui);
    const bool saved = save_rows(ui, &page.listing, error);
    page_free(&page);
    return saved;
}

static struct move move_for(const struct ui_request *request)
{
    struct move move = {.amount = request->number};
    switch (request->kind) {
    case REQUEST_PAUSE:
        move.kind = request->number ? MOVE_PAUSE : MOVE_PLAY;
        break;
    case REQUEST_SPEED:
        move.kind = request->number ? MOVE_FASTER : MOVE_SLOWER;
        break;
    case REQUEST_STEP:
        move.kind = MOVE_STEP;
        break;
    case REQUEST_JUMP_BY:
        move.kind = MOVE_BY;
        break;
    case REQUEST_JUMP_TO:
        move.kind = MOVE_TO;
        text_format(move.time, sizeof move.time, "%s", request->text);
        break;
    default:
        move.kind = request->kind == REQUEST_NEXT_FINDING ? MOVE_SEARCH : MOVE_PRESENT;
    }
    return move;
}

/* NULL stands for a group. */
static void offer_rule(struct ui *ui, const struct finding *finding)
{
    char line[SILENCE_LINE_SIZE];
    if (finding)
        ui_say(ui, ROLE_TEXT, "Acknowledged. For [silence] in ibtop.ini: %s",
               silence_line(line, ui->scene->model->topology, finding));
    else
        ui_say(ui, ROLE_TEXT, "Acknowledged. A lists what is hidden, with lines for ibtop.ini.");
}

static bool perform(struct session *session, struct ui *ui, const struct ui_request *request,
                    struct error *error)
{
    switch (request->kind) {
    case REQUEST_ZERO:
        session_zero(session);
        ui_set_scene(ui, session_scene(session));
        ui_say(ui, ROLE_FINE, "NEW counts from now. The hardware is untouched.");
        return true;
    case REQUEST_RECHECK:
        session_recheck(session);
        ui_say(ui, ROLE_TEXT, "Looking for changes in the cabling.");
        return true;
    case REQUEST_DELAY:
        session_set_delay(session, request->number);
        return true;
    case REQUEST_CLEAR:
        ui_say(ui, ROLE_TEXT, "Clearing…");
        return session_clear(session, &request->order, error);
    case REQUEST_ACKNOWLEDGE:
        offer_rule(ui, diagnosis_finding(ui->scene->diagnosis, (uint32_t)request->number));
        session_acknowledge(session, (uint32_t)request->number);
        ui_set_scene(ui, session_scene(session));
        return true;
    case REQUEST_BIND:
        ui_say(ui, ROLE_FINE, "Bound. Its counters come with the next samples.");
        return session_bind_counter_set(session, (uint32_t)request->number, error);
    case REQUEST_SNAPSHOT:
        return save_snapshot(ui, error);
    default:
        return session_move(session, move_for(request), error);
    }
}

void request_serve(struct session *session, struct ui *ui, const struct ui_request *request)
{
    struct error error;
    if (!perform(session, ui, request, &error))
        ui_say(ui, ROLE_CRITICAL, "%s", error.text);
}
