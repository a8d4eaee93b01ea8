"""`ibtop check` says OK only about what it has judged."""
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from fixtures import net_for_each_test
from program import IBTOP, ibtop, rows
from subnet import LEAF1, LEAF2, SMALL, SPINE, adapter, guid_text, row_of, until

DEMO = ["--demo-virtual-clock", "--demo-adapters", 48]


@contextmanager
def meanwhile(step, period):
    """Calls the step with 1, 2, 3 and so on, at this pace."""
    stop = threading.Event()

    def repeat():
        count = 0
        while not stop.wait(period):
            step(count := count + 1)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
            running.result()


def with_squeue(net, folder, script):
    (folder / "squeue").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "squeue").chmod(0o755)
    return {"PATH": f"{folder}:{net.environment['PATH']}"}


def check_with_a_fault(net, folder, plant, *options, status):
    """squeue is asked after the first sweep, and its answer is awaited: the fault comes between."""
    env = with_squeue(net, folder, f"touch {folder}/asked; until [ -e {folder}/planted ]; do sleep .02; done")

    def plant_once(_):
        if (folder / "asked").exists() and not (folder / "planted").exists():
            plant()
            (folder / "planted").touch()

    with meanwhile(plant_once, 0.02):
        return net.ibtop("check", *options, env=env, status=status).stdout


def limits(tmp_path, line):
    (tmp_path / "ibtop.ini").write_text(f"[limits]\n{line}\n")
    return ["--config", tmp_path / "ibtop.ini"]


def test_errors_that_trickle_in_extend_the_watch(net):
    net.set(LEAF1, 3, SymbolErrorCounter=1)
    with meanwhile(lambda count: net.set(LEAF1, 3, SymbolErrorCounter=1 + count), 0.25):
        text = net.ibtop("check", "-d", 0.3, status=1).stdout
    assert "warning bad-cable: leaf1/3" in text


def test_one_stray_error_is_a_note(net, tmp_path):
    text = check_with_a_fault(net, tmp_path, lambda: net.set(LEAF1, 3, SymbolErrorCounter=1), "-d", 0.5, status=0)
    assert re.search(r"^note .*leaf1/3.*: 1 new error$", text, re.M)


def test_two_drops_in_a_watch_of_fixed_length_leave_a_doubt(net, tmp_path):
    text = check_with_a_fault(net, tmp_path, lambda: net.set(LEAF1, 3, LinkDownedCounter=2),
                              "-d", 0.3, "-n", 5, status=3)
    assert "leaf1/3, had 2 drops" in text.splitlines()[0]


def test_drops_extend_the_watch_until_they_are_a_flap_and_for_30_s_at_most(tmp_path):
    text = ibtop("check", "--demo=flapping", *DEMO, *limits(tmp_path, "flaps = 6"), status=2).stdout
    assert "went down 6 times" in text
    slow = ["--demo=bad-cable", *DEMO, *limits(tmp_path, "cable-errors = 10000")]
    assert re.match(r"UNKNOWN: .* may reach the limit of bad-cable.* for (29|30) s", ibtop("check", *slow, "--quality-period=0", status=3).stdout)


def test_a_healthy_fabric_is_watched_no_longer_than_it_takes():
    assert " ports for 5 s;" in ibtop("check", "--demo=healthy", *DEMO).stdout


def test_a_nodes_cable_is_judged_at_the_switch_too(net, tmp_path):
    def plant():
        net.set(LEAF1, 1, SymbolErrorCounter=50)
        net.set(LEAF1, 3, SymbolErrorCounter=50)

    text = check_with_a_fault(net, tmp_path, plant, "--node", "node1", "-d", 0.3, status=1)
    assert "bad-cable: leaf1/1 <-> node1 mlx5_0" in text and "leaf1/3" not in text
    assert "read 4 of 4 ports" in text and "only on the cables of 2 of" in text


def test_a_host_that_makes_its_switch_wait_is_found_by_its_name():
    demo = ["--demo=slow-receiver", *DEMO]
    host = re.search(r"<-> (\S+) ", ibtop("check", *demo, status=1).stdout)[1]
    assert "slow-receiver" in ibtop("check", *demo, "--node", host, status=1).stdout


def test_a_switch_whose_first_port_is_empty_has_its_findings(net):
    net.say(f"Unlink {net.place(LEAF2, 1)}")
    net.set(LEAF2, 2, SymbolErrorCounter=65535)
    assert "counter-full: leaf2/2" in net.ibtop("check", "--node", "leaf2", "-d", 0, status=1).stdout


def test_a_hosts_planned_cable_that_is_out_is_missing(net):
    net.say(f"Unlink {net.place(LEAF2, 2)}")
    options = ["check", "-d", 0, "--expect", SMALL, "--node"]
    assert "missing: leaf2/2 <-> node3 mlx5_1" in net.ibtop(*options, "node3", status=1).stdout
    net.ibtop(*options, "node4")


