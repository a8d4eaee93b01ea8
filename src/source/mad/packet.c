/*
 * What all classes have in common. libibmad looks up a field's place at every call, which would be
 * a fifth of a sweep's own work, so the header is read and written directly.
 */
#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad_types.h>
#include <string.h>

#include "ibtop/source/mad.h"

enum { STATUS_CODE_MASK = 0x1c, RETURNING = 0x8000 };

static struct umad_hdr header_of(const uint8_t mad[MAD_BYTES])
{
    struct umad_hdr header;
    memcpy(&header, mad, sizeof header);
    return header;
}

static void put_route(uint8_t mad[MAD_BYTES], const struct directed_route *route)
{
    uint8_t path[IB_SUBNET_PATH_HOPS_MAX] = {0};
    memcpy(path + 1, route->exits, route->hops);
    mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, IB_SMI_DIRECT_CLASS);
    mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, route->hops);
    mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PERMISSIVE_LID);
    mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PERMISSIVE_LID);
    mad_set_array(mad, 0, IB_DRSMP_PATH_F, path);
}

void mad_build(const struct mad_request *request, uint64_t key, uint8_t mad[MAD_BYTES])
{
    const struct mad_attribute *attribute = request->attribute;
    const struct umad_hdr header = {
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = attribute->mad_class,
        .class_version = 1,
        .method = request->clears && attribute->counters ? IB_MAD_METHOD_SET : IB_MAD_METHOD_GET,
        .attr_id = htobe16(attribute->id),
        .attr_mod = htobe32(request->modifier),
    };
    key = htobe64(key);
    memset(mad, 0, MAD_BYTES);
    memcpy(mad, &header, sizeof header);
    memcpy(mad + sizeof header, &key, sizeof key);
    if (request->route)
        put_route(mad, request->route);
    if (attribute->fill)
        attribute->fill(request, mad);
}

/* The kernel keeps the upper half of a transaction ID for itself. */
void mad_set_id(uint8_t mad[MAD_BYTES], uint32_t id)
{
    const uint64_t word = htobe64(id);
    memcpy(mad + offsetof(struct umad_hdr, tid), &word, sizeof word);
}

uint32_t mad_id(const uint8_t mad[MAD_BYTES])
{
    return (uint32_t)be64toh(header_of(mad).tid);
}

enum mad_outcome mad_outcome_of(const uint8_t mad[MAD_BYTES], const struct mad_attribute *attribute)
{
    const struct umad_hdr header = header_of(mad);
    const uint32_t direction = header.mgmt_class == IB_SMI_DIRECT_CLASS ? RETURNING : 0;
    const uint32_t status = be16toh(header.status) & ~direction;
    const uint32_t code = status & STATUS_CODE_MASK;
    if (status & IB_MAD_STS_BUSY)
        return MAD_BUSY;
    if (status & IB_MAD_STS_REDIRECT && attribute->mad_class != MAD_CLASS_SUBNET)
        return MAD_REDIRECTED;
    if (code == IB_MAD_STS_METHOD_NOT_SUPPORTED || code == IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED)
        return MAD_UNSUPPORTED;
    return status || be16toh(header.attr_id) != attribute->id ? MAD_REFUSED : MAD_GOOD;
}

struct mad_address mad_redirection(uint8_t mad[MAD_BYTES])
{
    uint8_t *data = mad_data(mad);
    return (struct mad_address){
        .lid = (uint16_t)mad_get_field(data, 0, IB_CPI_REDIRECT_LID_F),
        .pkey = (uint16_t)mad_get_field(data, 0, IB_CPI_REDIRECT_PKEY_F),
        .queue_pair = mad_get_field(data, 0, IB_CPI_REDIRECT_QP_F),
        .qkey = mad_get_field(data, 0, IB_CPI_REDIRECT_QKEY_F),
        .service_level = (uint8_t)mad_get_field(data, 0, IB_CPI_REDIRECT_SL_F),
    };
}
