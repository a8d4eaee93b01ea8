/*
 * Guards ibsim's ports with M_Keys at protection level 2: a subnet management packet with a wrong
 * key gets no answer, and adds a line with the port's GUID to the file `violations`.
 *
 * M_KEYS names a folder with OpenSM's `guid2mkey`, `guid2lid` and `neighbors`, and the local port's
 * GUID in `origin`. They are read for each packet, so keys can change at any time.
 */
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_file(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("M_KEYS"), name);
    FILE *file = fopen(path, mode);
    if (!file)
        abort();
    return file;
}

/* The number that follows the text, or that starts its line; 0 where no line has the text. */
static uint64_t number_by(const char *name, const char *text, int follows)
{
    FILE *file = open_file(name, "r");
    char line[128];
    uint64_t number = 0;
    while (!number && fgets(line, sizeof line, file)) {
        const char *place = strstr(line, text);
        if (place && (!follows || place == line))
            number = strtoull(follows ? place + strlen(text) : line, NULL, 16);
    }
    fclose(file);
    return number;
}

static uint64_t destination(ib_user_mad_t *umad)
{
    char text[64];
    if (mad_get_field(umad->data, 0, IB_MAD_MGMTCLASS_F) == IB_SMI_CLASS) {
        snprintf(text, sizeof text, " 0x%04x ", be16toh(umad->addr.lid));
        return number_by("guid2lid", text, 0);
    }
    uint8_t path[IB_SUBNET_PATH_HOPS_MAX];
    mad_get_array(umad->data, 0, IB_DRSMP_PATH_F, path);
    uint64_t guid = number_by("origin", "", 1);
    for (unsigned hop = 1; hop <= mad_get_field(umad->data, 0, IB_DRSMP_HOPCNT_F); hop++) {
        snprintf(text, sizeof text, "0x%016" PRIx64 ":%u ", guid, path[hop]);
        guid = number_by("neighbors", text, 1);
    }
    return guid;
}

static int is_admitted(ib_user_mad_t *umad)
{
    const unsigned class = mad_get_field(umad->data, 0, IB_MAD_MGMTCLASS_F);
    if (class != IB_SMI_CLASS && class != IB_SMI_DIRECT_CLASS)
        return 1;
    char text[32];
    const uint64_t guid = destination(umad);
    snprintf(text, sizeof text, "0x%016" PRIx64 " ", guid);
    const uint64_t key = number_by("guid2mkey", text, 1);
    if (!key || key == mad_get_field64(umad->data, 0, IB_MAD_MKEY_F))
        return 1;
    FILE *log = open_file("violations", "a");
    fprintf(log, "%s\n", text);
    fclose(log);
    return 0;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    __typeof__(umad_send) *real = dlsym(RTLD_NEXT, "umad_send");
    if (is_admitted(umad))
        return real(portid, agentid, umad, length, timeout_ms, retries);
    /* ibsim lets a packet for LID 0 time out. */
    _Alignas(8) char copy[sizeof(ib_user_mad_t) + IB_MAD_SIZE];
    ib_user_mad_t *lost = memcpy(copy, umad, sizeof copy);
    mad_set_field(lost->data, 0, IB_MAD_MGMTCLASS_F, IB_SMI_CLASS);
    lost->addr.lid = 0;
    return real(portid, agentid, lost, length, timeout_ms, retries);
}
