#include <errno.h>
#include <semaphore.h>
#include <syslog.h>

#include "ibtop/export/outbox.h"
#include "support/unit.h"

/* A receiver that takes a letter only when it is let. */
static sem_t arrived, permitted;
static char received[16];
static size_t received_count;

static int receive(void *context, const struct letter *letter)
{
    (void)context;
    sem_post(&arrived);
    sem_wait(&permitted);
    received[received_count++] = *letter->text;
    return *letter->text == '!' ? EIO : 0;
}

TEST(a_stalled_receiver_loses_the_least_urgent_letters_and_each_is_counted)
{
    sem_init(&arrived, 0, 0);
    sem_init(&permitted, 0, 0);
    struct outbox *outbox = outbox_open(receive, NULL, 4);
    outbox_post(outbox, "a", 1, LOG_INFO);
    sem_wait(&arrived);
    for (const char *text = "bcdef"; *text; text++)
        outbox_post(outbox, text, 1, LOG_INFO);
    outbox_post(outbox, "!", 1, LOG_ERR);
    outbox_post(outbox, "z", 1, LOG_ERR);
    assert_int_equal(outbox_losses(outbox).count, 3);

    for (size_t i = 0; i < sizeof received; i++)
        sem_post(&permitted);
    struct outbox_losses losses;
    outbox_flush(outbox, clock_monotonic() + 100 * SECOND);
    assert_true(outbox_close(outbox, &losses));
    assert_string_equal(received, "abcd!");
    assert_int_equal(losses.count, 4);
    assert_int_equal(losses.cause, ENOBUFS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_receiver_loses_the_least_urgent_letters_and_each_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
