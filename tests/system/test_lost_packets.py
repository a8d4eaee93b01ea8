"""Only an answer is evidence: lost packets, late answers, a full counter and an old cache are not."""
from contextlib import contextmanager
from pathlib import Path

import pytest

from fixtures import net_for_each_test
from program import ibtop, rows
from screen import Screen
from subnet import LEAF1, LEAF2, SPINE, WIRE, adapter, guid_text, shows, until

LEAF2_PORTS = (1, 2, 3, 4, 5, 9, 10)
ABOUT_CABLING = {"link-down", "link-up", "flapping", "rate-change", "degraded", "missing", "miscabled",
                 "uplinks-short", "rail-missing"}


def lose(net, percent):
    net.say(*(f"Error {net.place(LEAF2, port)} {percent}" for port in LEAF2_PORTS))


@contextmanager
def recorded(net, *arguments, **options):
    with net.watch("--record", Path(net.folder, "recording"), *arguments, **options) as batches:
        yield batches


def skip(batches, count):
    return [next(batches) for _ in range(count)]


def replayed(net, view, *arguments):
    return rows(ibtop("-b", "--replay", Path(net.folder, "recording"), "--view", view, *arguments).stdout)


def kinds(found):
    return {row["kind"] for row in found}


@pytest.mark.parametrize("from_the_start", [False, True])
@pytest.mark.parametrize("percent", [5, 30, 60])
def test_a_switch_that_loses_packets_changes_no_cable(net, percent, from_the_start):
    (plan := Path(net.folder, "plan")).write_text(net.run("ibnetdiscover").stdout)
    lose(net, percent if from_the_start else 0)
    with recorded(net, "-d", 0.02, "--recheck", 0.01) as batches:
        next(batches)
        lose(net, percent)
        seen = [row for batch in skip(batches, 100) for row in batch]
    assert {row["state"] for row in seen} == {"active"}
    assert percent < 30 or "stale" in {row["status"] for row in seen}
    assert not kinds(replayed(net, "findings", "--expect", plan)) & ABOUT_CABLING
    events = replayed(net, "events")
    assert not kinds(events) & ABOUT_CABLING
    assert "joined the fabric" not in {row["text"] for row in events}
    assert percent > 30 or not kinds(events) & {"node-gone", "node-back"}


@pytest.mark.parametrize("port", [1, 10])
def test_a_cable_that_stays_out_is_one_finding_while_its_switch_loses_packets(net, port):
    with recorded(net, "-d", 0.02, "--recheck", 0.01) as batches:
        next(batches)
        net.say(f"Unlink {net.place(LEAF2, port)}")
        until(batches, shows(LEAF2, port, state="down"))
        for percent in (60, 100, 0):
            lose(net, percent)
            seen = skip(batches, 30)
    down = [row for row in replayed(net, "findings") if row["kind"] == "link-down"]
    assert len({row["since"] for row in down}) == 1
    assert len({row["time"] for row in down}) == len(down) >= 90 and down[-1]["time"] >= seen[-1][0]["time"]


def test_a_switch_that_answers_late_is_read_and_not_unreachable(net):
    net.set(LEAF2, 1, SymbolErrorCounter=3)
    with recorded(net, env={"LD_PRELOAD": str(WIRE), "WIRE_LATE_LID": str(net.lid(LEAF2))}) as batches:
        until(batches, shows(LEAF2, 1, errors_total="3"), most=60)
    assert "unreachable" not in kinds(replayed(net, "findings"))
    assert "node-gone" not in kinds(replayed(net, "events"))


def test_the_local_cable_is_one_lasting_finding_on_the_local_port(net):
    local = adapter(1, 0)
    with recorded(net, "-d", 0.05, "--recheck", 0.3) as batches:
        next(batches)
        net.say(f"Unlink {net.place(local, 1)}")
        until(batches, shows(SPINE, 1, status="stale"))
        last = skip(batches, 30)[-1]
    found = [row for row in replayed(net, "findings") if row["severity"] != "note"]
    assert {(row["guid"], row["port"], row["severity"]) for row in found} == {(guid_text(local), "1", "critical")}
    assert len({row["since"] for row in found}) == 1 and found[-1]["time"] >= last[0]["time"]


