/*
 * Queue pairs and counter sets against a double of the kernel, which takes the place of libmnl's
 * socket. It asks of each request what drivers/infiniband/core/nldev.c does, and answers alike.
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/source/counter_sets.h"
#include "ibtop/source/queue_pairs.h"
#include "support/unit.h"

#define ATTR(name) RDMA_NLDEV_ATTR_##name

enum { DEVICE_INDEX = 3, PORT = 1, FIRST_QPN = 200, PAIRS = 3, NEW_SET = 11, OLD_SET = 5 };

static struct {
    uint32_t sets[PAIRS]; /* of each queue pair; 0 for none */
    int bind_error, dump_error;
    bool only_portless_fails; /* with dump_error */
    bool has_huge_set, is_irdma;
    bool has_connection; /* of the second queue pair */
    bool repeats;        /* its answer, without end */
    unsigned changes;
    _Alignas(struct nlmsghdr) char answer[4096];
    size_t length;
} kernel;

static const struct nlattr *asked[RDMA_NLDEV_ATTR_MAX];

static int note_attribute(const struct nlattr *attribute, void *context)
{
    (void)context;
    const bool is_text = mnl_attr_get_type(attribute) == ATTR(CHARDEV_TYPE);
    assert_int_equal(mnl_attr_validate(attribute, is_text ? MNL_TYPE_NUL_STRING : MNL_TYPE_U32), 0);
    asked[mnl_attr_get_type(attribute)] = attribute;
    return MNL_CB_OK;
}

static uint32_t required(enum rdma_nldev_attr type)
{
    assert_non_null(asked[type]);
    return mnl_attr_get_u32(asked[type]);
}

static int dump_error(void)
{
    return kernel.only_portless_fails && asked[ATTR(PORT_INDEX)] ? 0 : kernel.dump_error;
}

static void put_pairs(struct nlmsghdr *answer)
{
    struct nlattr *table = mnl_attr_nest_start(answer, ATTR(RES_QP));
    for (uint32_t i = 0; i < (dump_error() ? 1 : PAIRS); i++) {
        struct nlattr *entry = mnl_attr_nest_start(answer, ATTR(RES_QP_ENTRY));
        mnl_attr_put_u32(answer, ATTR(PORT_INDEX), PORT);
        mnl_attr_put_u32(answer, ATTR(RES_LQPN), FIRST_QPN + i);
        mnl_attr_put_strz(answer, ATTR(RES_KERN_NAME), i ? "rdma_cm" : "nvme\033[2J");
        mnl_attr_put_u32(answer, ATTR(RES_SQ_PSN), 77);
        mnl_attr_put_u8(answer, ATTR(RES_TYPE), 2);
        mnl_attr_put_u8(answer, ATTR(RES_STATE), 3);
        mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_MAX + 40, 0); /* of a later kernel */
        mnl_attr_nest_end(answer, entry);
    }
    mnl_attr_nest_end(answer, table);
}

static void put_connection(struct nlmsghdr *answer)
{
    struct nlattr *table = mnl_attr_nest_start(answer, ATTR(RES_CM_ID));
    struct nlattr *entry = mnl_attr_nest_start(answer, ATTR(RES_CM_ID_ENTRY));
    mnl_attr_put_u32(answer, ATTR(RES_LQPN), FIRST_QPN + 1);
    mnl_attr_put_strz(answer, ATTR(RES_KERN_NAME), "ko2iblnd");
    mnl_attr_nest_end(answer, entry);
    mnl_attr_nest_end(answer, table);
}

