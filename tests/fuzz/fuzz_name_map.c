/* The node name map, and the labels that are made of its names. */
#include <string.h>

#include "harness.h"
#include "ibtop/source/name_map.h"

static void check_labels(const struct topology *topology)
{
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        fuzz_require_printable(node_at(topology, node)->name);
        fuzz_require_printable(node_at(topology, node)->label);
        for (uint32_t other = 0; other < node; other++)
            fuzz_require(strcmp(node_at(topology, node)->label, node_at(topology, other)->label) !=
                         0);
    }
}

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    struct name_map *map = name_map_load(fuzz_file(input), &error);
    if (!map) {
        fuzz_require_printable(error.text);
        return;
    }
    struct sample *sample = small_sample(1);
    struct topology *topology = topology_copy(sample->topology);
    name_map_apply(map, topology);
    topology_finish(topology);
    check_labels(topology);
    topology_release(topology);
    sample_free(sample);
    name_map_free(map);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed(
        "# names\n0xa1 \"MF0;leaf12:MQM8700/U1\"\n0x00b1\t\"n\xc5\x93ud HCA-1\" # rack 4\r\n");
    fuzz_text_seed("0xa1 \"twin\"\n0xb1 \"twin\"\n0xb2 \"twin\"\n0xb1 \"later\"");
}
