/* Random traffic, saturation, outside clears and silence, against an account kept by hand. */
#include "ibtop/base/random.h"
#include "support/swept.h"

enum { SEEDS = 12, SWEEPS = 150, PORTS = 3 };

static const enum counter followed[] = {
    SYMBOL_ERRORS, LINK_INTEGRITY_ERRORS, XMIT_DISCARDS, XMIT_WAIT, XMIT_DATA, RCV_PACKETS};

struct account {
    struct demo_port port;
    uint8_t bits[COUNT_OF(followed)];
    struct entry {
        uint64_t held, last_read, added; /* `added` since the last reading */
    } entries[COUNT_OF(followed)];
    unsigned silent_for, answering_for;
    bool cleared; /* since the last reading */
};

static unsigned statuses_seen[STATUS_UNSUPPORTED];

static uint64_t limit_of(const struct account *account, size_t i)
{
    return UINT64_MAX >> (64 - account->bits[i]);
}

static void add_traffic(struct demo *demo, struct account *account, uint64_t *seed)
{
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        struct entry *entry = &account->entries[i];
        const uint64_t amount =
            random_below(seed, 3) ? random_next(seed) >> (67 - SMALLER(account->bits[i], 36)) : 0;
        demo_add(demo, account->port, followed[i], amount);
        entry->added += amount;
        entry->held += SMALLER(amount, limit_of(account, i) - entry->held);
    }
}

/*
 * No reader can tell a clear from a small rise once the counter has regained its old value, so
 * nothing is added between a clear and the next reading.
 */
static void disturb(struct demo *demo, struct account *account, uint64_t *seed)
{
    if (!account->cleared && random_below(seed, 20) == 0) {
        demo_clear(demo, account->port);
        for (size_t i = 0; i < COUNT_OF(followed); i++)
            account->entries[i].held = account->entries[i].added = 0;
        account->cleared = true;
    }
    if (!account->cleared)
        add_traffic(demo, account, seed);
    if (account->silent_for)
        account->silent_for--;
    else if (random_below(seed, 15) == 0)
        account->silent_for = 1 + random_below(seed, 4);
    account->answering_for = account->silent_for ? 0 : account->answering_for + 1;
    demo_silence(demo, account->port.guid, account->silent_for);
}

static void check_entry(const struct swept *swept, struct account *account, size_t i)
{
    struct entry *entry = &account->entries[i];
    const struct measure measure = swept_measure(swept, account->port, followed[i]);
    statuses_seen[measure.status]++;
    const enum status expected = entry->held < entry->last_read        ? STATUS_RESET
                                 : entry->held == limit_of(account, i) ? STATUS_FULL
                                                                       : STATUS_OK;
    assert_int_equal(measure.status, expected);
    assert_int_equal(measure.value.value, entry->held);
    assert_int_equal(measure.delta.known, expected == STATUS_OK);
    if (expected == STATUS_OK)
        assert_int_equal(measure.delta.value, entry->added);
    assert_true(measure.at_least.value <= entry->added);
    entry->last_read = entry->held;
    entry->added = 0;
}

static void check(const struct swept *swept, struct account *account)
{
    if (account->silent_for || swept_stats(swept, account->port)->status == STATUS_STALE) {
        assert_true(account->answering_for < 3);
        for (size_t i = 0; i < COUNT_OF(followed); i++) {
            const struct measure measure = swept_measure(swept, account->port, followed[i]);
            assert_int_equal(measure.status, STATUS_STALE);
            assert_false(measure.delta.known || measure.value.known);
        }
        statuses_seen[STATUS_STALE]++;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        check_entry(swept, account, i);
    account->cleared = false;
}

static void run_seed(struct swept *swept, uint64_t seed)
{
    struct account accounts[PORTS] = {
        {swept->adapter, {16, 4, 16, 32, 64, 64}},
        {swept->other_adapter, {16, 4, 16, 32, 32, 32}},
        {swept->leaf, {64, 64, 64, 64, 64, 64}},
    };
    swept_set_masks(swept, swept->other_adapter.guid, DEMO_HAS_WAIT, 0);
    swept_start(swept);
    for (unsigned sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t i = 0; i < PORTS; i++)
            disturb(swept->demo, &accounts[i], &seed);
        swept_advance(swept, 1);
        for (size_t i = 0; i < PORTS; i++)
            check(swept, &accounts[i]);
    }
}

TEST(every_ok_delta_is_the_truth_and_every_other_has_its_status)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        void *swept;
        swept_create(&swept);
        run_seed(swept, seed);
        swept_destroy(&swept);
    }
    assert_true(statuses_seen[STATUS_OK] > 1000 && statuses_seen[STATUS_FULL] > 100);
    assert_true(statuses_seen[STATUS_RESET] > 100 && statuses_seen[STATUS_STALE] > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ok_delta_is_the_truth_and_every_other_has_its_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