static void put_set(struct nlmsghdr *answer, uint32_t set)
{
    struct nlattr *entry = mnl_attr_nest_start(answer, ATTR(STAT_COUNTER_ENTRY));
    mnl_attr_put_u32(answer, ATTR(PORT_INDEX), PORT);
    mnl_attr_put_u32(answer, ATTR(STAT_COUNTER_ID), set);
    struct nlattr *table = mnl_attr_nest_start(answer, ATTR(RES_QP));
    for (uint32_t i = 0; i < PAIRS; i++) {
        if (kernel.sets[i] == set) {
            struct nlattr *member = mnl_attr_nest_start(answer, ATTR(RES_QP_ENTRY));
            mnl_attr_put_u32(answer, ATTR(RES_LQPN), FIRST_QPN + i);
            mnl_attr_nest_end(answer, member);
        }
    }
    mnl_attr_nest_end(answer, table);
    table = mnl_attr_nest_start(answer, ATTR(STAT_HWCOUNTERS));
    struct nlattr *counter = mnl_attr_nest_start(answer, ATTR(STAT_HWCOUNTER_ENTRY));
    mnl_attr_put_strz(answer, ATTR(STAT_HWCOUNTER_ENTRY_NAME), "out_of_sequence");
    mnl_attr_put_u64(answer, ATTR(STAT_HWCOUNTER_ENTRY_VALUE), (uint64_t)set << 32);
    mnl_attr_nest_end(answer, counter);
    mnl_attr_nest_end(answer, table);
    mnl_attr_nest_end(answer, entry);
}

static void put_sets(struct nlmsghdr *answer)
{
    assert_int_equal(required(ATTR(STAT_RES)), ATTR(RES_QP));
    struct nlattr *table = mnl_attr_nest_start(answer, ATTR(STAT_COUNTER));
    kernel.repeats = kernel.has_huge_set;
    if (!kernel.has_huge_set) {
        put_set(answer, OLD_SET);
        put_set(answer, NEW_SET);
    }
    mnl_attr_nest_end(answer, table);
}

static int change_binding(struct nlmsghdr *answer, bool binds)
{
    assert_int_equal(required(ATTR(PORT_INDEX)), PORT);
    assert_int_equal(required(ATTR(STAT_RES)), ATTR(RES_QP));
    assert_int_equal(required(ATTR(STAT_MODE)), RDMA_COUNTER_MODE_MANUAL);
    uint32_t *set = &kernel.sets[required(ATTR(RES_LQPN)) - FIRST_QPN];
    if (binds)
        assert_null(asked[ATTR(STAT_COUNTER_ID)]);
    else
        assert_int_equal(required(ATTR(STAT_COUNTER_ID)), *set);
    kernel.changes++;
    if (kernel.bind_error)
        return kernel.bind_error;
    mnl_attr_put_u32(answer, ATTR(STAT_COUNTER_ID), NEW_SET);
    *set = binds ? NEW_SET : 0;
    return 0;
}

static int serve(unsigned command, struct nlmsghdr *answer)
{
    mnl_attr_put_u32(answer, ATTR(DEV_INDEX), DEVICE_INDEX);
    mnl_attr_put_strz(answer, ATTR(DEV_NAME), "mlx5_0");
    if (command == RDMA_NLDEV_CMD_GET) {
        mnl_attr_put_u8(answer, ATTR(DEV_NODE_TYPE), 1);
        mnl_attr_put_u32(answer, ATTR(PORT_INDEX), PORT);
        return 0;
    }
    assert_int_equal(required(ATTR(DEV_INDEX)), DEVICE_INDEX);
    if (command == RDMA_NLDEV_CMD_STAT_SET || command == RDMA_NLDEV_CMD_STAT_DEL)
        return change_binding(answer, command == RDMA_NLDEV_CMD_STAT_SET);
    if (command == RDMA_NLDEV_CMD_GET_CHARDEV) {
        assert_string_equal(mnl_attr_get_str(asked[ATTR(CHARDEV_TYPE)]), "uverbs");
        mnl_attr_put_u32(answer, ATTR(UVERBS_DRIVER_ID),
                         kernel.is_irdma ? RDMA_DRIVER_I40IW : RDMA_DRIVER_MLX5);
    }
    if (command == RDMA_NLDEV_CMD_STAT_GET)
        put_sets(answer);
    if (command == RDMA_NLDEV_CMD_RES_CM_ID_GET && kernel.has_connection)
        put_connection(answer);
    if (command == RDMA_NLDEV_CMD_RES_QP_GET)
        put_pairs(answer);
    return command == RDMA_NLDEV_CMD_RES_QP_GET ? dump_error() : 0;
}

/* One conversation at a time, whichever thread has it. */
static pthread_mutex_t conversation = PTHREAD_MUTEX_INITIALIZER;

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
    (void)flags;
    assert_int_equal(bus, NETLINK_RDMA);
    pthread_mutex_lock(&conversation);
    return (struct mnl_socket *)&kernel;
}

