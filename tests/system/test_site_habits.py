"""What sites do as a matter of course: they clear counters, hide jobs and processes, and kill by name."""
import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from fixtures import net_for_each_test
from program import IBTOP, run
from subnet import LEAF1, LEAF2, adapter, row_of, until
from test_check import meanwhile
from test_scheduler import fake_squeue

# Root needs no user namespace, and in a chroot gets none.
AS_ROOT = ["--map-root-user"] if os.geteuid() else []
AS_NOBODY = ["unshare", "--map-user=65534"] if os.geteuid() else [
    "setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


def test_routine_clears_and_drops_reach_a_destination_once(net, tmp_path):
    with net.watch("-d", 0.02, "--event-log", tmp_path / "log") as batches:
        next(batches)
        for turn in range(1, 5):
            for dropped in (7, 0):
                net.set(LEAF1, 3, VL15Dropped=dropped)
                until(batches, lambda batch, n=dropped: row_of(batch, LEAF1, 3)["errors_total"] == str(n))
            net.set(LEAF2, 1, SymbolErrorCounter=turn)
            until(batches, lambda batch, n=turn: row_of(batch, LEAF2, 1)["errors_total"] == str(n))
    events = Counter((event["kind"], event["port"]) for event in map(json.loads, (tmp_path / "log").read_text().splitlines()))
    assert (events["errors", 3], events["counter-reset", 3], events["errors", 1]) == (1, 1, 4)


@pytest.mark.parametrize("jobs, status", [("7 nobody node1", 3), ("7 ada node1", 0)])
def test_a_list_of_only_ones_own_private_jobs_is_not_the_jobs(net, tmp_path, jobs, status):
    squeue = fake_squeue(tmp_path, f"echo {jobs}")
    fake_squeue(tmp_path, r"printf 'Configuration\nPrivateData = jobs\n'", "scontrol")
    result = run(*AS_NOBODY, "on-fabric", IBTOP, "check", "-d", 0.05, "--squeue", squeue,
                 status=status, **net.options())
    assert ("PrivateData" in result.stdout) == bool(status)


def test_a_jobs_errors_count_a_drop_once(net, tmp_path):
    (tmp_path / "jobs").write_text("7 ada node3\n")
    with net.watch("-d", 0.02, "--jobs", tmp_path / "jobs", "--record", tmp_path / "fabric") as batches:
        next(batches)
        for end in ((LEAF2, 1), (adapter(3, 0), 1)):
            net.set(*end, LinkDownedCounter=2)
            until(batches, lambda batch, end=end: row_of(batch, *end)["errors_total"] == "2")
    metrics = run(IBTOP, "-b", "--replay", tmp_path / "fabric", "-n", 0, "--format", "prometheus").stdout
    assert 'ibtop_job_errors_total{job_id="7",user="ada"} 2\n' in metrics


@pytest.mark.parametrize("hidepid", [0, 2])
def test_metrics_name_no_process_that_proc_hides(hidepid):
    metrics = run("unshare", *AS_ROOT, "--mount", "--pid", "--fork", "sh", "-c",
                  f'mount -t proc -o hidepid={hidepid} proc /proc && exec "$@"', "sh",
                  IBTOP, "-b", "--demo", "--demo-virtual-clock", "--view", "local", "--format", "prometheus").stdout
    series = [line for line in metrics.splitlines() if 'pid="' in line]
    assert {"command=" in line for line in series} == {not hidepid}


def test_a_signal_to_every_process_of_ibtops_executable_reaches_the_program():
    def runs_ibtop(pid):
        try:
            return Path(f"/proc/{pid}/exe").resolve(strict=True) == IBTOP.resolve()
        except OSError:
            return False

    with subprocess.Popen([IBTOP, "run", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        while "witness\n" not in [Path(f"/proc/{child}/comm").read_text() for child in children]:
            os.sched_yield()
        for pid in filter(runs_ibtop, (*children, process.pid)):
            os.kill(int(pid), signal.SIGTERM)
        assert process.wait(30) == -signal.SIGTERM


def test_wait_beside_a_full_data_counter_is_a_doubt(net):
    net.set(LEAF2, 1, PortCountersExtended__PortXmitData=2**64 - 1)
    with meanwhile(lambda turn: net.set(LEAF2, 1, PortXmitWait=turn * 20_000_000), 0.02):
        text = net.ibtop("check", "-d", 0.3, status=3).stdout
    assert "leaf2/1, had to wait" in text and "slow-receiver" not in text
