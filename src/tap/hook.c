/*
 * The way in. Every provider hands its table of calls to verbs_set_ops, however the program came by
 * libibverbs. That table is private and its layout changes, so the tap learns it by experiment: it
 * gives the real function a table of markers, and sees where they land in the public structures.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"
#include "segment.h"

/* Each is several times what libibverbs has. */
enum { TABLE_WORDS = 512, CONTEXT_WORDS = 512, PRIVATE_WORDS = 2048 };

typedef void set_ops_call(void *context, const void *table);

/* A hook's place in the table is `distance` after that of a call with a public field. */
struct hook {
    size_t call;     /* in struct provider_calls */
    size_t field;    /* in struct verbs_context */
    size_t distance; /* if not 0, the table must go on with `next_field` */
    size_t next_field;
};

#define CALL(name) offsetof(struct provider_calls, name)
#define FIELD(name) offsetof(struct verbs_context, name)

static const struct hook hooks[] = {
    {CALL(post_send), FIELD(context.ops.post_send)},
    {CALL(post_recv), FIELD(context.ops.post_recv)},
    {CALL(post_srq_recv), FIELD(context.ops.post_srq_recv)},
    {CALL(poll_cq), FIELD(context.ops.poll_cq)},
    {CALL(create_cq), FIELD(context.ops._compat_create_cq)},
    {CALL(create_cq_ex), FIELD(context.ops._compat_create_cq), 1, FIELD(ibv_create_flow)},
    {CALL(destroy_cq), FIELD(context.ops._compat_destroy_cq)},
    {CALL(create_srq), FIELD(context.ops._compat_create_srq)},
    {CALL(create_srq_ex), FIELD(create_srq_ex)},
    {CALL(destroy_srq), FIELD(context.ops._compat_destroy_srq)},
    {CALL(create_qp), FIELD(context.ops._compat_create_qp)},
    {CALL(create_qp_ex), FIELD(create_qp_ex)},
    {CALL(modify_qp), FIELD(context.ops._compat_modify_qp)},
    {CALL(destroy_qp), FIELD(context.ops._compat_destroy_qp)},
    {CALL(reg_mr), FIELD(context.ops._compat_reg_mr)},
    {CALL(reg_dmabuf_mr), FIELD(reg_dm_mr), 1, FIELD(context.ops._compat_reg_mr)},
    {CALL(dereg_mr), FIELD(context.ops._compat_dereg_mr)},
};

enum { HOOKS = sizeof hooks / sizeof hooks[0], NO_PLACE = TABLE_WORDS };

/* Too large for the stack of a thread that the tap did not make. The registry's lock guards it. */
static struct {
    uintptr_t table[TABLE_WORDS];
    uintptr_t context[CONTEXT_WORDS + sizeof(struct verbs_context) / sizeof(uintptr_t)];
    uintptr_t private[PRIVATE_WORDS];
} scratch;

__attribute__((visibility("default"))) set_ops_call verbs_set_ops;

/* struct verbs_context grows at its front. This is how far into it the tap's own view starts. */
static bool find_view(const char *start, ptrdiff_t *shift)
{
    const size_t tail = sizeof(struct verbs_context) - FIELD(sz);
    const size_t least = FIELD(sz) - FIELD(reg_dm_mr);
    for (size_t at = least; at < CONTEXT_WORDS * sizeof(size_t); at += sizeof(size_t)) {
        const size_t *size = (const void *)(start + at);
        const struct ibv_context *context = (const void *)(size + 1);
        if (*size == at + tail && (uintptr_t)context->abi_compat == UINTPTR_MAX) {
            *shift = (ptrdiff_t)at - (ptrdiff_t)FIELD(sz);
            return true;
        }
    }
    return false;
}

static uintptr_t *scratch_field(ptrdiff_t shift, size_t field)
{
    return (void *)((char *)scratch.context + (shift + (ptrdiff_t)field));
}

static size_t landed_from(ptrdiff_t shift, size_t field)
{
    const uintptr_t marker = *scratch_field(shift, field);
    return marker && marker < TABLE_WORDS ? marker - 1 : NO_PLACE;
}

