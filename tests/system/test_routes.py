"""Routes that OpenSM made in ibsim, against ibtracert and dump_fts; and faults planted in them."""
import gzip
import os
import random
import re
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from program import BUILD, ibtop, rows
from screen import Screen
from subnet import LEAF1, LEAF2, SPINE, WIRE, guid_text, subnet, until
from test_structure import Cabling, every, names

FIRMWARE = {"LD_PRELOAD": f"{BUILD}/tests/preload/firmware.so"}
ADAPTIVE = FIRMWARE | {"FIRMWARE_ADAPTIVE": "1"}
# The directed routes to the switches of the small subnet, and the LID of node3 mlx5_0 on leaf2/1.
ROUTE_TO = {LEAF1: "0,1", SPINE: "0,1,9", LEAF2: "0,1,9,3"}
NODE3 = 8


def fat_tree(folder):
    """Any other ibnetdiscover file of two tiers can take its place."""
    if other := os.environ.get("ROUTES_TOPOLOGY"):
        data = Path(other).read_bytes()
        return (gzip.decompress(data) if other.endswith(".gz") else data).decode()
    cabling = Cabling()
    cabling.hosts(names("leaf", 6), 12)
    cabling.trunks(every(names("leaf", 6), names("spine", 3)) * 2)
    with cabling.running(folder):
        return (folder / "net.txt").read_text()


def host_ports(net):
    """LID, port GUID and the switch's GUID."""
    text = net.run("ibnetdiscover", "--ports").stdout
    return [(int(lid), guid, switch) for lid, guid, switch, rest in re.findall(
        r"^CA +(\d+) +\d+ (0x\w+) .* - SW +\d+ +\d+ (0x\w+) (.*)", text, re.M) if "Aggregation" not in rest]


@contextmanager
def routed(folder, monkeypatch, engine, lmc):
    topology = folder / "routed.txt"
    topology.write_text(re.sub(r"lid \d+", "lid 0", fat_tree(folder)) if lmc else fat_tree(folder))
    with subnet(topology) as net:
        hosts = host_ports(net)
        switches = set(re.findall(r"^Switch\s*: (0x\w+)", net.run("ibswitches").stdout, re.M))
    (folder / "roots").write_text("\n".join(switches - {leaf for _, _, leaf in hosts}) + "\n")
    (folder / "hosts").write_text("\n".join(guid for _, guid, _ in hosts) + "\n")
    monkeypatch.setenv("FABRIC_SM", f"-R {engine} -a {folder}/roots -u {folder}/hosts "
                                    + (f"-r -l {lmc}" if lmc else ""))
    with subnet(topology) as net:
        log = Path(net.environment["FABRIC_DIR"], "sm-main/log").read_text()
        assert f"{engine} tables configured" in log
        yield net


def traced(net, start, end):
    """Each hop's exit, and the port that it enters."""
    text = net.run("ibtracert", start, end).stdout
    return re.findall(r"^\[(\d+)\] -> \w+ port \{0x\w+\}\[(\d+)\]", text, re.M)


def path(run, *arguments, **options):
    return rows(run("path", "--format", "csv", *arguments, **options).stdout)


def way(hops, direction):
    return [(hop["port"], hop["peer_port"]) for hop in hops if hop["direction"] == direction]


@pytest.mark.parametrize("engine, lmc", [("minhop", 0), ("updn", 0), ("ftree", 0), ("minhop", 2)])
def test_paths_are_those_of_ibtracert(tmp_path, monkeypatch, engine, lmc):
    with routed(tmp_path, monkeypatch, engine, lmc) as net:
        recording = tmp_path / "recording"
        ports = net.view("routes", "--record", recording, "-n", 1)
        assert "bad-route" not in [row["kind"] for row in net.view("findings")]
        listed = Counter()
        for table in net.run("dump_fts", "-n").stdout.split("Unicast lids")[1:]:
            listed.update((re.search(r"guid (0x\w+)", table)[1], int(port))
                          for port in re.findall(r"^0x\w+ (\d+)", table, re.M))
        assert ports and all(int(row["destinations"]) == listed[row["guid"], int(row["port"])]
                             for row in ports)
        lids = [lid for lid, _, _ in host_ports(net)]
        chance = random.Random(1)
        for number in range(int(os.environ.get("ROUTES_PATHS", 12))):
            start, end = (lid + chance.randrange(1 << lmc) for lid in chance.sample(lids, 2))
            hops = (path(ibtop, "--replay", recording, start, end) if number % 4 else
                    path(net.ibtop, "-d", 0, start, end))
            assert way(hops, "out") == traced(net, start, end) != []
            assert way(hops, "back") == traced(net, end, start)