def test_a_switch_that_ignores_discovery_is_not_missing(net):
    net.say(*(f"Error {net.place(LEAF2, port)} 100 17" for port in (9, 10)))  # NodeInfo
    found = net.view("findings", "-n", 3, "-t", 20, "--expect", SMALL)
    assert {row["kind"] for row in found} == {"unreachable"}


@pytest.mark.parametrize("plan", [
    'Ca\t1 "H-0000000000000077"\t\t# "other mlx5_0"\n',
    SMALL.read_text().replace("-00000000", "-00000007"),
    'Ca\t1 "H-0000000000000077"\t\t# "other mlx5_0"\n[1](78)\t"H-0000000000000088"[1](89)\n\n'
    'Ca\t1 "H-0000000000000088"\t\t# "another mlx5_0"\n[1](89)\t"H-0000000000000077"[1](78)\n'],
    ids=["no cable", "another fabric", "other hosts"])
def test_a_plan_that_compares_nothing_is_not_ok(net, tmp_path, plan):
    (tmp_path / "plan").write_text(plan)
    result = net.ibtop("check", "-d", 0, "--expect", tmp_path / "plan", status=3)
    assert "no cable" in result.stdout + result.stderr


def test_a_cable_that_the_cache_lacks_is_checked(net, tmp_path):
    net.say(f"Unlink {net.place(LEAF2, 2)}")
    net.run("ibnetdiscover", "--cache", tmp_path / "cache")
    net.say(f"ReLink {net.place(LEAF2, 2)}")
    linked = len(re.findall(r"^\[\d+\]", SMALL.read_text(), re.M))
    text = net.ibtop("check", "-d", 0.1, "--load-cache", tmp_path / "cache", status=None).stdout
    assert f"of {linked} ports" in text


def test_a_scheduler_that_fails_is_a_doubt_and_a_slow_one_is_awaited(net, tmp_path):
    env = with_squeue(net, tmp_path, "echo no controller >&2; exit 1")
    assert "jobs are not known" in net.ibtop("check", "-d", 0, env=env, status=3).stdout
    net.ibtop("check", "-d", 0.05, env=with_squeue(net, tmp_path, "sleep 3; echo 7 ada node1"))


def test_an_agent_that_ignores_its_error_counters_is_a_finding(net):
    net.say(f"Error {net.place(adapter(4, 1), 1)} 100 18")  # PortCounters
    assert "unreachable: node4 mlx5_1" in net.ibtop("check", "-d", 0.3, "-t", 20, status=1).stdout


def test_sums_beside_a_full_counter_are_empty_where_they_would_be_0(net):
    net.set(LEAF1, 1, SymbolErrorCounter=65535)
    assert row_of(net.view("ports"), LEAF1, 1)["errors"] == ""
    links = net.view("links", "-o", "guid,port,errors,errors_new")
    assert [row_of(links, LEAF1, 1)[name] for name in ("errors", "errors_new")] == ["", ""]
    assert row_of(links, LEAF1, 2)["errors"] == "0"
    assert {row["guid"] for row in net.view("nodes") if not row["errors"]} == {guid_text(LEAF1)}
    assert [row["host"] for row in net.view("hosts") if not row["errors"]] == ["node1"]
    with net.watch("--view", "hosts") as batches:
        next(batches)
        net.set(LEAF1, 2, PortRcvErrors=3)
        until(batches, lambda batch: ("node1", "3") in {(row["host"], row["errors"]) for row in batch})


def test_a_flap_has_one_count_wherever_it_is_shown(net, tmp_path):
    with net.watch("--record", tmp_path / "run") as batches:
        next(batches)
        for count in (7, 100, 200):
            net.set(LEAF1, 3, LinkDownedCounter=count)
            net.set(adapter(2, 0), 1, LinkDownedCounter=count)
            until(batches, lambda batch: row_of(batch, LEAF1, 3)["errors"] != "0")
        next(batches), next(batches)

    def last(view, columns, **wanted):
        found = rows(ibtop("-b", "--replay", tmp_path / "run", "--view", view, "-o", columns).stdout)
        return [row for row in found if wanted.items() <= row.items()][-1]

    assert "went down 200 times" in last("findings", "kind,why", kind="flapping")["why"]
    assert last("events", "kind,repeats", kind="link-down")["repeats"] == "200"
    link = last("links", "guid,port,errors_new,errors_total", guid=guid_text(LEAF1), port="3")
    assert link["errors_new"] == link["errors_total"] == "200"


def test_damage_from_upstream_is_not_blamed(net):
    net.set(SPINE, 3, PortRcvRemotePhysicalErrors=65535)
    assert "another cable damaged" in net.ibtop("check", "-d", 0).stdout