static bool learn_places(set_ops_call *set_ops, ptrdiff_t shift, size_t places[HOOKS])
{
    memset(&scratch, 0, sizeof scratch);
    for (size_t i = 0; i < TABLE_WORDS; i++)
        scratch.table[i] = i + 1;
    *scratch_field(shift, FIELD(priv)) = (uintptr_t)scratch.private;
    set_ops(scratch.context, scratch.table);
    for (size_t i = 0; i < HOOKS; i++) {
        places[i] = landed_from(shift, hooks[i].field);
        if (places[i] == NO_PLACE)
            return false;
        places[i] += hooks[i].distance;
        if (hooks[i].distance && landed_from(shift, hooks[i].next_field) != places[i] + 1)
            places[i] = NO_PLACE;
    }
    return true;
}

/* It outlives its context, and serves the next one at the same address. */
static struct device *device_for(const struct ibv_context *context)
{
    const uint64_t key = object_key(KEY_CONTEXT, context);
    struct device *device = registry_find(key);
    if (device)
        return device;
    device = calloc(1, sizeof *device);
    if (device && registry_put(key, device))
        return device;
    free(device);
    return NULL;
}

static bool find_call(void *library, const char *name, void *call)
{
    void *symbol = dlsym(library, name);
    memcpy(call, &symbol, sizeof symbol);
    return symbol;
}

/* A null entry in a table means "keep", so this wraps just what the provider has now set. */
static void install(set_ops_call *set_ops, void *start, const uintptr_t *table,
                    const size_t places[HOOKS], struct device *device)
{
    memset(scratch.table, 0, sizeof scratch.table);
    for (size_t i = 0; i < HOOKS; i++) {
        if (places[i] == NO_PLACE || !table[places[i]])
            continue;
        memcpy((char *)&device->real + hooks[i].call, &table[places[i]], sizeof *table);
        memcpy(&scratch.table[places[i]], (const char *)&wrappers + hooks[i].call, sizeof *table);
    }
    set_ops(start, scratch.table);
}

static bool sets_call(const uintptr_t *table, const size_t places[HOOKS], size_t call)
{
    for (size_t i = 0; i < HOOKS; i++)
        if (hooks[i].call == call)
            return table[places[i]];
    return false;
}

static void wrap(void *library, set_ops_call *set_ops, void *start, const void *table)
{
    ptrdiff_t shift;
    size_t places[HOOKS];
    struct device found = {0};
    find_call(library, "ibv_qp_to_qp_ex", &found.to_extended);
    const bool can_query = find_call(library, "ibv_query_qp", &found.query_qp);
    registry_lock();
    if (can_query && find_view(start, &shift) && learn_places(set_ops, shift, places)) {
        struct device *device =
            device_for((const void *)((char *)start + (shift + (ptrdiff_t)FIELD(context))));
        if (device) {
            /* It reads past the end of a queue pair of hfi1, or of any provider like it. */
            if (sets_call(table, places, CALL(create_qp)))
                device->to_extended =
                    sets_call(table, places, CALL(create_qp_ex)) ? found.to_extended : NULL;
            device->query_qp = found.query_qp;
            install(set_ops, start, table, places, device);
        } else {
            step_aside("cannot follow a device", "out of room");
        }
    } else {
        step_aside("unknown libibverbs", "its table of calls is not laid out as expected");
    }
    registry_unlock();
}

/* The caller's own dependencies hold the right one, even if it was opened privately or renamed. */
static void *library_for(const void *caller, set_ops_call **set_ops)
{
    Dl_info object;
    const char *names[] = {dladdr(caller, &object) ? object.dli_fname : "", "libibverbs.so.1"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        void *library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library && find_call(library, "verbs_set_ops", set_ops) && *set_ops != verbs_set_ops)
            return library;
        if (library)
            dlclose(library);
    }
    find_call(RTLD_NEXT, "verbs_set_ops", set_ops);
    return RTLD_NEXT;
}

void verbs_set_ops(void *context, const void *table)
{
    const int program_errno = errno;
    set_ops_call *set_ops;
    void *library = library_for(__builtin_return_address(0), &set_ops);
    if (set_ops) {
        set_ops(context, table);
        wrap(library, set_ops, context, table);
    } else {
        step_aside("unknown libibverbs", "it has no verbs_set_ops");
    }
    if (library != RTLD_NEXT)
        dlclose(library);
    dlerror();
    errno = program_errno;
}
