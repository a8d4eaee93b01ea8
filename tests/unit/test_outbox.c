#include <errno.h>
#include <semaphore.h>

#include "ibtop/export/outbox.h"
#include "support/unit.h"

/* A receiver that takes a message only when the test lets it. */
static sem_t arrived, permitted;
static char received[16];
static size_t received_count;

static int receive(void *context, const struct message *message)
{
    (void)context;
    sem_post(&arrived);
    sem_wait(&permitted);
    received[received_count++] = *message->text;
    return *message->text == '!' ? EIO : 0;
}

static void post(struct outbox *outbox, const char *messages, enum precedence precedence)
{
    for (; *messages; messages++)
        outbox_post(outbox, (struct message){messages, 1, .precedence = precedence});
}

static struct outbox_losses stall_and_flood(nanoseconds lag)
{
    sem_init(&arrived, 0, 0);
    sem_init(&permitted, 0, 0);
    received_count = 0;
    struct outbox *outbox = outbox_open(receive, NULL, 8, lag);
    post(outbox, "a", PRECEDENCE_LOW);
    sem_wait(&arrived);
    post(outbox, "bcdef", PRECEDENCE_LOW);
    post(outbox, "mno", PRECEDENCE_MIDDLE);
    post(outbox, "!yz", PRECEDENCE_HIGH);
    assert_int_equal(outbox_losses(outbox).count, 3);
    assert_int_equal(outbox_urgent(outbox), 2);

    for (size_t i = 0; i < sizeof received; i++)
        sem_post(&permitted);
    struct outbox_losses losses;
    outbox_flush(outbox, clock_monotonic() + 100 * SECOND);
    assert_true(outbox_close(outbox, &losses));
    return losses;
}

TEST(a_stalled_receiver_loses_the_least_urgent_letters_and_each_is_counted)
{
    const struct outbox_losses losses = stall_and_flood(1000 * SECOND);
    assert_string_equal(received, "abcdemn!y");
    assert_int_equal(losses.count, 4);
    assert_int_equal(losses.cause, ENOBUFS);
}

TEST(one_that_lags_gets_the_urgent_first)
{
    stall_and_flood(0);
    assert_string_equal(received, "a!ymnbcde");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_receiver_loses_the_least_urgent_letters_and_each_is_counted),
        cmocka_unit_test(one_that_lags_gets_the_urgent_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
