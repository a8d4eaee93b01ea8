/*
 * ibsim hands a packet that it does not know to the program on that host, and OpenSM dies of it.
 * So ib-fabric preloads this, which sends vendor packets and such counters to LID 0. They then time
 * out, and no port counts an error.
 */
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <stdbool.h>
#include <string.h>

enum { PERFORMANCE = 0x04, VENDOR = 0x0a, MAD_BYTES = 256 };

static bool is_known(const uint8_t *mad)
{
    const unsigned id = mad[16] << 8 | mad[17];
    if (mad[1] == PERFORMANCE)
        return id == 0x01 || id == 0x12 || (id >= 0x15 && id <= 0x1d);
    return mad[1] != VENDOR;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    static __typeof__(umad_send) *_Atomic real;
    if (!real)
        real = dlsym(RTLD_NEXT, "umad_send");
    ib_user_mad_t *header = umad;
    if (is_known(header->data))
        return real(portid, agentid, umad, length, timeout_ms, retries);
    _Alignas(8) char copy[sizeof *header + MAD_BYTES] = {0};
    header = memcpy(copy, umad, sizeof *header + (length < MAD_BYTES ? length : MAD_BYTES));
    header->addr.lid = 0;
    return real(portid, agentid, copy, length, timeout_ms, retries);
}