def test_a_job_that_a_bad_trunk_touches_says_so_itself():
    demo = ["-b", "--demo=bad-cable", "--demo-virtual-clock", "-n", 1, "--view"]
    finding, = rows(ibtop(*demo, "findings").stdout)
    assert "leaf" in finding["node"] and "spine" in finding["peer_node"]
    marked = {row["job"] for row in rows(ibtop(*demo, "jobs").stdout) if "bad-cable" in row["why"]}
    assert marked == set(finding["jobs"].split()) and marked


@pytest.mark.parametrize("kind", ["congestion-root", "slow-receiver"])
def test_no_loss_reads_as_more_than_the_link_carries(kind):
    text = ibtop("check", f"--demo={kind}", "--demo-virtual-clock", status=1).stdout
    rate = float(re.search(r"of (\d+) Gb/s", text)[1])
    assert max(map(float, re.findall(r"([\d.]+) Gb/s", text))) <= rate and "is full" not in text


def test_findings_with_one_cause_share_their_advice_and_keep_their_rows(net):
    for port in (1, 2, 3, 4, 9):
        net.set(LEAF1, port, SymbolErrorCounter=65535)
    text = net.ibtop("check", "-d", 0, status=1).stdout
    assert "warning counter-full: 5 ports" in text and text.count("Next:") == 1
    assert re.findall(r"^    leaf1/(\d+) ", text, re.M) == ["1", "2", "3", "4", "9"]
    assert len(net.view("findings")) == 5


def test_batch_waits_to_confirm_congestion_and_prints_one_interval():
    found = rows(ibtop("-b", "--view", "findings", "--demo=slow-receiver", *DEMO).stdout)
    assert [row["kind"] for row in found] == ["slow-receiver"]


def record(path, *options):
    ibtop("record", path, "--demo=healthy", *DEMO, *options)
    return path


def test_a_damaged_recording_is_not_ok(tmp_path):
    path = record(tmp_path / "run", "-n", 20)
    whole = path.read_bytes()
    for damaged in (whole[:-7], whole[:-2000] + bytes(50) + whole[-1950:]):
        path.write_bytes(damaged)
        assert "damaged" in ibtop("check", "--replay", path, status=3).stdout


def test_a_replay_gives_the_time_and_scope_that_it_judged(tmp_path):
    path = record(tmp_path / "run", "-n", 20, "--node", "gpu-0002")
    times = [row["time"] for row in rows(ibtop("-b", "--replay", path).stdout)]
    headline = ibtop("check", "--replay", path).stdout
    assert "for 20 s" in headline and times[-1] in headline and "(gpu-0002" in headline
    assert times[4] in ibtop("check", "--replay", path, "--to", times[4]).stdout
    both = ibtop("check", "--replay", path, "--node", "gpu-0002", "--node", "gpu-0003", status=3)
    assert "gpu-0003" in both.stdout


def test_an_outage_that_ended_is_a_note(net, tmp_path):
    with net.watch("--record", tmp_path / "run") as batches:
        next(batches)
        net.say(f"Unlink {net.place(LEAF1, 9)}")
        net.set(LEAF1, 9, LinkDownedCounter=1)
        until(batches, lambda batch: row_of(batch, LEAF1, 9)["state"] == "down")
        net.say(f"ReLink {net.place(LEAF1, 9)}")
        until(batches, lambda batch: row_of(batch, LEAF1, 9)["state"] == "active" and
              all(row["status"] == "ok" for row in batch))
        for _ in range(7):  # for the findings that linger
            next(batches)
    # ibsim counts the requests that met the dead link as discards, which may be a warning.
    result = ibtop("check", "--replay", tmp_path / "run", status=None)
    assert re.search(r"^note ended: link-down from .*leaf1/9", result.stdout, re.M) and " 0 critical" in result.stdout


def test_the_time_between_two_runs_is_a_note(tmp_path):
    path = record(record(tmp_path / "run", "-n", 6), "-n", 6, "--append", "--demo-adapters", 200)
    assert "note not-recorded: from" in ibtop("check", "--replay", path).stdout


def test_following_needs_a_recorder_that_runs(tmp_path):
    path = tmp_path / "run"
    command = [IBTOP, "record", path, "--demo=healthy", "--demo-adapters", "48", "-d", "0.1"]
    with subprocess.Popen(command) as recorder:
        try:
            ibtop("check", "--replay", path, "--follow")
        finally:
            recorder.terminate()
    with ThreadPoolExecutor() as pool:
        stopped, absent = pool.map(
            lambda name: ibtop("check", "--replay", name, "--follow", status=3, timeout=30).stdout,
            [path, tmp_path / "absent"])
    assert "the recorder has stopped" in stopped and "nothing is being recorded" in absent
