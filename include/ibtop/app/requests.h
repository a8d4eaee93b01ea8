/* Does to the session what a key of the live view asks for. */
#pragma once

#include "ibtop/app/session.h"
#include "ibtop/ui/ui.h"

/* It tells the user the result, and gives the screen the scene as it is afterwards. */
void request_serve(struct session *session, struct ui *ui, const struct ui_request *request);
