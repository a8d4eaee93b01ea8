/* The cgroups that Slurm and Kubernetes make, and the variables of torchrun. */
#include "ibtop/source/launch.h"

#include "support/unit.h"

#define UID "0f3c9a52-7d1e-4b6a-9c3e-5a1b2c3d4e5f"

TEST(a_cgroup_names_its_job_and_rank)
{
    static const char *const cases[][3] = {
        {"5:pids:/system.slice/slurmd.service\n4:cpuset:/slurm/uid_1000/job_812/step_0/task_17\n",
         "812", "17"},
        {"3:freezer:/slurm_gpu7/uid_1000/job_812/step_2\n", "812", ""},
        {"0::/system.slice/slurmstepd.scope/job_9/step_1/user/task_0\n", "9", "0"},
        {"0::/system.slice/gpu7_slurmstepd.scope/job_9/step_batch/user/task_0\n", "9", ""},
        {"0::/system.slice/slurmstepd.scope/job_9/step_3/user/task_special\n", "9", ""},
        {"0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_4\n", "", "4"},
        {"0::/kubepods.slice/kubepods-burstable.slice/"
         "kubepods-burstable-pod0f3c9a52_7d1e_4b6a_9c3e_5a1b2c3d4e5f.slice/"
         "cri-containerd-ab.scope\n",
         "pod-" UID, ""},
        {"7:memory:/kubepods/pod" UID "/ab12\n", "pod-" UID, ""},
        {"0::/user.slice/user-1000.slice/job_5/step_0/task_1\n", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct launch launch = {0};
        assert_int_equal(launch_of_cgroup(&launch, cases[i][0]), i + 1 < COUNT_OF(cases));
        assert_string_equal(launch.job, cases[i][1]);
        assert_string_equal(launch.rank, cases[i][2]);
    }
}

TEST(a_torchrun_without_an_id_is_named_by_its_master)
{
    clearenv();
    setenv("MASTER_ADDR", "bert-master-0", true);
    setenv("MASTER_PORT", "29500", true);
    setenv("TORCHELASTIC_RUN_ID", "none", true);
    const struct launch unnamed = launch_of_environment();
    assert_string_equal(unnamed.job, "bert-master-0-29500");
    setenv("TORCHELASTIC_RUN_ID", "run7", true);
    const struct launch named = launch_of_environment();
    assert_string_equal(named.job, "run7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_names_its_job_and_rank),
        cmocka_unit_test(a_torchrun_without_an_id_is_named_by_its_master),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
