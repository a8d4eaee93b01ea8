"""A clear says how many ports it touches, and sends Sets to those alone."""
import re

import pytest

from program import ibtop
from screen import Screen
from subnet import LEAF1, LEAF2, SPINE, WIRE, adapter, subnet, until

# PortCounters, and the three optional attributes that hold errors.
SETS_FOR_A_PORT = 4

NODE1 = {(adapter(1, rail), 1) for rail in (0, 1)}
NODE3 = {(adapter(3, rail), 1) for rail in (0, 1)}
ON_LEAF1 = {(LEAF1, port) for port in (1, 2, 3, 4, 9, 10)}
ALL = (ON_LEAF1 | {(LEAF2, port) for port in (1, 2, 3, 4, 5, 9, 10)} | {(0xC000, 1)}
       | {(SPINE, port) for port in (1, 2, 3, 4)}
       | {(adapter(host, rail), 1) for host in (1, 2, 3, 4) for rail in (0, 1)})


@pytest.fixture(scope="module")
def started():
    with subnet() as net:
        yield net


@pytest.fixture
def net(started):
    started.say(*(f"PerformanceSet {started.place(*port)} PortCounters.SymbolErrorCounter=7" for port in ALL))
    return started


def cleared(net):
    """The ports in which ibqueryerrors finds no symbol error."""
    text = net.run("ibqueryerrors", "--skip-sl", "--threshold-file", "/dev/null", status=None).stdout
    found = re.findall(r"GUID (0x\w+) port (\d+): \[SymbolErrorCounter == 7\]", text)
    return ALL - {(int(guid, 16) & ~1, int(port)) for guid, port in found}


def counting(log):
    return {"LD_PRELOAD": str(WIRE), "WIRE_LOG": str(log), "WIRE_US": "0"}


def sets_in(log):
    return sum(int(count) for count in re.findall(r"sets=(\d+)", log.read_text()))


@pytest.mark.parametrize("options, words, ports", [
    ("--all", "every cabled port of the fabric", ALL),
    ("--node leaf1", "every cabled port of leaf1", ON_LEAF1),
    ("--node 0xa100 --port 9", "leaf1/9", {(LEAF1, 9)}),
    ("--node node1", "every cabled port of node1", NODE1),
    ("--node node1 --port 1", "port 1 of node1", NODE1),
    ("--node node1 --node node3 --node 0xb100", "every cabled port of node1, node3, node1 mlx5_0", NODE1 | NODE3),
    ("--node leaf1 --node leaf2 --port 3", "port 3 of leaf1, leaf2", {(LEAF1, 3), (LEAF2, 3)}),
    ("--node node1 --both-ends", "every cabled port of node1, at both ends", NODE1 | {(LEAF1, 1), (LEAF1, 2)}),
    ("--node leaf1 --port 9 --both-ends", "leaf1/9, at both ends", {(LEAF1, 9), (SPINE, 1)}),
])
def test_the_question_and_the_sets_agree(net, tmp_path, options, words, ports):
    result = net.ibtop("reset", *options.split(), input="y\n", env=counting(tmp_path / "log"))
    assert re.findall(r"This clears the error counters of (.*) \((\d+) ports?\)", result.stderr) == [
        (words, str(len(ports)))]
    assert cleared(net) == ports
    assert sets_in(tmp_path / "log") == SETS_FOR_A_PORT * len(ports)


def test_a_port_that_a_host_lacks_is_refused(net):
    assert "node1 has no linked port 2" in net.ibtop("reset", "--node", "node1", "--port", 2, status=1).stderr


def test_the_demos_hosts():
    for port in ([], ["--port", 1]):
        result = ibtop("reset", "--demo", "--node", "gpu-0003", *port, "--yes")
        assert "of gpu-0003 (8 ports)" in result.stderr and result.stdout.count(": cleared\n") == 8


def test_far_ends_that_hold_errors_are_named_and_left(net):
    net.set(LEAF1, 2, SymbolErrorCounter=0)
    messages = net.ibtop("reset", "--node", "node1", "--yes").stderr
    assert "leaf1/1 holds 7 errors" in messages and "--both-ends" in messages and "leaf1/2" not in messages
    assert cleared(net) == NODE1 | {(LEAF1, 2)}


def test_clear_full_stays_within_the_nodes_named(net):
    for port in ((LEAF1, 1), (adapter(1, 0), 1)):
        net.set(*port, SymbolErrorCounter=65535)
    net.view("ports", "--node", "node1", "--clear-full")
    assert [net.perfquery(net.lid(guid), 1)["SymbolErrorCounter"] for guid in (LEAF1, adapter(1, 0))] == [65535, 0]


def test_all_covers_a_cable_that_the_cache_lacks(tmp_path):
    with subnet() as net:
        net.say(f"Unlink {net.place(LEAF1, 10)}")
        net.run("ibnetdiscover", "--cache", tmp_path / "cache")
        net.say(f"ReLink {net.place(LEAF1, 10)}")
        with net.watch() as batches:
            until(batches, lambda batch: [row["state"] for row in batch] == ["active"] * 26)
        result = net.ibtop("reset", "--all", "--yes", "--load-cache", tmp_path / "cache")
    assert "(26 ports)" in result.stderr and "leaf1/10: cleared\n" in result.stdout


def test_f9_under_node_does_not_speak_of_the_fabric(net, tmp_path):
    environment = {name: value for name, value in net.environment.items() if name.startswith(("PATH", "IBSIM", "SIM", "FABRIC", "ASAN", "LSAN", "SLURM"))}
    with Screen(120, 30) as screen:
        before = ["env", *(f"{name}={value}" for name, value in (environment | counting(tmp_path / "log")).items())]
        screen.start("--node", "node1", before=[*before, "on-fabric"])
        screen.wait_for("node1")
        screen.press("2")
        screen.wait_until(lambda _: "node1" in screen.selected())
        screen.press("F9", "Right", "Right")
        screen.wait_for("every cabled port of the nodes that --node", "on 2 ports")
        screen.press("y")
        screen.wait_for("Cleared 2 of 2 ports")
        screen.press("Escape", "q")
        screen.wait_for("status=0")
    assert cleared(net) == NODE1
    assert sets_in(tmp_path / "log") == SETS_FOR_A_PORT * 2