int mnl_socket_close(struct mnl_socket *nl)
{
    (void)nl;
    return pthread_mutex_unlock(&conversation);
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
    (void)nl;
    const struct nlmsghdr *request = req;
    const unsigned command = RDMA_NL_GET_OP(request->nlmsg_type);
    const bool dumps = command != RDMA_NLDEV_CMD_STAT_SET && command != RDMA_NLDEV_CMD_STAT_DEL &&
                       command != RDMA_NLDEV_CMD_GET_CHARDEV;
    assert_int_equal(RDMA_NL_GET_CLIENT(request->nlmsg_type), RDMA_NL_NLDEV);
    assert_int_equal(request->nlmsg_flags, NLM_F_REQUEST | NLM_F_ACK | (dumps ? NLM_F_DUMP : 0));
    memset((void *)asked, 0, sizeof asked);
    mnl_attr_parse(request, 0, note_attribute, NULL);

    struct nlmsghdr *answer = mnl_nlmsg_put_header(kernel.answer);
    answer->nlmsg_type = request->nlmsg_type;
    kernel.repeats = false;
    const int code = serve(command, answer);
    kernel.length = code && !dumps ? 0 : answer->nlmsg_len;
    if (kernel.repeats)
        return (ssize_t)siz;
    struct nlmsghdr *end = mnl_nlmsg_put_header(kernel.answer + kernel.length);
    end->nlmsg_type = dumps ? NLMSG_DONE : NLMSG_ERROR;
    *(int *)mnl_nlmsg_put_extra_header(end, dumps ? sizeof(int) : sizeof(struct nlmsgerr)) = -code;
    kernel.length += end->nlmsg_len;
    return (ssize_t)siz;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
    (void)nl;
    assert_in_range(kernel.length, 1, siz);
    memcpy(buf, kernel.answer, kernel.length);
    const size_t length = kernel.length;
    kernel.length = kernel.repeats ? length : 0;
    return (ssize_t)length;
}

static struct host_sample *sample;

static const struct queue_pair *look(void)
{
    host_sample_release(sample);
    sample = host_sample_create();
    queue_pairs_read((struct device_patterns){0}, sample);
    return sample->queue_pairs.items;
}

static int reset(void **state)
{
    (void)state;
    memset(&kernel, 0, sizeof kernel);
    host_sample_release(sample);
    sample = NULL;
    return 0;
}

TEST(bound_sets_are_read_and_nothing_is_changed)
{
    kernel.sets[0] = kernel.sets[2] = OLD_SET;
    const struct queue_pair *pairs = look();
    assert_int_equal(sample->queue_pairs.count, PAIRS);
    assert_string_equal(pairs[0].command, "[nvme?[2J]");
    assert_int_equal(pairs[0].send_psn.value, 77);
    assert_false(pairs[0].receive_psn.known);
    assert_false(pairs[1].counter_set.known);
    assert_int_equal(pairs[2].counter_set.value, OLD_SET);
    assert_int_equal(pairs[2].set_members, 2);
    assert_int_equal(counter_in(sample, pairs[2].counters, "out_of_sequence")->value.value,
                     (uint64_t)OLD_SET << 32);
    assert_int_equal(kernel.changes, 0);
}

/* irdma_query_qp returns udp_info.psn_nxt, which only a modification writes. */
TEST(sequence_numbers_that_never_move_are_not_taken)
{
    kernel.is_irdma = true;
    assert_int_equal(look()->qpn, FIRST_QPN);
    assert_false(look()->send_psn.known);
}

TEST(an_excluded_device_is_not_listed)
{
    sample = host_sample_create();
    queue_pairs_read((struct device_patterns){(const char *const[]){"*"}, 1}, sample);
    assert_int_equal(sample->queue_pairs.count, 0);
    assert_string_equal(sample->qp_problem, "");
}

TEST(a_connection_names_the_module_that_made_it)
{
    kernel.has_connection = true;
    assert_string_equal(look()[1].command, "[ko2iblnd]");
    assert_string_equal(look()[2].command, "[rdma_cm]");
}

TEST(what_came_before_an_error_is_kept)
{
    kernel.dump_error = EOPNOTSUPP;
    assert_int_equal(look()->qpn, FIRST_QPN);
    assert_int_equal(sample->queue_pairs.count, 1);
    assert_contains(sample->qp_problem, "some queue pairs of mlx5_0 may be missing");
}

