/* Preloaded, it fails every send after the first few, as when the driver is unloaded. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/umad.h>

enum { GOOD_SENDS = 20 };

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    static unsigned sends;
    __typeof__(umad_send) *next = dlsym(RTLD_NEXT, "umad_send");
    if (++sends <= GOOD_SENDS)
        return next(portid, agentid, umad, length, timeout_ms, retries);
    errno = ENODEV;
    return -EIO;
}
