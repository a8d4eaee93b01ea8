#include "support/tiny_scene.h"

#include <string.h>

#include "support/unit.h"

static void add_node(struct topology *topology, const char *name, uint64_t guid, uint8_t ports)
{
    struct node node = {.guid = guid, .port_count = ports};
    node.kind = strncmp(name, "leaf", 4) == 0 ? NODE_SWITCH : NODE_ADAPTER;
    snprintf(node.name, sizeof node.name, "%s", name);
    topology_add_node(topology, &node);
}

struct tiny_scene *tiny_scene_create(const char *gpu10_name)
{
    struct tiny_scene *tiny = allocate(1, sizeof *tiny);
    struct topology *topology = tiny->topology = topology_create();
    const struct link_rate rate = {4, SPEED_HDR};
    add_node(topology, "leaf10", 0xa10, 3);
    add_node(topology, "leaf9", 0xa09, 1);
    add_node(topology, gpu10_name ? gpu10_name : "gpu10", 0xb10, 1);
    add_node(topology, "gpu2", 0xb02, 1);
    topology_connect(topology, LEAF10_1, GPU10, rate);
    topology_connect(topology, LEAF10_2, GPU2, rate);
    topology_connect(topology, LEAF10_3, LEAF9_1, rate);
    for (size_t port = 0; port < TINY_PORTS; port++) {
        topology->ports.items[port].vl_count = 2;
        topology->ports.items[port].lid = (uint16_t)(topology->ports.items[port].node + 1);
    }
    topology_finish(topology);
    tiny->scene.model = tiny->model = model_create(false);
    return tiny;
}

/* As an adapter has it: errors and wait in PortCounters, and traffic in the extended attribute. */
static void read_attribute(const struct tiny_scene *tiny, struct sample *sample, uint32_t port,
                           enum attribute attribute)
{
    struct reading reading = {.at = sample->at, .port = port, .attribute = attribute};
    uint64_t values[MOST_FIELDS] = {0};
    for (unsigned field = 0; field < attributes[attribute].field_count; field++) {
        const enum counter counter = attributes[attribute].fields[field].counter;
        const bool is_traffic = counters[counter].group == GROUP_TRAFFIC;
        if (attribute >= CORE_ATTRIBUTES || is_traffic == (attribute == ATTRIBUTE_EXTENDED))
            reading.fields |= BIT(field);
        values[field] = tiny->held[port][counter];
    }
    sample_add_reading(sample, reading, values);
}

void tiny_scene_sweep(struct tiny_scene *tiny)
{
    struct sample *sample = sample_create(tiny->topology);
    sample->at = sample->wall = tiny->model->at + SECOND;
    for (uint32_t port = 0; port < TINY_PORTS; port++) {
        sample->facts[port].watched = true;
        sample->facts[port].unsupported = OPTIONAL_ATTRIBUTES & ~tiny->optional;
        for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
            if (!tiny->silent[port] && !(sample->facts[port].unsupported & BIT(attribute)))
                read_attribute(tiny, sample, port, attribute);
    }
    model_advance(&tiny->model, sample);
    tiny->scene.model = tiny->model;
    sample_free(sample);
}

void tiny_scene_pull(struct tiny_scene *tiny, enum tiny_port port)
{
    struct topology *next = topology_copy(tiny->topology);
    const uint32_t peer = next->ports.items[port].peer;
    next->ports.items[port].state = next->ports.items[peer].state = LINK_DOWN;
    tiny->silent[peer] = true;
    topology_finish(next);
    topology_release(tiny->topology);
    tiny->topology = next;
}

static void strip_header_and_times(char *text)
{
    char *end = text;
    for (const char *line = strchr(text, '\n') + 1; *line;) {
        line += strcspn(line, ",") + 1;
        const size_t length = strcspn(line, "\n") + 1;
        end = (char *)memmove(end, line, length) + length;
        line += length;
    }
    *end = '\0';
}

const char *tiny_scene_export(struct tiny_scene *tiny, enum export_format format, const char *view,
                              const char *columns, struct query query)
{
    struct error error;
    size_t size;
    row_list rows = {0};
    free(tiny->text);
    struct exporter exporter = {open_memstream(&tiny->text, &size), format};
    assert_true(columns_add_named(&exporter.columns, view_named(view, &error), columns, &error));
    query.exported = &exporter.columns;
    table_select(view_named(view, &error), &tiny->scene, &query, &rows);
    export_rows(&exporter, &tiny->scene, &rows);
    fclose(exporter.out);
    free(exporter.columns.items);
    free(rows.items);
    if (format == FORMAT_CSV)
        strip_header_and_times(tiny->text);
    return tiny->text;
}

void tiny_scene_free(struct tiny_scene *tiny)
{
    model_release(tiny->model);
    topology_release(tiny->topology);
    free(tiny->text);
    free(tiny);
}
