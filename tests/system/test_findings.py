"""Faults planted in ibsim, and the verdict of `ibtop check` on them and on the demo."""
import re
import time

import pytest

from fixtures import net_for_each_test
from program import BUILD, ibtop, rows, run
from subnet import LEAF1, LEAF2, SMALL, SPINE, adapter, guid_text, subnet, until

VIRTUAL = "--demo-virtual-clock"
KINDS = ["bad-cable", "flapping", "degraded", "link-down", "miscabled", "missing", "uplinks-short",
         "congestion-root", "slow-receiver", "discards", "rail-imbalance", "unreachable",
         "counter-full", "old-errors", "threshold", "rail-missing"]


def places(batch):
    return {(row["kind"], int(row["guid"], 16), row["port"]) for row in batch}


def watch_findings(net, *options):
    """An interval without findings has no rows, so a note on the spine marks each."""
    net.set(SPINE, 1, PortXmitConstraintErrors=1)
    return net.watch("--view", "findings", *options)


MARK = ("old-errors", SPINE, "1")


def await_findings(batches, *expected):
    return until(batches, lambda batch: places(batch) == {MARK, *expected}, most=100)[0]


def variant(tmp_path, *changes):
    """The small subnet, with each pattern replaced."""
    text = SMALL.read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.M)
        assert count, pattern
    path = tmp_path / "variant.txt"
    path.write_text(text)
    return path


def test_an_untouched_subnet_is_clean_and_matches_its_own_listing(net, tmp_path):
    assert net.ibtop("check", "-d", "0").stdout.startswith("OK: 0 critical, 0 warnings, 0 notes")
    for options in ([], ["--grouping"], ["--full"]):
        listing = tmp_path / "listing"
        listing.write_text(net.run("ibnetdiscover", *options).stdout)
        assert net.view("findings", "--expect", listing) == []


def test_errors_at_the_adapter_name_the_cable_and_spare_bystanders(net):
    with watch_findings(net) as batches:
        await_findings(batches)
        net.set(SPINE, 3, PortRcvRemotePhysicalErrors=500)
        net.set(adapter(3, 1), 1, SymbolErrorCounter=500)
        row = await_findings(batches, ("bad-cable", adapter(3, 1), "1"))
    assert (row["peer_guid"], row["peer_port"]) == (guid_text(LEAF2), "2")
    assert row["why"].startswith("500 symbol errors") and "towards node3 mlx5_1" in row["why"]


def test_a_pulled_cable_and_then_a_flap(net):
    with watch_findings(net) as batches:
        await_findings(batches)
        net.say(f"Unlink {net.place(LEAF2, 3)}")
        net.set(LEAF2, 3, LinkDownedCounter=1)
        assert await_findings(batches, ("link-down", LEAF2, "3"))["peer_node"] == "node4 mlx5_0"
        net.say(f"ReLink {net.place(LEAF2, 3)}")
        await_findings(batches)
        for count in (2, 3):
            net.set(LEAF2, 3, LinkDownedCounter=count)
            net.set(adapter(4, 0), 1, LinkDownedCounter=count)
        await_findings(batches, ("flapping", LEAF2, "3"))
        for _ in range(10):
            assert places(next(batches)) == {MARK, ("flapping", LEAF2, "3")}


def test_a_dead_switch_is_one_finding(net):
    with watch_findings(net) as batches:
        await_findings(batches)
        net.say(f'Unlink "S-{LEAF2:016x}"')
        net.set(SPINE, 3, LinkDownedCounter=1)
        net.set(SPINE, 4, LinkDownedCounter=1)
        until(batches, lambda batch: "is gone" in batch[0]["why"])
        assert "5 adapters" in await_findings(batches, ("unreachable", LEAF2, ""))["why"]


def test_discards_with_their_cause(net):
    with watch_findings(net) as batches:
        await_findings(batches)
        net.set(LEAF1, 4, PortXmitDiscardDetails__PortSwHOQLifetimeLimitDiscards=40, PortXmitDiscards=40)
        until(batches, lambda batch: "head of the queue" in batch[0]["why"])
        await_findings(batches, ("discards", LEAF1, "4"))


