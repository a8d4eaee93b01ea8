#include "ibtop/base/breather.h"

static _Thread_local void (*current_breath)(void *context);
static _Thread_local void *current_context;

void breather_set(void (*breath)(void *context), void *context)
{
    current_breath = breath;
    current_context = context;
}

void breathe(void)
{
    if (current_breath)
        current_breath(current_context);
}
