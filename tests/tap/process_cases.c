/* The cases about threads, processes and limits. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tap/cases.h"

enum { THREADS = 4 };

struct team {
    const struct link *link;
    unsigned rounds;
    atomic_uint sizes;
};

/* Posts two writes of its own size, and takes whichever completion comes. */
static void *work(void *context)
{
    struct team *team = context;
    const uint32_t size = 100 * ++team->sizes;
    for (unsigned i = 0; i < team->rounds; i++) {
        struct ibv_wc completion;
        CHECK(!link_post(team->link, IBV_WR_RDMA_WRITE, i % 3, size, false));
        CHECK(!link_post(team->link, IBV_WR_RDMA_WRITE, i % 3, size, true));
        while (!link_poll(team->link, NEAR, &completion))
            sched_yield();
        CHECK(completion.status == IBV_WC_SUCCESS);
    }
    return NULL;
}

/* Threads share one queue pair, while others come and go on its completion queue. */
void case_threads(const struct link *link, char **words)
{
    struct team team = {link, (unsigned)atoi(words[5]), 0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, work, &team));
    for (int i = 0; i < 50; i++)
        CHECK(!ibv_destroy_qp(link_create_qp(link, NEAR)));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static void *start_batch(void *qp)
{
    ibv_wr_start(qp);
    return NULL;
}

/* Each of ten batches is begun on one thread and ended on another, as a goroutine may do. */
void case_migrating(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    for (int i = 0; i < 10; i++) {
        pthread_t other;
        CHECK(!pthread_create(&other, NULL, start_batch, qp) && !pthread_join(other, NULL));
        qp->wr_flags = 0;
        ibv_wr_rdma_write(qp, link->mr->rkey, 0);
        ibv_wr_set_sge(qp, link->mr->lkey, 0, 1000);
        CHECK(!ibv_wr_complete(qp));
        link_write(link, 10);
    }
}

/* The parent writes 10 and then 20 times. The child writes 50 times on a link of its own. */
void case_fork(const struct link *link, char **words)
{
    link_write(link, 10);
    const pid_t child = fork();
    if (child == 0) {
        const struct link own = link_open(words[3], link->style);
        link_write(&own, 50);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    link_write(link, 20);
}

/* Writes 30 times, and becomes the mixed case. */
void case_exec(const struct link *link, char **words)
{
    link_write(link, 30);
    execl(words[0], words[0], words[1], "mixed", words[3], words[4], NULL);
    exit(1);
}

/* Says its pid and queue pair. Then writes 100 times, and says so, for each line that it gets. */
void case_hold(const struct link *link, char **words)
{
    (void)words;
    setlinebuf(stdout);
    printf("%d %u\n", getpid(), link->qp[NEAR]->qp_num);
    for (char line[16]; fgets(line, sizeof line, stdin); puts("written"))
        link_write(link, 100);
}

void case_crowd(const struct link *link, char **words)
{
    for (int i = atoi(words[5]); i > 0; i--)
        link_write_once(link);
}

/* Any in this thread kills the process, but exit and the time, which needs one on some hosts. */
static void forbid_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

void case_no_system_calls(const struct link *link, char **words)
{
    (void)words;
    forbid_system_calls();
    const size_t allocated = mallinfo2().uordblks;
    link_write(link, 10000);
    _exit(mallinfo2().uordblks != allocated);
}

static void *write_and_exit(void *link)
{
    forbid_system_calls();
    link_write(link, 10);
    _exit(0);
}

/* A batch of one write stays open until another thread has spun 50 ms waiting for it. */
void case_contended(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    pthread_t other;
    clockid_t its_clock;
    ibv_wr_start(qp);
    CHECK(!pthread_create(&other, NULL, write_and_exit, (void *)link));
    CHECK(!pthread_getcpuclockid(other, &its_clock));
    for (struct timespec spent = {0}; !spent.tv_sec && spent.tv_nsec < 50000000; usleep(1000))
        CHECK(!clock_gettime(its_clock, &spent));
    ibv_wr_rdma_write(qp, link->mr->rkey, 0);
    ibv_wr_set_sge(qp, link->mr->lkey, 0, 1000);
    CHECK(!ibv_wr_complete(qp));
    pthread_join(other, NULL);
}
