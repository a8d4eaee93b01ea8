/* A cable's ticket, as plain text to copy from the terminal. Its subject is a finding's id. */
#include "ibtop/base/text.h"
#include "ibtop/diagnose/ticket.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

static bool name_ticket(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct finding *finding = diagnosis_finding(scene->diagnosis, id);
    return finding_has_ticket(finding) &&
           text_format(text, size, "ticket for %s", finding->end.label);
}

static void draw_ticket(struct pen *pen, const struct ui *ui, const struct page *page)
{
    struct ticket ticket;
    ticket_write(&ticket, ui->scene->diagnosis,
                 diagnosis_finding(ui->scene->diagnosis, page->subject));
    for (size_t i = 0; i < ticket.count; i++) {
        put_field(pen, ROLE_FAINT, ticket.lines[i].label, MARGIN_WIDTH, ALIGN_LEFT);
        put_paragraph(pen, i ? ROLE_TEXT : ROLE_STRONG, ticket.lines[i].text);
    }
    end_line(pen);
    put_paragraph(pen, ROLE_FAINT, "Z holds it still for copying. ibtop does not run the command.");
}

static const struct page_kind ticket_page = {"Ticket", .name = name_ticket, .draw = draw_ticket};

/* The selected finding, or else that of the selected port. NULL unless it has a ticket. */
static const struct finding *cable_finding_here(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    const uint32_t port = page_spot(page, ui->scene).port;
    struct row row;
    if (port == NO_INDEX || !page_row(page, ui->scene, &row))
        return NULL;
    const struct finding *finding = page->kind->view == &findings_view
                                        ? diagnosis_finding(ui->scene->diagnosis, row.subject)
                                        : diagnosis_of_port(ui->scene->diagnosis, port);
    return finding_has_ticket(finding) ? finding : NULL;
}

bool has_ticket(struct ui *ui)
{
    return cable_finding_here(ui);
}

void go_to_ticket(struct ui *ui, int unused)
{
    (void)unused;
    ui_open(ui, (struct place){&ticket_page, cable_finding_here(ui)->id});
}
