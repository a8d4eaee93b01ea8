/* A frame holds the facts that have changed since the frame before, and a key frame all. */
#include <string.h>

#include "ibtop/model/managers.h"
#include "ibtop/model/quality.h"
#include "tables.h"

static void archive_quality(void *items, struct archive *archive)
{
    struct port_quality *rows = items;
    ARCHIVE_TIME(archive, "at", rows, at);
    ARCHIVE_NUMBER(archive, "state", rows, state);
    ARCHIVE_NUMBER(archive, "seconds", rows, seconds);
    ARCHIVE_NUMBER(archive, "bits", rows, bits);
    ARCHIVE_FLAG(archive, "since_clear", rows, since_clear);
    ARCHIVE_NUMBER(archive, "counted", rows, counted);
    ARCHIVE_ARRAY(archive, "errors", rows, errors);
    ARCHIVE_UP_TO(archive, "lanes", rows, lanes, QUALITY_LANES);
    ARCHIVE_ARRAY(archive, "lane_errors", rows, lane_errors);
    ARCHIVE_UP_TO(archive, "correctable", rows, correctable, FEC_BINS - 1);
    ARCHIVE_ARRAY(archive, "blocks", rows, blocks);
    ARCHIVE_NUMBER(archive, "best_raw_ber", rows, best_raw_ber);
    ARCHIVE_NUMBER(archive, "retransmission", rows, retransmission);
    ARCHIVE_NUMBER(archive, "down_reason", rows, down_reason);
    ARCHIVE_TEXT(archive, "vendor", rows, module.vendor);
    ARCHIVE_TEXT(archive, "part", rows, module.part);
    ARCHIVE_TEXT(archive, "serial", rows, module.serial);
    ARCHIVE_NUMBER(archive, "type", rows, module.type);
    ARCHIVE_NUMBER(archive, "metres", rows, module.metres);
    ARCHIVE_NUMBER(archive, "celsius", rows, module.celsius);
    ARCHIVE_NUMBER(archive, "volts", rows, module.volts);
    ARCHIVE_ARRAY(archive, "rx", rows, module.rx);
    ARCHIVE_ARRAY(archive, "tx", rows, module.tx);
    ARCHIVE_ARRAY(archive, "high", rows, module.high);
    ARCHIVE_ARRAY(archive, "low", rows, module.low);
}

static void archive_device(void *items, struct archive *archive)
{
    struct device *rows = items;
    ARCHIVE_TIME(archive, "at", rows, at);
    ARCHIVE_ARRAY(archive, "firmware", rows, firmware);
    ARCHIVE_TEXT(archive, "psid", rows, psid);
    ARCHIVE_NUMBER(archive, "fans", rows, fans);
    ARCHIVE_NUMBER(archive, "slowest_fan", rows, slowest_fan);
    ARCHIVE_NUMBER(archive, "celsius", rows, celsius);
    ARCHIVE_NUMBER(archive, "celsius_limit", rows, celsius_limit);
}

static void archive_manager(void *items, struct archive *archive)
{
    struct manager *rows = items;
    ARCHIVE_TIME(archive, "since", rows, since);
    ARCHIVE_TIME(archive, "took_over_at", rows, took_over_at);
    ARCHIVE_NUMBER(archive, "port", rows, port);
    ARCHIVE_NUMBER(archive, "lid", rows, lid);
    ARCHIVE_UP_TO(archive, "state", rows, state, SM_MASTER);
    ARCHIVE_UP_TO(archive, "contact", rows, contact, SM_UNREACHABLE);
    ARCHIVE_NUMBER(archive, "priority", rows, priority);
    ARCHIVE_FLAG(archive, "has_stood_by", rows, has_stood_by);
}

static void archive_twin(void *items, struct archive *archive)
{
    struct twin *rows = items;
    ARCHIVE_NUMBER(archive, "guid", rows, guid);
    ARCHIVE_UP_TO(archive, "number", rows, number, UINT8_MAX);
}

static const struct recorded_kind {
    const char *table; /* no other table's name may begin with it */
    size_t size;
    bool by_node;
    void (*archive)(void *rows, struct archive *archive);
    size_t most_rows; /* if they are numbered, and not by port or node */
} kinds[FACT_KINDS] = {
    [FACTS_MANAGER] = {"manager", sizeof(struct manager), false, archive_manager, MOST_MANAGERS},
    [FACTS_TWIN] = {"twin", sizeof(struct twin), false, archive_twin},
    [FACTS_QUALITY] = {"quality", sizeof(struct port_quality), false, archive_quality},
    [FACTS_DEVICE] = {"chassis", sizeof(struct device), true, archive_device},
};

uint32_t fact_kinds_in(const char *column)
{
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        if (strncmp(column, kinds[kind].table, strlen(kinds[kind].table)) == 0)
            return BIT(kind);
    return 0;
}

static void archive_subjects(const struct recorded_kind *kind, index_list *subjects,
                             const struct topology *topology, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, kind->table, subjects, MOST_RECORDED_PORTS);
    const size_t places = kind->by_node ? topology->nodes.count : topology->ports.count;
    archive_member(archive,
                   kind->most_rows ? "row"
                   : kind->by_node ? "node"
                                   : "port",
                   (struct member){MEMBER_INDEX, subjects->items, sizeof(uint32_t),
                                   .size = sizeof(uint32_t),
                                   .limit = kind->most_rows ? kind->most_rows : places});
}

void fact_table_save(enum fact_kind kind, const struct sample *sample,
                     const struct fact_table *before, struct archive *archive)
{
    const size_t size = kinds[kind].size;
    index_list subjects = {0};
    FOR_EACH_CHANGED_FACT (index, sample->tables[kind], before)
        VECTOR_PUSH(&subjects, index);
    if (!subjects.count)
        return;
    char *rows = allocate(subjects.count, size);
    for (size_t i = 0; i < subjects.count; i++)
        memcpy(rows + i * size, fact_at(sample->tables[kind], subjects.items[i]), size);
    archive_subjects(&kinds[kind], &subjects, sample->topology, archive);
    kinds[kind].archive(rows, archive);
    free(rows);
    free(subjects.items);
}

void fact_table_load(enum fact_kind kind, const struct fact_table **table,
                     const struct topology *topology, struct archive *archive)
{
    const size_t size = kinds[kind].size;
    index_list subjects = {0};
    VECTOR_RESERVE(&subjects, 1);
    archive_subjects(&kinds[kind], &subjects, topology, archive);
    char *rows = allocate(subjects.count, size);
    kinds[kind].archive(rows, archive);
    for (size_t i = 0; i < subjects.count; i++)
        if (archive_require(archive, subjects.items[i] != NO_INDEX))
            fact_put(table, subjects.items[i], rows + i * size, size);
    free(rows);
    free(subjects.items);
}
