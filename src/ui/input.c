/* What reaches the screen from outside: keys, and the outcome of a clear. */
#include "ibtop/base/text.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

static void erase_last_character(char *text)
{
    const char *last = text;
    for (const char *next = text; *next; text_next(&next))
        last = next;
    text[last - text] = '\0';
}

static void press_in_prompt(struct ui *ui, int key)
{
    const struct prompt_kind *prompt = ui->prompt;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        ui->prompt = NULL;
    if (key == PRESS_ENTER) {
        if (prompt->accept)
            prompt->accept(ui);
        return;
    }
    if (key == PRESS_ESCAPE || key == CONTROL('U'))
        *ui->typed = '\0';
    else if (key == PRESS_BACKSPACE)
        erase_last_character(ui->typed);
    else
        text_append_character(ui->typed, sizeof ui->typed, key);
    if (prompt->change)
        prompt->change(ui);
}

/* Arrows and function keys work while a text is being typed. */
static bool is_for_prompt(int key)
{
    return key < PRESS_UP &&
           (key >= ' ' || key == PRESS_ENTER || key == PRESS_ESCAPE || key == CONTROL('U'));
}

struct ui_request ui_press(struct ui *ui, int key)
{
    ui->request = (struct ui_request){0};
    *ui->message = '\0';
    if (ui->dialog && key != PRESS_F(10) && key != CONTROL('L')) {
        ui->dialog->press(ui, key);
    } else if (ui->prompt && is_for_prompt(key)) {
        press_in_prompt(ui, key);
    } else {
        ui->prompt = NULL;
        action_perform(ui, key);
    }
    return ui->request;
}

void ui_show_outcomes(struct ui *ui, clear_results results)
{
    free(ui->outcomes.items);
    ui->outcomes = results;
    ui->prompt = NULL;
    if (ui->dialog == &sort_dialog)
        ui->dialog = NULL;
    *ui->message = '\0';
    if (ui_page(ui)->kind == &outcomes_page)
        ui_back(ui);
    ui_open(ui, (struct place){&outcomes_page, 0});
}