def test_wait_is_followed_to_a_slow_receiver(net):
    chain = [(LEAF2, 3), (SPINE, 3), (LEAF1, 9)]
    with watch_findings(net) as batches:
        await_findings(batches)
        start = time.monotonic()

        def stall_until_found(batch):
            ticks = int((time.monotonic() - start) * 4e8)
            net.say(*(f"PerformanceSet {net.place(*port)} PortCounters.PortXmitWait={ticks % 2**32}"
                      for port in chain))
            return "2 ports wait on it" in batch[0]["why"]

        batch = until(batches, stall_until_found)
    assert places(batch) == {MARK, ("slow-receiver", LEAF2, "3")}


def test_totals_are_judged_as_ibqueryerrors_judges_them(net, tmp_path):
    limits = tmp_path / "thresholds"
    limits.write_text("PortRcvSwitchRelayErrors=0x10\nVL15Dropped=010\n")
    for port, (relay, dropped) in enumerate([(16, 8), (17, 0), (0, 9), (0, 0)], 1):
        net.set(LEAF1, port, PortRcvSwitchRelayErrors=relay, VL15Dropped=dropped)
    theirs = net.run("ibqueryerrors", "--skip-sl", "--threshold-file", limits, status=None).stdout
    ports = re.findall(r"port (\d+): \[", theirs)
    assert ports == ["2", "3"]
    assert places(net.view("findings", "--threshold-file", limits)) == {
        ("threshold", LEAF1, port) for port in ports}
    assert net.ibtop("check", "-d", "0", "--threshold-file", limits, status=1).stdout.startswith("WARNING")


def test_the_topology_is_judged_in_the_first_interval(tmp_path):
    fabric = variant(tmp_path, (r'^(\[3\]\t"H-0+b200".*|.*"S-0+a100"\[3\].*)4xHDR', r"\g<1>1xHDR"),
                     (r'^(\[4\]\t"H-0+b410".*|.*"S-0+a200"\[4\].*)4xHDR', r"\g<1>4xEDR"),
                     (r'^(\[4\]\t"S-0+a200"\[10\]|\[10\]\t"S-0+a000"\[4\]).*\n', ""))
    degraded = {("degraded", LEAF1, "3"), ("degraded", LEAF2, "4"), ("uplinks-short", LEAF2, "")}
    with subnet(fabric) as net:
        assert places(net.view("findings")) == degraded
        why = {row["port"]: row["why"] for row in net.view("links") if row["guid"] == guid_text(LEAF1)}
        assert why["3"] == "1x HDR, where 3 siblings are 4x HDR" and why["4"] == ""
        found = places(net.view("findings", "--expect", SMALL))
        assert found - degraded in ({("missing", SPINE, "4")}, {("missing", LEAF2, "10")})

        configuration = tmp_path / "ibtop.ini"
        configuration.write_text("[silence]\ndegraded = node2, leaf2/4\nuplinks-short = leaf*\n")
        assert "3 silenced" in net.ibtop("check", "-d", "0", "--config", configuration).stdout


def test_swapped_cables_say_what_is_and_what_should_be(net, tmp_path):
    plan = variant(tmp_path, (r'^\[1\](\t"H-0+b300")', r"[6]\1"), (r'^\[2\](\t"H-0+b310")', r"[1]\1"),
                   (r'^\[6\](\t"H-0+b300")', r"[2]\1"), (r'^\[1\]\(b3[01]1\).*\n', ""))
    assert sorted((row["kind"], row["why"]) for row in net.view("findings", "--expect", plan)) == [
        ("miscabled", "leaf2/1 is plugged into node3 mlx5_0, and should be plugged into node3 mlx5_1"),
        ("miscabled", "leaf2/2 is plugged into node3 mlx5_1, and should be plugged into node3 mlx5_0")]


def test_check_never_calls_clean_what_it_could_not_read(net, tmp_path):
    net.set(LEAF1, 9, PortXmitWait=2**32 - 1)
    assert "leaf1/9, could hide congestion" in net.ibtop("check", "-d", "0", status=3).stdout
    net.set(LEAF1, 9, PortXmitWait=0)

    net.say(f"Error {net.place(adapter(4, 1), 1)} 100 18")
    result = net.ibtop("check", "-d", "0", "-t", "20", status=None)
    assert result.returncode in (1, 3) and "node4 mlx5_1, could not be read" in result.stdout


@pytest.mark.parametrize("node, ports, leading_there", [
    (adapter(4, 1), [1], {(LEAF2, "4")}), (LEAF2, [9, 10], {(SPINE, "3"), (SPINE, "4")})])
