/* A fabric that never holds still, and one whose owners choose awkward names. */
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "state.h"

enum { MOST_NEWCOMERS = 4 };

/* Any adapter but the origin. */
static uint32_t any_adapter(struct demo *demo)
{
    return 1 + random_below(&demo->random, demo->adapters - 1);
}

/* A leaf's port, but not the origin's. It may have no cable. */
static uint32_t any_cable(struct demo *demo)
{
    if (random_below(&demo->random, 2))
        return demo_wire(demo, demo_first_port(demo, any_adapter(demo)))->peer;
    uint32_t leaf = demo->adapters + random_below(&demo->random, demo->leaves);
    return demo_first_port(demo, leaf) + DEMO_UPLINKS + random_below(&demo->random, 2);
}

static nanoseconds a_while(struct demo *demo)
{
    return from_seconds(1 + 7 * random_unit(&demo->random));
}

static void for_a_while(struct demo *demo, demo_action *action, demo_action *undo, uint32_t subject)
{
    action(demo, subject);
    demo_cue(demo, (struct demo_cue){.at = a_while(demo), .action = undo, .subject = subject});
}

static void train_at_width(struct demo *demo, uint32_t port, uint8_t lanes)
{
    demo_unplug(demo, port);
    demo_train(demo, port, (struct link_rate){lanes, demo_wire(demo, port)->rate.speed});
    demo_plug(demo, port);
}

static void narrow(struct demo *demo, uint32_t port)
{
    train_at_width(demo, port, 2);
}

static void widen(struct demo *demo, uint32_t port)
{
    train_at_width(demo, port, 4);
}

static void pull_a_cable(struct demo *demo)
{
    for_a_while(demo, demo_unplug, demo_plug, any_cable(demo));
}

static void retrain_a_link(struct demo *demo)
{
    for_a_while(demo, narrow, widen, any_cable(demo));
}

static void silence_an_adapter(struct demo *demo)
{
    for_a_while(demo, demo_mute, demo_unmute, any_adapter(demo));
}

static void reboot_an_adapter(struct demo *demo)
{
    uint32_t adapter = any_adapter(demo);
    demo_restart(demo, adapter, a_while(demo));
}

static void reboot_a_spine(struct demo *demo)
{
    demo_restart(demo, demo->adapters + demo->leaves, a_while(demo));
}

static void clear_a_port(struct demo *demo)
{
    demo_wipe(demo, any_cable(demo));
}

static void swap_two_lids(struct demo *demo)
{
    uint16_t lid = demo_wire(demo, demo_first_port(demo, any_adapter(demo)))->lid;
    demo_move_lid(demo, any_adapter(demo), lid);
}

/* Only a few ever join, so that a long run has a fabric of steady size. */
static void join_or_leave(struct demo *demo)
{
    char name[DESCRIPTION_BYTES];
    text_format(name, sizeof name, "login-%u mlx5_0", demo->added_adapters + 1);
    if (demo->added_adapters == MOST_NEWCOMERS || demo_attach_adapter(demo, name) == NO_INDEX)
        for_a_while(demo, demo_remove_node, demo_restore_node, any_adapter(demo));
}

static void change_something(struct demo *demo, uint32_t unused)
{
    static void (*const changes[])(struct demo *) = {
        pull_a_cable,      pull_a_cable, retrain_a_link, silence_an_adapter, reboot_an_adapter,
        reboot_an_adapter, clear_a_port, swap_two_lids,  join_or_leave,      reboot_a_spine};
    (void)unused;
    changes[random_below(&demo->random, COUNT_OF(changes))](demo);
}

void plant_changes(struct demo *demo, double strength)
{
    nanoseconds period = from_seconds(2.3 - strength);
    demo_cue(demo, (struct demo_cue){.at = period, .period = period, .action = change_something});
}

void plant_hostile_names(struct demo *demo, double strength)
{
    static const char *const names[] = {
        "\033[2J\033]0;owned\007\033[31mred",
        "=cmd|' /C calc'!A0",
        "comma, \"quote\" and \\backslash",
        "line\nbreak\r\ttab",
        "sixty-four-bytes-with-no-terminator-0123456789-0123456789-abcdef",
        "twin mlx5_0",
        "twin mlx5_0",
        "",
        "bad \xff\xfe\xc3 utf-8 \xc2\x9b\x33\x31m",
        "計算ノード-七 mlx5_0",
        "%s%n%x $(reboot) `id`",
        "+1 trailing spaces   ",
        "@sum{label=\"x\"} 1",
        "-dash \xe2\x80\xaesdrawkcab\xe2\x80\xac",
        "MT4129 ConnectX7   Mellanox Technologies",
        "MT4129 ConnectX7   Mellanox Technologies",
    };
    (void)strength;
    for (uint32_t i = 0; i < COUNT_OF(names) && i + 1 < demo->adapters; i++)
        demo_describe(demo, demo->adapters - 1 - i, names[i], strlen(names[i]));
    static const char switch_name[] = "MF0;\033[5mleaf\",\n=1:MQM9700/U1";
    demo_describe(demo, demo->adapters, switch_name, sizeof switch_name);
    /* Errors carry the names into events and findings too. */
    for (uint32_t i = 0; i < 4 && i + 1 < demo->adapters; i++) {
        uint32_t port = demo_first_port(demo, demo->adapters - 1 - i);
        *demo_pace(demo, port, SYMBOL_ERRORS) = 20;
        VECTOR_PUSH(&demo->faults,
                    (struct demo_fault){"bad-cable", demo_port_at(demo->wiring, port)});
    }
}