TEST(a_queue_pair_for_rss_hides_no_other)
{
    kernel.dump_error = EOPNOTSUPP;
    kernel.only_portless_fails = true;
    look();
    assert_int_equal(sample->queue_pairs.count, PAIRS);
    assert_string_equal(sample->qp_problem, "");
}

TEST(a_dump_that_makes_no_progress_is_given_up)
{
    kernel.has_huge_set = true;
    assert_false(look()->counter_set.known);
    assert_int_equal(sample->queue_pairs.count, PAIRS);
}

TEST(a_passive_queue_pair_is_not_bound_to_a_set_that_would_count_nothing)
{
    struct queue_pair pair = *look();
    struct error error;
    pair.state = QP_RTR;
    assert_false(counter_set_bind(&(binding_list){0}, &pair, &error));
    assert_contains(error.text, "state RTS");
    assert_int_equal(kernel.changes, 0);
}

TEST(a_refusal_has_its_reason_and_leaves_nothing_to_undo)
{
    static const struct {
        int code;
        const char *reason;
    } refusals[] = {{EPERM, ": run ibtop as root"},
                    {ENOMEM, "no counter sets"},
                    {EOPNOTSUPP, "no counter sets"},
                    {EINVAL, "binds automatically"},
                    {ENOENT, "is gone"}};
    binding_list bindings = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        kernel.bind_error = refusals[i].code;
        assert_false(counter_set_bind(&bindings, look(), &error));
        assert_contains(error.text, refusals[i].reason);
    }
    assert_int_equal(bindings.count, 0);
}

static struct session *open_session(void)
{
    struct error error;
    const struct session_plan plan = {
        .interest = NO_INTEREST, .settings = settings_of_options(), .reads_host = true};
    struct session *session = session_open(&plan, &error);
    assert_non_null(session);
    while (session_advance(session, &error) != NEWS_SAMPLE)
        poll(&(struct pollfd){session_descriptor(session), POLLIN}, 1, -1);
    return session;
}

static bool bind_pair(struct session *session, size_t index, struct error *error)
{
    const struct host_model *host = session_scene(session)->model->host;
    return session_bind_counter_set(session, host->queue_pairs.items[index].id, error);
}

TEST(a_session_unbinds_what_it_bound_and_no_more)
{
    struct error error;
    kernel.sets[0] = OLD_SET;
    struct session *session = open_session();
    assert_false(bind_pair(session, 0, &error));
    assert_contains(error.text, "already bound to counter set 5");
    assert_true(bind_pair(session, 1, &error));
    assert_int_equal(look()[1].counter_set.value, NEW_SET);
    session_close(session, NULL);
    assert_memory_equal(kernel.sets, ((uint32_t[]){OLD_SET, 0, 0}), sizeof kernel.sets);
    assert_int_equal(kernel.changes, 2);
}

TEST(readonly_forbids_binding)
{
    struct error error;
    settings_of_options()->readonly = true;
    struct session *session = open_session();
    assert_false(bind_pair(session, 1, &error));
    assert_contains(error.text, "--readonly");
    session_close(session, NULL);
    assert_int_equal(kernel.changes, 0);
}

#define ON_A_KERNEL(test) cmocka_unit_test_teardown(test, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_KERNEL(bound_sets_are_read_and_nothing_is_changed),
        ON_A_KERNEL(sequence_numbers_that_never_move_are_not_taken),
        ON_A_KERNEL(an_excluded_device_is_not_listed),
        ON_A_KERNEL(a_connection_names_the_module_that_made_it),
        ON_A_KERNEL(what_came_before_an_error_is_kept),
        ON_A_KERNEL(a_queue_pair_for_rss_hides_no_other),
        ON_A_KERNEL(a_dump_that_makes_no_progress_is_given_up),
        ON_A_KERNEL(a_passive_queue_pair_is_not_bound_to_a_set_that_would_count_nothing),
        ON_A_KERNEL(a_refusal_has_its_reason_and_leaves_nothing_to_undo),
        ON_A_KERNEL(a_session_unbinds_what_it_bound_and_no_more),
        ON_A_KERNEL(readonly_forbids_binding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