def plant(net, switch, lid, port):
    net.run(BUILD / "tests/programs/plant_route", ROUTE_TO[switch], lid, port)
    assert re.search(rf"^0x{lid:04x} {port:03}",
                     net.run("ibroute", "-D", "-a", "-n", ROUTE_TO[switch]).stdout, re.M)


@pytest.mark.parametrize("switch, port, words, sources", [
    (SPINE, 255, "black hole", 4), (LEAF2, 7, "port 7", 8), (LEAF2, 3, "wrong node, node4 mlx5_0", 8),
    (LEAF2, 9, "loop", 8), (SPINE, 1, "loop", 4)])
def test_a_planted_fault_is_one_finding_at_its_switch(tmp_path, switch, port, words, sources):
    (tmp_path / "jobs").write_text("1 ada node[1,3]\n2 bob node[2,4]\n")
    with subnet() as net:
        plant(net, switch, NODE3, port)
        findings = net.view("findings", "--jobs", tmp_path / "jobs", "--record", tmp_path / "recording")
        [finding] = [row for row in findings if row["kind"] == "bad-route"]
        assert (finding["guid"], finding["severity"], finding["jobs"]) == (guid_text(switch), "critical", "1")
        assert words in finding["why"]
        assert f"{sources} host ports cannot reach node3 mlx5_0" in finding["why"]
        assert "unreachable" not in [row["kind"] for row in findings]
    assert "the route breaks" in ibtop("path", "--replay", tmp_path / "recording", "node1", "node3",
                                       status=2).stderr
    ibtop("path", "--replay", tmp_path / "recording", "node2", "node4")
    assert "bad-route" in ibtop("check", "--replay", tmp_path / "recording", status=2).stdout


def test_a_broken_path_ends_at_its_switch():
    with subnet() as net:
        plant(net, SPINE, NODE3, 255)
        hops = path(net.ibtop, "-d", 0, "node1 mlx5_0", NODE3, status=2)
        last = [hop for hop in hops if hop["direction"] == "out"][-1]
        assert (last["guid"], last["port"]) == (guid_text(SPINE), "") and "black hole" in last["why"]
        assert len(way(hops, "back")) == 4


def test_an_entry_that_no_host_uses_is_no_fault():
    with subnet() as net:
        plant(net, LEAF2, 2, 255)  # leaf1's own LID
        assert "bad-route" not in [row["kind"] for row in net.view("findings")]


def test_a_fault_opens_in_a_running_watch_and_closes_when_mended(tmp_path):
    with subnet() as net, net.watch("--view", "summary", "--route-period", 0.5,
                                    "--event-log", tmp_path / "log") as batches:
        def logged(kind):
            return lambda _: re.search(f"{kind}.*bad-route", (tmp_path / "log").read_text())
        next(batches)
        plant(net, SPINE, NODE3, 255)
        until(batches, logged("finding-open"))
        plant(net, SPINE, NODE3, 3)
        until(batches, logged("finding-close"))


def test_the_routes_are_read_again_after_a_cable_is_pulled_and_that_raises_nothing(tmp_path):
    def uplinks(batch):
        return [row["destinations"] for row in batch
                if row["guid"] == guid_text(LEAF1) and row["port"] in ("9", "10")]
    with subnet() as net, net.watch("--view", "routes", "--event-log", tmp_path / "log") as batches:
        before = uplinks(next(batches))
        assert "0" not in before
        net.say(f"Unlink {net.place(LEAF1, 10)}")
        net.set(LEAF1, 10, LinkDownedCounter=1)
        until(batches, lambda batch: uplinks(batch) == [str(sum(map(int, before))), "0"])
    assert "link-down" in (log := (tmp_path / "log").read_text()) and "bad-route" not in log


