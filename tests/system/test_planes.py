"""XDR on ibsim: boxes of four chips, cables of four links, and no LID-routed SMPs."""
import re
from contextlib import contextmanager

import pytest
from program import BUILD, IBTOP, rows, run
from subnet import adapter, guid_text, row_of, subnet, until

PLANES = (1, 2, 3, 4)
BOXES = ("spine1", "spine2", "leaf1", "leaf2", "leaf3", "leaf4")
HOSTS, RAILS, UPLINKS = range(1, 7), range(4), 2
CABLES = len(HOSTS) * len(RAILS) + 4 * 2 * UPLINKS
XDR = {"LD_PRELOAD": str(BUILD / "tests/preload/firmware.so"), "FIRMWARE_NO_LID_SMPS": "1"}


def chip(box, plane):
    return 0xA000 + BOXES.index(box) * 0x100 + (plane - 1) * 0x20


def write_topology(path, leave_out=lambda box, port, plane: False):
    """Rail N of host H is on port H of leaf N + 1, and uplinks are on ports 9 to 12."""
    nodes, links = {}, []
    for box in BOXES:
        for plane in PLANES:
            own, name = chip(box, plane), f"MF0;{box}:Q3400_RA/U{plane}"
            nodes[own] = ("Switch", 150, 0xD2F4, chip(box, 1), name)
            nodes[own + 4] = ("Ca", 1, 0xCF09, chip(box, 1), "Mellanox Technologies Aggregation Node")
            links += [(own, 150, own + 4, 1, "4xHDR")]
            links += [(own, 144 + other, chip(box, other), 144 + plane, "1xEDR")
                      for other in PLANES if other > plane]
        nodes[chip(box, 2) + 8] = ("Rt", 8, 0xC839, chip(box, 1), f"MF0;{box}:Q3400_RA/U2/RT")
        links += [(chip(box, 2), 149, chip(box, 2) + 8, 2, "4xHDR")]
    for rail, leaf in enumerate(BOXES[2:]):
        for host in HOSTS:
            own = adapter(host, rail)
            nodes[own] = ("Ca", 4, 0x1023, own, f"gpu{host} mlx5_{rail}")
            links += [(chip(leaf, plane), host, own, plane, "1xXDR")
                      for plane in PLANES if not leave_out(leaf, host, plane)]
        links += [(chip(leaf, plane), 9 + i, chip(BOXES[i // UPLINKS], plane),
                   1 + rail * UPLINKS + i % UPLINKS, "1xXDR")
                  for i in range(2 * UPLINKS) for plane in PLANES if not leave_out(leaf, 9 + i, plane)]

    def identity(guid):
        return f'"{"H" if nodes[guid][0] == "Ca" else nodes[guid][0][0]}-{guid:016x}"'

    ends = links + [(far, there, near, here, rate) for near, here, far, there, rate in links]
    text = f"# Initiated from node {adapter(1, 0):016x} port {adapter(1, 0) + 1:016x}\n"
    for guid, (kind, ports, device, system, name) in nodes.items():
        own = sorted(end for end in ends if end[0] == guid)
        if own:
            text += (f"\nvendid=0x2c9\ndevid={device:#x}\nsysimgguid={system:#x}\n"
                     f'{kind.lower()}guid={guid:#x}\n{kind}\t{ports} {identity(guid)}\t\t# "{name}"\n')
        for _, here, far, there, rate in own:
            text += f'[{here}]\t{identity(far)}[{there}]\t\t# "{nodes[far][4]}" lid 0 {rate}\n'
    path.write_text(text)
    return path


@contextmanager
def xdr_subnet(folder, **options):
    with subnet(write_topology(folder / "xdr.txt", **options)) as net:
        net.environment |= XDR
        yield net


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    with xdr_subnet(tmp_path_factory.mktemp("xdr")) as net:
        yield net


@pytest.fixture
def net(tmp_path):
    with xdr_subnet(tmp_path) as own:
        yield own


def each_plane(net, command, box, port, planes=PLANES):
    net.say(*(f"{command} {net.place(chip(box, plane), port)}" for plane in planes))


def findings(net, *arguments):
    return net.view("findings", "-o", "kind,label,peer_label,panel,why", *arguments)


def watch_findings(net):
    return net.watch("--view", "findings", "-o", "time,kind,label,peer_label,why")


def test_the_rig_drops_lid_routed_smps(healthy):
    assert healthy.run("smpquery", "-D", "nodeinfo", "0,1").stdout
    assert healthy.run("smpquery", "nodeinfo", healthy.lid(chip("leaf1", 1)), status=None).returncode


def test_a_healthy_fabric_is_ok(healthy):
    assert healthy.ibtop("check", "-d", "0.2").stdout.startswith("OK")
    assert findings(healthy) == []


def test_chips_are_switches_links_are_cables_and_planes_are_rails(healthy):
    summary, = healthy.view("summary")
    assert (summary["switches"], summary["adapters"]) == ("6", "24")
    assert {row["host"]: row["rails"] for row in healthy.view("hosts")} == {
        f"gpu{host}": "4" for host in HOSTS}
    links = healthy.view("links", "-o", "label,peer_label,width,rate_gbps,panel,peer_panel")
    cables = {row["label"]: row for row in links if row["panel"]}
    assert len(cables) == len([row for row in links if row["panel"]]) == CABLES
    # The rig has no speed above HDR: 50 Gb/s a lane.
    assert {(row["width"], float(row["rate_gbps"])) for row in cables.values()} == {("4x", 200)}
    assert (cables["leaf2/5"]["peer_label"], cables["leaf2/5"]["panel"]) == ("gpu5 mlx5_1", "3/1")
    assert (cables["leaf2/12"]["peer_label"], cables["leaf2/12"]["peer_panel"]) == ("spine2/4", "2/2")


@pytest.mark.parametrize("name", ["leaf2/5", "leaf2/3/1", "leaf2:sw3p1"])
def test_a_cable_is_named_by_label_or_panel_and_has_a_port_on_each_plane(healthy, name):
    ports = healthy.view("ports", "--node", name)
    assert [(row["guid"], row["port"], row["plane"], row["status"]) for row in ports] == [
        (guid_text(chip("leaf2", plane)), "5", str(plane), "ok") for plane in PLANES]
    assert len(healthy.view("links", "--node", name)) == 1


def test_a_switch_is_named_with_all_its_chips(healthy):
    assert {row["guid"] for row in healthy.view("ports", "--node", "leaf3")} == {
        guid_text(chip("leaf3", plane)) for plane in PLANES}
    assert {row["guid"] for row in healthy.view("ports", "--node", "leaf3/U2")} == {
        guid_text(chip("leaf3", 2))}


@pytest.mark.parametrize("made_on", [adapter(1, 0), adapter(4, 2)])
def test_a_cached_start_reads_every_port(healthy, tmp_path, made_on):
    healthy.run("ibnetdiscover", "--cache", tmp_path / "cache", env={"SIM_HOST": f"H-{made_on:016x}"})
    ports = healthy.view("ports", "--load-cache", tmp_path / "cache")
    assert len(ports) == len(healthy.view("ports"))
    assert {row["status"] for row in ports} == {"ok"}


def test_a_cached_start_finds_its_way_around_a_cable_that_was_pulled(net, tmp_path):
    net.run("ibnetdiscover", "--cache", tmp_path / "cache")
    each_plane(net, "Unlink", "leaf1", 9)
    net.run("sm-wait", "main", "SUBNET UP", 2, env={"LD_PRELOAD": ""})
    ports = net.view("ports", "--load-cache", tmp_path / "cache", "--node", "gpu3")
    assert [row["status"] for row in ports] == ["ok"] * 16


def test_cables_that_moved_since_the_cache_are_followed_and_never_misread(net, tmp_path):
    net.run("ibnetdiscover", "--cache", tmp_path / "cache")
    net.set(adapter(3, 1), 2, PortRcvSwitchRelayErrors=4321)
    for plane in PLANES:  # two uplinks of the first leaf change spines, and two hosts change ports
        for box, one, other, far in (("leaf1", 9, 11, [(chip(spine, plane), 1) for spine in BOXES[:2]]),
                                     ("leaf2", 3, 4, [(adapter(host, 1), plane) for host in (3, 4)])):
            near = [net.place(chip(box, plane), port) for port in (other, one)]
            net.say(*(f"Unlink {end}" for end in near),
                    *(f"Link {end} {net.place(*peer)}" for end, peer in zip(near, far)))
    with net.watch("--load-cache", tmp_path / "cache") as batches:
        def has_settled(batch):
            holders = [(row["guid"], row["port"]) for row in batch if row["errors_total"] == "4321"]
            assert holders in ([], [(guid_text(adapter(3, 1)), "2")])
            return {row["status"] for row in batch} == {"ok"} and row_of(
                batch, adapter(3, 1), 2)["peer_port"] == "4"

        until(batches, has_settled)


def test_a_plan_counts_cables_and_switches_too(net, tmp_path):
    (tmp_path / "plan").write_text(net.run("ibnetdiscover").stdout)
    each_plane(net, "Unlink", "leaf2", 3)
    each_plane(net, "Unlink", "leaf3", 4, [2])
    net.say(*(f'Unlink "S-{chip("spine2", plane):016x}"' for plane in PLANES))

    def kinds():
        return sorted((row["kind"], row["label"]) for row in findings(net, "--expect", tmp_path / "plan"))

    until(iter(kinds, None), lambda found: found == [
        ("degraded", "leaf3/4"), ("missing", "leaf2/3"), ("missing", "spine2")], most=20)


def test_a_switch_that_lacks_a_chip_is_one_finding(net):
    net.say(f'Unlink "S-{chip("leaf3", 2):016x}"')
    found, = until(iter(lambda: findings(net), None), lambda found: len(found) == 1, most=20)
    assert (found["kind"], found["label"]) == ("degraded", "leaf3") and "lacks plane 2" in found["why"]


def test_a_damaged_cable_is_one_finding_that_names_its_planes(net):
    with net.watch("--view", "summary") as sweeps, watch_findings(net) as batches:
        next(sweeps)
        for step in range(1, 4):
            net.set(chip("leaf2", 2), 5, SymbolErrorCounter=300 * step)
            net.set(adapter(5, 1), 4, SymbolErrorCounter=200 * step)
            next(sweeps), next(sweeps)
        found = until(batches, lambda batch: "planes" in batch[0]["why"])
    assert [(row["kind"], row["label"], row["peer_label"]) for row in found] == [
        ("bad-cable", "leaf2/5", "gpu5 mlx5_1")]
    assert found[0]["why"].endswith("on planes 2 and 4")


@pytest.mark.parametrize("port, plane", [(5, 1), (5, 3), (10, 1)])
def test_a_cable_that_lacks_a_plane_is_degraded_and_nothing_else(tmp_path, port, plane):
    with xdr_subnet(tmp_path, leave_out=lambda *link: link == ("leaf2", port, plane)) as net:
        found, = findings(net)
        row, = net.view("links", "--node", f"leaf2/{port}")
    assert found["kind"] == "degraded" and f"leaf2/{port}" in (found["label"], found["peer_label"])
    assert found["why"].startswith(f"plane {plane} is down") and "150 Gb/s in place of 200" in found["why"]
    assert row["width"] == "3x"


def test_missing_cables_count_once(tmp_path):
    with xdr_subnet(tmp_path, leave_out=lambda *link: link[:2] in (("leaf2", 10), ("leaf3", 4))) as net:
        found = {row["kind"]: row for row in findings(net)}
        assert len(findings(net)) == len(found) == 2
    assert found["uplinks-short"]["label"] == "leaf2"
    assert found["uplinks-short"]["why"].endswith("have 4: 1 of 2 cables to spine1")
    assert found["rail-missing"]["why"].endswith("have 4: it lacks mlx5_2")


def test_a_plane_and_then_its_cable_go_down(net):
    net.set(chip("leaf4", 1), 1, SymbolErrorCounter=900)  # a note, so that each interval has a row
    with watch_findings(net) as batches:
        def kinds(batch):
            return [row["kind"] for row in batch if row["label"] != "leaf4/1"]

        next(batches)
        each_plane(net, "Unlink", "leaf2", 5, [1])
        until(batches, lambda batch: kinds(batch) == ["degraded"])
        each_plane(net, "Unlink", "leaf2", 5, [2, 3, 4])
        found = until(batches, lambda batch: kinds(batch) == ["link-down"])
    assert re.search("3 of the host's 4 rails are up.*; on all 4 planes$", found[0]["why"])


def test_a_reset_clears_every_plane_of_the_cable_and_no_other(net):
    for plane in PLANES:
        net.set(chip("leaf2", plane), 5, SymbolErrorCounter=7)
        net.set(chip("leaf2", plane), 6, SymbolErrorCounter=7)
    net.ibtop("reset", "--node", "leaf2/3/1", "--yes")
    held = {port: [net.perfquery(net.lid(chip("leaf2", plane)), port)["SymbolErrorCounter"]
                   for plane in PLANES] for port in (5, 6)}
    assert held == {5: [0] * 4, 6: [7] * 4}


@pytest.mark.parametrize("errors, total", [((5, 5, 5, 5), 5), ((5, 0, 2, 0), 7)])
def test_errors_that_an_adapter_repeats_on_each_plane_count_once(net, errors, total):
    for plane, count in zip(PLANES, errors):
        net.set(adapter(5, 1), plane, SymbolErrorCounter=count)
    row, = net.view("links", "--node", "leaf2/5")
    assert int(row["errors_total"]) == total


@pytest.mark.parametrize("repeats", [1, 4])
def test_traffic_counts_once_whatever_an_adapters_planes_count(net, repeats):
    words, total = 10 ** 8, 0
    with net.watch("--view", "hosts", "--node", "gpu5") as batches:
        next(batches)
        for plane in PLANES:
            net.set(adapter(5, 1), plane, PortCountersExtended__PortXmitData=words * repeats)
            net.set(chip("leaf2", plane), 5, PortCountersExtended__PortRcvData=words)
        for _, (row,) in zip(range(100), batches):
            total += int(row["tx_bytes"])
            if total > 3.9 * 4 * words and int(row["tx_bytes"]) < words:
                break
    assert total == pytest.approx(4 * 4 * words, rel=0.01)


def demo(*arguments):
    return run(IBTOP, *arguments, "--demo=xdr", "--demo-virtual-clock", status=None).stdout


def test_the_demo_has_one_damaged_plane_and_one_lost():
    found = rows(demo("-b", "--view", "findings", "-d", "5"))
    assert sorted(row["kind"] for row in found if row["severity"] != "note") == ["bad-cable", "degraded"]
    assert re.search(r"on plane 2; leaf\d+/\d+ is \d+/[12] on the panel", demo("check"))


def test_the_demos_hosts_send_what_its_switches_take_in():
    taken_in = sum(float(row["rx_gbps"]) for row in rows(demo("-b", "--view", "ports"))
                   if re.match("gpu|store", row["peer_node"]) and row["rx_gbps"])
    hosts = sum(float(row["tx_gbps"]) for row in rows(demo("-b", "--view", "hosts")))
    total, = rows(demo("-b", "--view", "summary"))
    assert taken_in > 1000
    assert hosts == pytest.approx(taken_in, rel=0.001) == float(total["traffic_gbps"])


@pytest.mark.parametrize("view", ["links", "findings", "hosts"])
def test_a_replay_groups_planes_as_the_run_did(tmp_path, view):
    live = demo("-b", "-n", "3", "--view", view, "--demo-adapters", "32", "--record", tmp_path / "run")
    assert len(rows(live)) > 3
    assert run(IBTOP, "-b", "-n", "3", "--view", view, "--replay", tmp_path / "run").stdout == live


def test_a_quantum_2_has_panel_names_and_no_planes():
    row, = rows(run(IBTOP, "-b", "--demo=healthy", "--demo-virtual-clock", "--node", "leaf02/9/1").stdout)
    assert (row["port"], row["panel"], row["peer_panel"], row["plane"]) == ("17", "9/1", "", "")


def test_a_path_keeps_to_its_planes(net):
    def ways(*ends):
        hops = rows(net.ibtop("path", "-d", "0", "--format", "csv", *ends).stdout)
        assert all(int(hop["port"]) < 145 for hop in hops), "a link inside a box"
        return [(hop["rail"], hop["peer_node"][-1]) for hop in hops
                if (hop["direction"], hop["hop"]) == ("out", "1")]

    assert ways("leaf1/1", "leaf2/5") == [("1", plane) for plane in "1234"]
    each_plane(net, "Unlink", "leaf2", 3, planes=[1])
    net.run("sm-wait", "main", "SUBNET UP", "2")
    expected = [(rail, plane) for rail in "1234" for plane in "1234" if (rail, plane) != ("2", "1")]
    assert ways("gpu2", "gpu3") == ways("gpu3", "gpu2") == expected


def test_the_ticket_disables_each_plane_of_the_cable_and_nothing_from_another_host(tmp_path):
    def disabled(env=None):
        """Whom the commands would reach: ibsim hangs once a port is disabled."""
        stand_in = 'ibportstate() { smpquery -D nodeinfo $2 | grep ^Guid; echo $3 $4; }'
        said = net.run("sh", "-c", "\n".join([stand_in, *commands]), env=env).stdout
        return re.findall(r"(0x\w+)\n(\d+) disable", said)

    with xdr_subnet(tmp_path, leave_out=lambda *link: link == ("leaf2", 5, 3)) as net:
        ticket = net.ibtop("check", "-d", "0.05", status=1).stdout
        assert "port 5, panel 3/1" in ticket
        commands = re.findall(r"case .* esac", ticket)
        assert disabled() == [(guid_text(chip("leaf2", plane)), "5") for plane in reversed(PLANES)]
        assert disabled({"SIM_HOST": f"H-{chip('spine1', 1) + 4:016x}"}) == []
