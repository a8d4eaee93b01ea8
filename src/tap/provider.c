/* Tells a provider's functions from whatever else a field may hold. */
#include <dlfcn.h>
#include <string.h>

#include "objects.h"

/* The base of the library that holds the function which `field` points to, or NULL. */
static const void *home_of(const void *field)
{
    void *function;
    Dl_info object;
    memcpy(&function, field, sizeof function);
    return dladdr(function, &object) ? object.dli_fbase : NULL;
}

bool is_providers_call(const struct device *device, const void *field)
{
    const void *home = home_of(field);
    return home && home == home_of(&device->real.poll_cq);
}
