/* Detectors judge links and chips. This makes one finding of a cable's planes, or a box's. */
#include "detection.h"
#include "ibtop/base/random.h"

/* The same on each plane; 0 for an end that has none. */
static uint64_t key_of_end(const struct topology *topology, const struct finding_end *end)
{
    if (end->node == NO_INDEX) /* only a plan has it, where planes share their label too */
        return end->guid ? hash_text(end->label) : 0;
    const bool on_chip = chip_plane(topology, end->node);
    if (end->port == NO_INDEX ? !on_chip : !port_plane(topology, end->port))
        return 0;
    const unsigned number =
        on_chip ? end->number : port_at(topology, cable_lead(topology, end->port))->number;
    return scramble(((uint64_t)box_of(topology, end->node) << 8 | number) + 1);
}

/* A fault of the cable is one, whichever end shows it. 0 for a finding that stays apart. */
static uint64_t key_of(const struct topology *topology, const struct finding *finding)
{
    const uint64_t end = finding->open ? key_of_end(topology, &finding->end) : 0;
    const uint64_t far = finding->type->blames_cable || finding->end.port == NO_INDEX
                             ? key_of_end(topology, &finding->peer)
                             : 0;
    return end ? scramble(end + far) + finding->type->rank * 4U + finding->silenced * 2U +
                     finding->watched
               : 0;
}

/* The worst gives the evidence, and the oldest the identity. */
static void fold(struct finding *whole, const struct finding *part)
{
    const struct finding before = *whole;
    if (part->severity != whole->severity ? part->severity > whole->severity
                                          : part->weight > whole->weight)
        *whole = *part;
    const bool is_older =
        part->since != before.since ? part->since < before.since : part->id < before.id;
    whole->id = is_older ? part->id : before.id;
    whole->since = SMALLER(before.since, part->since);
    whole->planes = before.planes | part->planes;
    whole->setbacks = before.setbacks + part->setbacks + 1;
}

static void name_planes(struct finding *finding)
{
    char text[PLANES_TEXT_SIZE];
    if (__builtin_popcount(finding->planes) == MOST_PLANES) {
        SAY_MORE(finding->why, "; on all %d planes", MOST_PLANES);
    } else if (finding->planes) {
        SAY_MORE(finding->why, "; on %s", planes_text(text, finding->planes));
        SAY_MORE(finding->brief, " (%s)", text);
    }
}

void fold_planes(struct diagnosis *diagnosis)
{
    const struct topology *topology = diagnosis->model->topology;
    if (!topology->planes.count)
        return;
    struct finding *all = diagnosis->all.items;
    struct index_map places = {0};
    uint32_t kept = 0;
    for (size_t i = 0; i < diagnosis->all.count; i++) {
        const uint64_t key = key_of(topology, &all[i]);
        const uint32_t place = key ? index_map_get(&places, key) : NO_INDEX;
        if (place != NO_INDEX) {
            fold(&all[place], &all[i]);
            continue;
        }
        if (key)
            index_map_put(&places, key, kept);
        all[kept++] = all[i];
    }
    diagnosis->all.count = kept;
    for (size_t i = 0; i < kept; i++)
        name_planes(&all[i]);
    index_map_free(&places);
}
