"""A ring of four ranks of perftest over Soft-RoCE, of which one is stopped."""
import re

import pytest

from guest import run_in_guest

SCRIPT = r"""
# Each rank receives from the one before, and sends to the next.
cat >rank <<'END'
#!/bin/bash
rank=${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}
perftest=(ib_send_bw -d rxe0 -x 1 -F -s 256 -t 4 -r 16 -Q 1 -n 100000000 --run_infinitely -D 1000)
nice -19 "${perftest[@]}" -p $((19000 + rank)) >/dev/null &
echo $! >"pids.$rank"
next=$((19000 + (rank + 1) % 4))
until [[ $(ss -Hltn "sport = $next") ]]; do sleep 0.3; done
nice -19 "${perftest[@]}" -p $next "$ADDRESS" >/dev/null &
echo $! >>"pids.$rank"
wait
END
cat >on-host <<'END'
#!/bin/bash
exec unshare --uts bash -c 'echo "node${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}" >/proc/sys/kernel/hostname
    exec "$@"' - "$@"
END
chmod +x rank on-host

latest() { ibtop --replay "$1" --from -2s -b --view "$2" 2>/dev/null | tail -n "$3"; }
all_work() { (($(latest "$1" ranks 4 | grep -c ',working,[0-9]*,2,') == 4)); }
hangs() {
    rm -rf "$1.copy"
    cp -r "$1" "$1.copy"
    latest "$1.copy" ranks 4 >latest
    grep 'is stopped' latest && grep ',node2 rank 2,' latest
}

# watch NAME: stops rank 2 of the ring that is being recorded in the folder NAME.
watch() {
    await all_work "$1"
    capture "$1.live" ibtop -b --view qps
    kill -STOP $(<pids.2)
    await hangs "$1"
    kill -KILL $(cat pids.*)
    wait
    rm pids.*
    for view in qps ranks findings; do
        capture "$1.$view" ibtop --replay "$1.copy" -b --view $view
    done
}

for rank in 0 1 2 3; do
    SLURM_JOB_ID=77 SLURM_PROCID=$rank SLURM_STEP_NUM_TASKS=4 \
        ./on-host ibtop run --record 'slurm/%h-%r.ibtop' -- ./rank 2>/dev/null &
done
watch slurm

echo guest >/proc/sys/kernel/hostname
mpirun.openmpi --allow-run-as-root --oversubscribe --mca plm isolated -n 4 \
    ./on-host ibtop run --record 'mpirun/%h-%r.ibtop' -- ./rank 2>"$OUT/mpirun.log" &
watch mpirun

# Without the tap, the cgroup tells.
mount -t cgroup2 none /sys/fs/cgroup
task=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_991/step_0/user/task_6
mkdir -p $task
(echo $BASHPID >$task/cgroup.procs; exec ib_send_bw -d rxe0 -x 1 -F) >/dev/null &
server=$!
await listening 18515
ib_send_bw -d rxe0 -x 1 -F -s 256 -t 4 -D 100 "$ADDRESS" >/dev/null 2>&1 &
client=$!
has_two() { (($(rdma resource show qp | grep -c 'RT[RS].*ib_send_bw') == 2)); }
await has_two
mkdir hosts
ibtop record --local -n 1 'hosts/%h.ibtop'
kill $server $client
capture cgroup ibtop --replay hosts -b --view qps
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return run_in_guest(SCRIPT, tmp_path_factory.mktemp("ranks"))


@pytest.fixture(params=["slurm", "mpirun"])
def launcher(request):
    return request.param


def last(found):
    return [row for row in found if row["time"] == found[-1]["time"]]


def test_the_ends_are_paired_and_named_by_host_and_rank(guest, launcher):
    pairs = [row for row in last(guest.rows(f"{launcher}.qps")) if row["qpn"]]
    by_number = {row["qpn"]: row for row in pairs}
    links = []
    for row in pairs:
        host, rank, qpn = re.fullmatch(r"(\w+) rank (\d) #(\d+)", row["peer"]).groups()
        assert (host, rank) == (by_number[qpn]["host"], by_number[qpn]["rank"])
        assert row["host"] == f"node{row['rank']}" and row["job"] == pairs[0]["job"] != ""
        links.append((int(row["rank"]), int(rank)))
    assert sorted(links) == sorted((rank, (rank + step) % 4) for rank in range(4) for step in (1, 3))


def test_each_rank_has_packets_and_bytes(guest, launcher):
    sending = [row for row in guest.rows(f"{launcher}.qps")
               if row["qpn"] and int(row["tx_bytes"] or 0) and int(row["tx_packets"] or 0)]
    assert {row["rank"] for row in sending} == set("0123")
    assert all(int(row["tx_bytes"]) % 256 == 0 for row in sending)


def test_the_stopped_rank_is_named_and_no_other(guest, launcher):
    findings = guest.rows(f"{launcher}.findings")
    assert len(last(findings)) == 1
    assert (findings[-1]["kind"], findings[-1]["node"]) == ("qp-stalled", "node2")
    assert re.findall(r"rank \d", findings[-1]["why"]) == ["rank 2"]
    assert "the cause is the program" in findings[-1]["why"]
    ranks = last(guest.rows(f"{launcher}.ranks"))
    assert [(row["rank"], row["state"]) for row in ranks if row["why"]] == [("2", "stopped")]
    assert ranks[0]["rank"] == "2"
    assert [row["waits_for"] for row in ranks if row["rank"] == "1"] == ["node2 rank 2"]


def test_the_live_view_knows_the_ranks_of_tapped_programs(guest, launcher):
    ranks = [row["rank"] for row in guest.rows(f"{launcher}.live") if row["source"] == "tap"]
    assert sorted(ranks) == list("00112233")


def test_the_cgroup_gives_the_job_and_rank_of_other_programs(guest):
    found = [(row["job"], row["rank"]) for row in guest.rows("cgroup") if row["command"] == "ib_send_bw"]
    assert sorted(found) == [("", ""), ("991", "6")]