def test_a_trunk_whose_link_downed_counter_is_full_is_seen_to_go_down(net):
    net.set(LEAF2, 10, LinkDownedCounter=255)
    net.set(SPINE, 4, LinkDownedCounter=255)
    with net.watch() as batches:
        next(batches)
        net.say(f"Unlink {net.place(LEAF2, 10)}")
        until(batches, shows(SPINE, 4, state="down"), most=30)


def test_a_chosen_switch_is_judged_with_a_cable_that_the_cache_lacks(net):
    net.say(f"Unlink {net.place(LEAF2, 2)}")
    net.run("ibnetdiscover", "--cache", "cache")
    check = ("check", "-d", 0, "--load-cache", "cache", "--node", guid_text(LEAF2))
    net.ibtop(*check)
    net.say(f"ReLink {net.place(LEAF2, 2)}")
    net.set(LEAF2, 2, SymbolErrorCounter=65535)
    assert "leaf2/2" in net.ibtop(*check, status=1).stdout


@pytest.mark.parametrize("scope", [(), ("--node", "leaf2"), ("--node", "node3")])
def test_a_cable_removed_since_the_cache_is_no_news(net, scope):
    net.run("ibnetdiscover", "--cache", "cache")
    net.say(f"Unlink {net.place(LEAF2, 1)}")
    cached = ("--load-cache", "cache", *scope)
    assert kinds(net.view("findings", "-n", 5, *cached)) == kinds(net.view("findings", "-n", 5, *scope))
    net.ibtop("record", "recording", "-d", 0.02, "-n", 20, *cached)
    assert not kinds(replayed(net, "findings") + replayed(net, "events")) & {"link-down", "node-gone", "unreachable"}


@pytest.mark.parametrize("plan", ["plan", "plan.csv"])
def test_a_chosen_host_that_is_only_in_the_plan_is_missing(net, plan):
    Path(net.folder, "plan").write_text(net.run("ibnetdiscover").stdout)
    Path(net.folder, "plan.csv").write_text("StartDevice,StartPort,EndDevice,EndPort\n"
                                            "leaf2,1,node3,mlx5_0\nleaf2,2,node3,mlx5_1\nleaf2,3,node4,mlx5_0\n")
    net.say(*(f"Unlink {net.place(LEAF2, port)}" for port in (1, 2, 3)))
    check = ("check", "-d", 0, "--expect", plan, "--node")
    text = net.ibtop(*check, "node3", status=1).stdout
    assert "missing" in text and "node3" in text and "node4" not in text
    assert "no node" in net.ibtop(*check, "node9", status=3).stdout


def test_cables_changed_between_two_runs_of_the_live_view_are_no_news(net):
    def run_live(screen, *arguments, cabled):
        environment = [f"{name}={value}" for name, value in net.environment.items()
                       if name.startswith(("PATH", "FABRIC_", "IBSIM_", "SIM_", "ASAN_", "LSAN_"))]
        screen.start("-d", 0.1, *arguments, before=("env", *environment, "on-fabric"))
        screen.wait_for(f" {cabled} linked ports")

    def leave(screen):
        screen.press("q")
        screen.wait_for("status=0")

    net.say(f"Unlink {net.place(LEAF1, 4)}")
    with Screen(160, 30) as screen:
        run_live(screen, cabled=24)
        leave(screen)
        assert list(screen.folder.glob("ibtop/topology-*"))
        net.say(f"ReLink {net.place(LEAF1, 4)}",
                *(f"Unlink {net.place(*place)}" for place in ((LEAF2, 3), (LEAF2, 10), (LEAF1, 10))))
        run_live(screen, "--record", Path(net.folder, "recording"), cabled=20)
        leave(screen)
    assert not kinds(replayed(net, "events")) & {"link-down", "link-up", "node-gone", "node-back"}
    assert not kinds(replayed(net, "findings")) & {"link-down", "unreachable"}