def test_a_node_that_is_silent_from_the_start_is_unreachable(net, node, ports, leading_there):
    net.say(*(f"Error {net.place(node, port)} 100 17" for port in ports))  # NodeInfo
    found = net.view("findings", "-n", "3", "-t", "20")
    assert places(found) == {("unreachable", *place) for place in leading_there}
    assert "did not answer discovery" in net.ibtop("check", "-d", "0", "-t", "20", status=1).stdout


def test_a_switch_that_is_silent_from_the_start_is_one_finding(tmp_path):
    more = {5: 6, 6: 7, 7: 8, 8: 11}  # four more cables, from the spine's port to leaf2's
    down = "".join(f'[{a}]\t"S-{LEAF2:016x}"[{b}]\t# "leaf2" lid 3 4xHDR\n' for a, b in more.items())
    up = "".join(f'[{b}]\t"S-{SPINE:016x}"[{a}]\t# "spine1" lid 1 4xHDR\n' for a, b in more.items())
    fabric = variant(tmp_path, (r'^\[4\]\t"S-0+a200".*\n', r"\g<0>" + down),
                     (r'^\[10\]\t"S-0+a000"\[4\].*\n', r"\g<0>" + up))
    configuration = tmp_path / "ibtop.ini"
    with subnet(fabric) as net:
        net.say(*(f"Error {net.place(LEAF2, port)} 100 17" for port in (9, 10, *more.values())))
        found = net.view("findings", "-n", "3", "-t", "20")
        assert places(found) == {("unreachable", SPINE, "3")}
        assert re.fullmatch(r"6 links .* spine1/3, spine1/4, spine1/5 and 3 more", found[-1]["why"])
        marked = {(row["guid"], int(row["port"]))
                  for row in net.view("links", "-n", "3", "-t", "20") if row["why"]}
        assert marked == {(guid_text(SPINE), port) for port in range(3, 9)}

        configuration.write_text("[silence]\nunreachable = spine1/3\n")
        found = net.view("findings", "-n", "3", "-t", "20", "--config", configuration)
        assert places(found) == {("unreachable", SPINE, "4")} and "5 links" in found[-1]["why"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_scenario_of_the_demo_shows_its_kind_steadily(kind):
    found = rows(ibtop("-b", "--view", "findings", "-n", "15", f"--demo={kind}",
                       "--demo-adapters", "200", VIRTUAL).stdout)
    times = sorted({row["time"] for row in found})[-8:]
    assert len(times) == 8
    for moment in times:
        assert kind in {row["kind"] for row in found if row["time"] == moment}


@pytest.mark.parametrize("scenario, status, word", [
    ("healthy", 0, "OK"), ("old-errors", 0, "OK"), ("degraded", 1, "WARNING"), ("mixed", 2, "CRITICAL")])
def test_check_exits_as_a_monitoring_plugin(scenario, status, word):
    assert ibtop("check", f"--demo={scenario}", VIRTUAL, status=status).stdout.startswith(word + ": ")


@pytest.mark.parametrize("options, message", [
    (["--nonsense"], "unknown option"), (["--demo", "-n", "0"], "must end"),
    (["--local", "--demo"], "cannot take --demo"), (["--demo", "--expect", "/nonexistent"], "cannot open"),
    (["--demo", "--config", "/nonexistent"], "cannot open"), (["--demo", "--node", "nobody"], "nobody"),
    (["--demo=slow-receiver", VIRTUAL, "-n", "1"], "too few intervals")])
def test_check_could_not_tell(options, message):
    result = ibtop("check", *options, status=3)
    assert message in result.stdout + result.stderr


def test_a_short_run_of_the_score():
    table = run(BUILD / "tests/programs/score", 12, 2).stdout
    planted, found = re.search(r"\| All \| (\d+) \| (\d+)", table).groups()
    assert int(planted) >= 12 and found == planted


def test_a_flaps_span_covers_every_interval_that_counted_a_drop():
    found = rows(ibtop("-b", "--demo=flapping", "--demo-adapters", 48, VIRTUAL, "-n", 3, "-d", 10,
                       "--view", "findings").stdout)
    spans = [re.search(r"times in (\d+) s", row["why"])[1] for row in found if row["kind"] == "flapping"]
    assert len(spans) > 1 and [int(span) - int(spans[0]) for span in spans] == [0, 10, 20][:len(spans)]
