/* Chips that are too hot, and firmware that differs from that of like devices. */
#include "detection.h"
#include "ibtop/base/random.h"
#include "ibtop/model/quality.h"

static void judge_heat(struct detection *detection, uint32_t node, const struct device *device)
{
    if (!(device->celsius_limit > 0 && device->celsius >= device->celsius_limit))
        return;
    struct finding *finding = report(detection, &overheating_finding, node);
    place_at_node(detection, finding, node);
    finding->weight = device->celsius;
    SAY(finding->brief, "the chip is at %.0f C", device->celsius);
    SAY(finding->why, "%s, and its own limit is %.0f C", finding->brief, device->celsius_limit);
    if (device->fans)
        SAY_MORE(finding->why, "; the slowest of %u fans turns at %u rpm", device->fans,
                 device->slowest_fan);
    SAY(finding->advice, "%s",
        device->fans && !device->slowest_fan
            ? "Replace the fan that stands still."
            : "Check its fans, the airflow and the temperature of the air that comes in.");
}

/* Devices of one model and PSID, and the firmware that most of them have, if one does. */
struct like_devices {
    const struct device *usual;
    uint32_t lead, count, with_usual;
};

static bool has_same_firmware(const struct device *left, const struct device *right)
{
    return left->firmware[0] == right->firmware[0] && left->firmware[1] == right->firmware[1] &&
           left->firmware[2] == right->firmware[2];
}

/* Boyer and Moore's vote: if there is a majority, it is what stays ahead. */
static void vote(struct like_devices *like, const struct device *device)
{
    like->count++;
    if (!like->lead)
        like->usual = device;
    like->lead = has_same_firmware(like->usual, device) ? like->lead + 1 : like->lead - 1;
}

static void judge_firmware(struct detection *detection, uint32_t node,
                           const struct like_devices *like)
{
    const struct device *device = device_of(detection->model, node);
    if (2 * like->with_usual <= like->count || has_same_firmware(device, like->usual))
        return;
    char own[FIRMWARE_TEXT_SIZE], usual[FIRMWARE_TEXT_SIZE];
    struct finding *finding = report(detection, &firmware_finding, node);
    place_at_node(detection, finding, node);
    SAY(finding->brief, "firmware %s", firmware_text(own, device));
    SAY(finding->why, "%s, where %u of the %u devices with PSID %s have %s", finding->brief,
        like->with_usual, like->count, device->psid, firmware_text(usual, like->usual));
    SAY(finding->advice, "Bring it to the firmware of the others, unless the difference is meant.");
}

static void detect_device_faults(struct detection *detection)
{
    const uint32_t nodes =
        detection->model->tables[FACTS_DEVICE] ? (uint32_t)detection->topology->nodes.count : 0;
    VECTOR(struct like_devices) likes = {0};
    struct index_map by_model = {0};
    uint32_t *like_of = allocate(nodes, sizeof *like_of); /* from 1 */
    VECTOR_RESERVE(&likes, 1);
    for (uint32_t node = 0; node < nodes; node++) {
        const struct device *device = device_of(detection->model, node);
        const struct node *known = node_at(detection->topology, node);
        if (!device->firmware[0] || known->kind == NODE_AGGREGATION || is_gone(detection, node))
            continue;
        judge_heat(detection, node, device);
        const uint64_t key = scramble(hash_text(device->psid) + known->device_id);
        if (index_map_get(&by_model, key) == NO_INDEX) {
            index_map_put(&by_model, key, (uint32_t)likes.count);
            VECTOR_PUSH(&likes, (struct like_devices){0});
        }
        like_of[node] = index_map_get(&by_model, key) + 1;
        vote(&likes.items[like_of[node] - 1], device);
    }
    for (uint32_t node = 0; node < nodes; node++)
        if (like_of[node])
            likes.items[like_of[node] - 1].with_usual += has_same_firmware(
                likes.items[like_of[node] - 1].usual, device_of(detection->model, node));
    for (uint32_t node = 0; node < nodes; node++)
        if (like_of[node])
            judge_firmware(detection, node, &likes.items[like_of[node] - 1]);
    free(like_of);
    free(likes.items);
    index_map_free(&by_model);
}

const struct detector device_detector = {
    .detect = detect_device_faults,
    .runs = ON_FABRIC | ON_GUESS,
    .reports = FINDING_TYPES(&overheating_finding, &firmware_finding),
};
