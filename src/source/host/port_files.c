#include "port_files.h"

#include <errno.h>
#include <string.h>

#include "devices.h"
#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "ibtop/source/kernel_text.h"

enum { WORDS_PER_FLIT = 2, REST_GROWTH = 4 };

#define FIRST_REST (2 * SECOND)
#define LONGEST_REST (600 * SECOND)

static struct failed_file *find_failure(const struct port_files *files, const char *name)
{
    for (size_t i = 0; i < files->failed.count; i++)
        if (files->failed.items[i].key == hash_text(name))
            return &files->failed.items[i];
    return NULL;
}

static bool is_resting(const struct port_files *files, const char *name)
{
    const struct failed_file *failure = find_failure(files, name);
    return failure && clock_monotonic() < failure->next_try;
}

/* Returns `worked`. */
static bool note_outcome(struct port_files *files, const char *name, bool worked)
{
    struct failed_file *failure = find_failure(files, name);
    if (worked && failure) {
        *failure = files->failed.items[--files->failed.count];
    } else if (failure) {
        failure->rest = SMALLER(failure->rest * REST_GROWTH, LONGEST_REST);
        failure->next_try = clock_monotonic() + failure->rest;
    } else if (!worked) {
        VECTOR_PUSH(&files->failed, (struct failed_file){hash_text(name), FIRST_REST,
                                                         clock_monotonic() + FIRST_REST});
    }
    return worked;
}

bool port_file_read(struct port_files *files, const char *name, char text[PORT_LINE_SIZE])
{
    *text = '\0';
    return !is_resting(files, name) &&
           note_outcome(files, name, read_kernel_text(text, PORT_LINE_SIZE, files->folder, name));
}

unsigned long port_file_number(struct port_files *files, const char *name)
{
    char text[PORT_LINE_SIZE];
    port_file_read(files, name, text);
    return strtoul(text, NULL, 0);
}

/* Older kernels say "N/A (no PMA)" in place of an error, and ionic all ones. */
static struct count read_counter(struct port_files *files, const char *folder, const char *name)
{
    char path[PATH_MAX], text[PORT_LINE_SIZE];
    uint64_t value = 0;
    if (is_resting(files, text_format(path, sizeof path, "%s/%s", folder, name)))
        return (struct count){0};
    const bool parsed =
        read_kernel_text(text, sizeof text, files->folder, path) && parse_unsigned(text, &value);
    return note_outcome(files, path, parsed) && value != UINT64_MAX ? known_count(value)
                                                                    : (struct count){0};
}

/* hfi1 fills InfiniBand's files with 8-byte flits, and with 0 for what it does not count. */
static void translate_from_omni_path(struct named_counter *counter)
{
    static const char *const uncounted[] = {"port_xmit_wait", "symbol_error", "VL15_dropped"};
    if (strstr(counter->name, "_data"))
        counter->value.value *= WORDS_PER_FLIT;
    for (size_t i = 0; i < COUNT_OF(uncounted); i++)
        if (strcmp(counter->name, uncounted[i]) == 0)
            counter->value = (struct count){0};
}

static bool is_link_fault(const char *name)
{
    const enum symptom symptom = symptom_of(name);
    return symptom == SYMPTOM_ERRORS || symptom == SYMPTOM_WAIT;
}

/* Errors are set against the packets received. Traffic tells if a port that is down was in use. */
static bool can_show_fault(const struct local_port *port, const char *name, bool from_driver)
{
    if (port->state == LINK_DOWN && named_counter_is_traffic(name))
        return true;
    return !from_driver && (is_link_fault(name) || strcmp(name, sysfs_name_of(RCV_PACKETS)) == 0);
}

/*
 * What makes a rate is read next to the clock. The kernel keeps a driver's counters for 10 ms once
 * it has fetched them all, which mlx5 does only for its first: each other file would ask again.
 */
static bool goes_first(const char *name)
{
    return named_counter_is_traffic(name) || strcmp(name, "rx_write_requests") == 0;
}

/* The errors and the wait are fields of one PortCounters: a refusal of one is a refusal of all. */
static struct count read_port_counters_field(struct port_files *files, const char *name)
{
    static const char whole[] = "PortCounters";
    if (is_resting(files, whole))
        return (struct count){0};
    errno = 0;
    const struct count value = read_counter(files, "counters", name);
    if (value.known || errno == EINVAL)
        note_outcome(files, whole, value.known);
    return value;
}

static void read_folder(struct port_files *files, bool from_driver, bool only_for_faults,
                        struct local_port *port, struct host_sample *sample)
{
    const char *folder = from_driver ? "hw_counters" : "counters";
    char path[PATH_MAX];
    const struct listing listing =
        list_folder(text_format(path, sizeof path, "%s/%s", files->folder, folder));
    for (int step = 0; step < 2 * listing.count; step++) {
        const char *name = listing.entries[step % listing.count]->d_name;
        if (goes_first(name) != (step < listing.count))
            continue;
        if (strcmp(name, "lifespan") == 0)
            continue; /* a setting: how long the kernel keeps the others */
        if (only_for_faults && !can_show_fault(port, name, from_driver))
            continue;
        struct named_counter counter = {.from_driver = from_driver};
        text_clean(counter.name, sizeof counter.name, name, strlen(name));
        counter.value = !from_driver && is_link_fault(name) ? read_port_counters_field(files, name)
                                                            : read_counter(files, folder, name);
        if (port->psn_bits == HFI1_PSN_BITS && !from_driver)
            translate_from_omni_path(&counter);
        host_sample_add_counter(sample, &port->counters, &counter);
    }
    listing_free(listing);
}

void port_counters_read(struct port_files *files, bool only_for_faults, struct local_port *port,
                        struct host_sample *sample)
{
    port->at = clock_monotonic();
    read_folder(files, false, only_for_faults, port, sample);
    read_folder(files, true, only_for_faults, port, sample);
}
