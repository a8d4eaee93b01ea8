"""The map, the tiers, the bar of tabs, and clearing lane wait."""
import re

import pytest

from fixtures import net_for_the_file
from program import ibtop, rows
from screen import Screen
from subnet import LEAF1, LEAF2, WIRE

FULL_LANE = {"PortVLXmitWaitCounters__PortVLXmitWaitCounters3": 65535}


def start(screen, net, *arguments, **more):
    variables = [f"{name}={value}" for name, value in (net.environment | more).items() if name != "TERM"]
    screen.start("-d", "0.2", *arguments, before=("env", *variables, "on-fabric"))
    screen.wait_for("Traffic")


def test_tiers_add_up_the_cables(net):
    """Eight HDR hosts and an EDR one lie below four HDR uplinks."""
    names = "tier", "switches", "up_gbps", "down_gbps", "oversubscription"
    assert [[row[name] for name in names] for row in net.view("tiers")] == [
        ["2", "1", "0", "800", ""], ["1", "2", "800", "1700", "2.125"]]


def test_the_cursor_crosses_tiers_and_a_path_is_lit(net):
    with Screen() as screen:
        start(screen, net, "--theme", "mono")
        screen.press("m")
        screen.wait_for("Tier 2: 1 switch,", "›□ spine1", "Health 1 2 3 4", "Hosts 5 7 9 0", "Quality")
        screen.press("Down", "Right", "c")
        screen.wait_for("By load", "3 of 3")
        screen.press("c", "c", "c", "Enter")
        screen.wait_for("Map › leaf2")
        screen.press("P")
        screen.type("node4 mlx5_0")
        screen.wait_for("↔")
        screen.press("m")
        screen.wait_for("not crossed", "· spine1", "· leaf1", "□ leaf2")


def test_an_xdr_box_is_one_switch():
    demo = "--demo=xdr", "-b", "-d", "0", "--view"
    chips = [row for row in rows(ibtop(*demo, "nodes").stdout) if row["kind"] == "switch"]
    assert 4 * sum(int(row["switches"]) for row in rows(ibtop(*demo, "tiers").stdout)) == len(chips) > 0


def test_ticks_are_hidden_where_the_share_is_known():
    with Screen(160, 30) as screen:
        screen.start("--demo", "-d", "0.2")
        screen.wait_for("Traffic")
        screen.press("4")
        assert "TICKS" not in screen.wait_for("LOST Gb/s", "F was full already")


@pytest.mark.parametrize("options, keys, rounds", [([], ["W", "y"], 2), ([], ["W", "n"], 0), (["--readonly"], ["W"], 0)])
def test_lane_wait_is_cleared_only_on_screen_and_only_after_a_yes(net, tmp_path, options, keys, rounds):
    def lane(guid):
        return net.perfquery(net.lid(guid), 9, "--vlxmitcounters")["PortVLXmitWait3"]

    def let_sweeps_pass():
        for count in 771, 772, 773:
            net.set(LEAF2, 10, SymbolErrorCounter=count)
            screen.wait_for(f" {count} ")

    net.set(LEAF1, 9, PortXmitWait=2**32 - 1, **FULL_LANE)
    net.set(LEAF2, 9, **FULL_LANE)
    with Screen(140, 30) as screen:
        start(screen, net, *options, LD_PRELOAD=WIRE, WIRE_LOG=tmp_path / "log", WIRE_US=0)
        screen.press("4")
        screen.wait_for("leaf1/9", "F: the lane has waited at some time")
        for key in keys:
            screen.press(key)
            if key == "W":
                screen.wait_for("--readonly forbids" if options else "Keep clearing them")
        for again in range(rounds):
            if again:
                net.set(LEAF1, 9, **FULL_LANE)
            screen.wait_until(lambda _: lane(LEAF1) == 0)
        screen.press("3")
        let_sweeps_pass()
        net.set(LEAF1, 9, **FULL_LANE)
        screen.press("4")
        screen.wait_for("F: the lane has waited at some time")
        net.set(LEAF1, 9, PortVLXmitWaitCounters__PortVLXmitWaitCounters1=65535)
        screen.wait_for("VL1 ")
        screen.press("q")
        screen.wait_for("status=0")
    net.set(LEAF1, 9, PortVLXmitWaitCounters__PortVLXmitWaitCounters1=0)
    assert lane(LEAF1) == lane(LEAF2) == 65535
    assert net.perfquery(net.lid(LEAF1), 9)["PortXmitWait"] == 2**32 - 1
    assert sum(map(int, re.findall(r"sets=(\d+)", (tmp_path / "log").read_text()))) == rounds


def test_a_job_lights_the_leaves_of_its_hosts():
    job = "81204"
    with Screen(120, 30) as screen:
        screen.start("--demo", "-d", "0.2")
        screen.wait_for("Traffic", "b/s")
        screen.press("7", "/")
        screen.type(job)
        screen.wait_until(lambda _: job in screen.selected())
        screen.press("m")
        text = screen.wait_for(f"Map of job {job}", "not crossed", "new errors")
    cables = rows(ibtop("--demo", "-b", "-d", "0", "--view", "links", "--job", job).stdout)
    leaves = {leaf for cable in cables for leaf in re.findall(r"leaf\d+", " ".join(cable.values()))}
    assert set(re.findall(r"[□?◆▲●] (leaf\d+) ", text.replace("\n", " \n"))) == leaves
    assert "· leaf" in text