def test_each_switch_says_whether_it_routes_adaptively_and_the_worst_candidate_leads():
    with subnet() as net:
        def hops(env):
            return [hop for hop in path(net.ibtop, "-d", 0, "node1 mlx5_0", "node3 mlx5_0", env=env)
                    if hop["direction"] == "out"]
        assert [hop["route"] for hop in hops(None)] == ["static"] + ["unknown"] * 3
        assert [hop["route"] for hop in hops(FIRMWARE)] == ["static"] * 4
        net.set(SPINE, 2, SymbolErrorCounter=500)
        found = [(hop["hop"], hop["port"], hop["route"]) for hop in hops(ADAPTIVE)]
        assert found[:3] == [("1", "1", "static"), ("2", "10", "adaptive"), ("2", "9", "adaptive")]
        assert sorted(found[3:]) == [("3", "3", "adaptive"), ("3", "4", "adaptive"), ("4", "1", "adaptive")]


def test_between_hosts_each_rail_meets_its_like():
    with subnet() as net:
        hops = path(net.ibtop, "-d", 0, "node1", "node4")
    assert [(hop["rail"], hop["node"]) for hop in hops if hop["hop"] == "1"] == [
        ("1", "node1 mlx5_0"), ("1", "node4 mlx5_0"), ("2", "node1 mlx5_1"), ("2", "node4 mlx5_1")]


def test_a_path_reads_only_its_own_switches(tmp_path):
    with subnet() as net:
        net.ibtop("path", "-d", 0, "node1", "node2", env={"LD_PRELOAD": str(WIRE), "WIRE_LOG": "log"})
        assert set(re.findall(r"sets=(\d+)", Path(net.folder, "log").read_text())) == {"0"}
        # A sweep of this subnet would wait for leaf2, and a pass over the tables too.
        net.say(*(f"Error {net.place(LEAF2, port)} 100 25" for port in (9, 10)))
        assert len(path(net.ibtop, "-d", 0, "node1", "node2")) == 8
        assert "beyond leaf2 is not known" in net.ibtop("path", "-d", 0, "node1", "node3", status=1).stderr
        assert {row["destinations"] for row in net.view("routes") if row["guid"] == guid_text(LEAF2)} == {""}


def test_a_table_that_cannot_be_read_is_no_ok(tmp_path):
    with subnet() as net:
        net.say(*(f"Error {net.place(LEAF2, port)} 100 25" for port in (9, 10)))
        assert "routes of 1 switch, leaf2, were not" in net.ibtop("check", "-d", 0.05, status=3).stdout
        net.ibtop("check", "-d", 0.05, "--node", "node3")
        net.ibtop("check", "-d", 0.05, "--route-period", 0)
        net.ibtop("record", tmp_path / "recording", "-d", 0.05, "-n", 8)
    ibtop("check", "--replay", tmp_path / "recording", status=3)
    ibtop("check", "--replay", tmp_path / "recording", "--route-period", 0)


def test_only_jobs_that_cross_a_bad_trunk_are_named(tmp_path):
    (tmp_path / "jobs").write_text("1 ada node[1-2]\n2 bob node[2-3]\n3 cy node4\n")
    with subnet() as net:
        assert any(port in ("9", "10") for port, _ in traced(net, 6, NODE3))
        for port in (9, 10):
            net.set(LEAF1, port, SymbolErrorCounter=500)

        def jobs(*options, **more):
            found = net.view("findings", "--jobs", tmp_path / "jobs", *options, **more)
            return {(row["jobs"], row["maybe_jobs"]) for row in found}
        assert jobs() == jobs(env=FIRMWARE) == {("2", "")}
        assert jobs(env=ADAPTIVE) == jobs("--route-period", 0) == {("", "1 2")}


def test_a_job_within_one_leaf_only_may_miss_its_uplinks(tmp_path):
    cabling = Cabling()
    for host in range(12):
        cabling.adapter(f"leaf{host // 2}", f"n{host} mlx5_0")
    cabling.trunks(every([f"leaf{leaf}" for leaf in range(6)], names("spine", 3)), without=("leaf1", "spine2"))
    (tmp_path / "jobs").write_text("1 ada n[2-3]\n2 bob n[3-4]\n3 cy n[6-9]\n")
    with cabling.running(tmp_path) as net:
        [finding] = net.view("findings", "--jobs", tmp_path / "jobs")
        idle = net.ibtop("check", "-d", "0", "--jobs", tmp_path / "jobs", "--job", 2, status=1).stdout
    assert "fabric? maybe" in idle
    assert (finding["kind"], finding["jobs"], finding["maybe_jobs"]) == ("uplinks-short", "2", "1")


def test_a_path_shows_a_marginal_link(tmp_path):
    (tmp_path / "links").write_text(f"{NODE3} 1 1e-4 1e-9 45 1000\n")
    with subnet() as net:
        hops = path(net.ibtop, "-d", 0, "node1", "node3",
                    env=FIRMWARE | {"FIRMWARE_LINKS": str(tmp_path / "links")})
    assert [(hop["direction"], hop["hop"], hop["rail"]) for hop in hops if "symbol BER" in hop["why"]] == [
        ("out", "4", "1"), ("back", "1", "1")]


def demo(*arguments, **options):
    return ibtop(*arguments, "--demo-virtual-clock", **options)


def test_the_planes_of_a_cable_are_one_rail():
    hops = path(demo, "--demo=xdr", "gpu-0001", "gpu-0012")
    starts = Counter(hop["rail"] for hop in hops if (hop["direction"], hop["hop"]) == ("out", "1"))
    assert starts == {str(rail): 4 for rail in range(1, 9)}


def test_a_pass_adds_under_a_twentieth_to_the_requests():
    def requests(period):
        return sum(int(row["mads"]) for row in rows(demo(
            "-b", "--demo=healthy", "--demo-adapters", 1000, "--view", "summary", "-n", 30,
            "--route-period", period).stdout))
    assert 1.005 < requests(1) / requests(0) < 1.05


def test_a_tree_tells_the_hosts_that_send_from_those_that_suffer():
    tree = rows(demo("-b", "--demo=slow-receiver", "--view", "tree").stdout)
    [root] = [row for row in tree if row["role"] == "root"]
    senders = [row for row in tree if row["role"] == "sends"]
    assert senders and all(float(row["tx_gbps"]) > 0 for row in senders)
    assert "suffers" in {row["role"] for row in tree}
    [receiver] = rows(demo("-b", "--demo=slow-receiver", "--view", "hosts",
                           "--filter", root["peer_node"].split()[0]).stdout)
    waiting = {(row["guid"], row["port"]) for row in tree}
    for row in [row for row in tree if row["role"] in ("sends", "suffers") and "gpu" in row["node"]][:12]:
        hops = path(demo, "--demo=slow-receiver", row["guid"], root["peer_guid"])
        stays = all((hop["guid"], hop["port"]) in waiting for hop in hops if hop["direction"] == "out")
        assert (stays and row["jobs"] == receiver["jobs"]) == (row["role"] == "sends")


@pytest.mark.parametrize("arguments, status, cause", [
    (["gpu-0001"], 3, "FROM TO"), (["gpu-0001", "gpu-0001"], 3, "the same"),
    (["--no-such-option"], 3, "no-such-option"), (["gpu-0001", "gpu-0002", "-o", "x"], 3, "'x'"),
    (["gpu-0001", "gpu-0002", "--route-period", 0], 3, "--route-period"),
    (["gpu-0001", "nobody"], None, "nobody")])
def test_wrong_ends_name_their_cause(arguments, status, cause):
    result = demo("path", "--demo=quiet", *arguments, status=status)
    assert cause in result.stderr and result.returncode not in (0, 2) and not result.stdout


def test_a_key_opens_the_path():
    with Screen(100, 30) as screen:
        screen.start("--demo=healthy", "--demo-adapters", 64)
        screen.wait_for("Hosts")
        screen.wait_for("Tb/s")
        screen.press("9", "/")
        screen.type("gpu-0002")
        screen.wait_until(lambda _: "gpu-0002" in screen.selected())
        screen.press("P")
        screen.wait_for("Path from here")
        screen.type("gpu-0005")
        screen.wait_for("gpu-0002 ↔ gpu-0005", "No fault on these hops", "back", "gpu-0005 mlx5_1")
