"""A key for each port: the walker, the subnet manager's files, and where keys must never show."""
import re
import subprocess

import pytest

from fixtures import net_for_the_file
from keyed import Keyed, manager_files
from program import BUILD, IBTOP, ibtop, rows
from scraping import request, serving
from screen import Screen
from subnet import LEAF1, LEAF2, SMALL, SPINE, adapter, guid_text, row_of, subnet, until
from test_planes import xdr_subnet
from test_structure import Cabling, every, names

BATCH = ("-b", "-d", "0", "-t", "50")
LINKED_PORTS = 26


@pytest.fixture
def keyed(net, tmp_path):
    return Keyed(net, tmp_path)


def both_discoveries(net):
    return net.run(BUILD / "tests/programs/two_discoveries", manager_files(net) / "guid2mkey").stdout


def test_the_walker_finds_what_libibnetdisc_does(net):
    assert both_discoveries(net) == f"12 nodes, {LINKED_PORTS} linked ports\n"


def test_they_agree_on_loops_rings_old_speeds_and_two_ported_adapters(tmp_path):
    cabling = Cabling()
    ring = names("ring", 7)
    cabling.hosts(ring, 1)
    cabling.trunks([*zip(ring, ring[1:] + ring[:1]), *every(ring[:2], ["top"]), ("ring1", "top")])
    for rate in ("4xFDR10", "4xQDR", "1xSDR", "2xHDR", "4xFDR"):
        cabling.adapter("ring3", f"old{rate} HCA-1", rate)
    cabling.adapter("top", "Mellanox Technologies Aggregation Node")
    twice = cabling.add("Ca", "twice mlx4_0")
    for leaf in ("ring2", "ring5"):
        cabling.join(cabling.switch(leaf), twice)
    top = cabling.switch("top")
    top["ports"] += [(top, len(top["ports"]) + 2, "4xHDR"), (top, len(top["ports"]) + 1, "4xHDR")]
    linked = sum(len(node["ports"]) for node in cabling.nodes)
    with cabling.running(tmp_path) as shaped:
        assert both_discoveries(shaped) == f"{len(cabling.nodes)} nodes, {linked} linked ports\n"


def test_planes_are_walked_alike_and_read_with_their_keys(tmp_path):
    with xdr_subnet(tmp_path) as planes:
        assert re.fullmatch(r"78 nodes, \d+ linked ports\n", both_discoveries(planes))
        keyed = Keyed(planes, tmp_path)
        keyed.env["LD_PRELOAD"] += ":" + planes.environment["LD_PRELOAD"]
        assert keyed.ibtop("check", "-d", "0.05").stdout.startswith("OK")
        assert "from a cache" in keyed.ibtop("check", "-d", "0.05", "--node", "gpu4").stdout
        assert keyed.violations() == []


def test_the_rig_refuses_and_counts_a_wrong_key(keyed):
    keyed.net.run("smpquery", "-D", "nodeinfo", "0,1", env=keyed.env, status=255)
    assert set(keyed.violations()) == {LEAF1}
    keyed.net.run("smpquery", "-y", keyed.keys[LEAF1], "-D", "nodeinfo", "0,1", env=keyed.env)


def test_every_port_is_read_without_a_violation(keyed):
    ports = rows(keyed.ibtop(*BATCH).stdout)
    assert [port["status"] for port in ports] == ["ok"] * LINKED_PORTS
    assert "from a cache" in keyed.ibtop("check", "-d", "0.05", "--node", "node3").stdout
    assert "spine1" in keyed.ibtop("path", "-d", "0.05", "node1", "node4").stdout
    keyed.net.set(LEAF2, 1, SymbolErrorCounter=7)
    keyed.ibtop("reset", "--node", "leaf2", "--yes")
    assert keyed.net.perfquery(keyed.net.lid(LEAF2), 1)["SymbolErrorCounter"] == 0
    assert keyed.violations() == []


@pytest.mark.parametrize("guid, near, links", [(adapter(3, 1) + 1, LEAF2, ""),
                                               (LEAF2, SPINE, "which 2 links lead to")])
def test_a_node_without_a_key_is_one_finding_and_is_left_alone(keyed, guid, near, links):
    keyed.withhold(guid)
    [finding] = rows(keyed.ibtop(*BATCH, "-n", "4", "--view", "findings").stdout)[-1:]
    assert (finding["kind"], finding["guid"]) == ("unreachable", guid_text(near))
    assert all(words in finding["why"] for words in ("no M_Key", guid_text(guid), links))
    assert "1 warning" in keyed.ibtop("check", "-d", "0.05", status=1).stdout
    assert keyed.violations() == []


def test_a_link_that_the_manager_has_not_seen_is_left_alone(keyed):
    neighbors = keyed.given / "neighbors"
    neighbors.write_text(re.sub(f".*{adapter(4, 0) + 1:x}.*\n", "", neighbors.read_text()))
    [finding] = rows(keyed.ibtop(*BATCH, "--view", "findings").stdout)
    assert (finding["guid"], finding["port"]) == (guid_text(LEAF2), "3")
    assert "'neighbors' lacks this link" in finding["why"]
    assert keyed.violations() == []


@pytest.mark.parametrize("guid", [adapter(1, 0) + 1, LEAF1])
def test_without_a_key_for_the_first_hop_it_says_whose(keyed, guid):
    keyed.withhold(guid)
    assert guid_text(guid) in keyed.ibtop(*BATCH, status=1).stderr
    assert keyed.violations() == []


def test_keys_that_rotate_are_read_again(keyed):
    """A packet that leaves just as the keys change may be refused, but no later one."""
    late = adapter(4, 1)
    keyed.withhold(late + 1)
    with keyed.net.watch(keyed.option, "--recheck", "0.2", env=keyed.env) as batches:
        assert len(next(batches)) == LINKED_PORTS - 1
        assert keyed.violations() == []
        keyed.rotate()
        batch = until(batches, lambda batch: len(batch) == LINKED_PORTS and
                      all(port["status"] == "ok" for port in batch))
        refused = keyed.violations()
        for _ in range(4):
            next(batches)
    assert row_of(batch, late, 1)["node"] == "node4 mlx5_1"
    assert keyed.violations() == refused


def test_a_key_that_comes_late_starts_a_discovery(keyed):
    keyed.withhold(LEAF2)
    with keyed.net.watch(keyed.option, "--recheck", "0", env=keyed.env) as batches:
        assert len(next(batches)) < LINKED_PORTS
        keyed.withhold()
        until(batches, lambda batch: len(batch) == LINKED_PORTS)
    assert keyed.violations() == []


def test_a_file_that_goes_bad_leaves_the_keys_in_use(keyed):
    keyed.withhold(adapter(4, 1) + 1)
    with keyed.net.watch(keyed.option, "--recheck", "0.2", env=keyed.env) as batches:
        next(batches)
        (keyed.given / "temporary").write_text("half a li")
        (keyed.given / "temporary").replace(keyed.given / "guid2mkey")
        for _ in range(4):
            assert {port["status"] for port in next(batches)} == {"ok"}
        keyed.withhold()
        until(batches, lambda batch: len(batch) == LINKED_PORTS)
    assert keyed.violations() == []


def test_a_cache_with_other_cabling_sends_no_key_astray(keyed, tmp_path):
    swapped = tmp_path / "swapped.txt"
    swapped.write_text(re.sub("b[34]0(?=[01])", lambda guid: "b40" if guid[0] == "b30" else "b30",
                              SMALL.read_text()))
    with subnet(swapped) as earlier:
        earlier.run("ibnetdiscover", "--cache", tmp_path / "old")
    ports = rows(keyed.ibtop(*BATCH, "--load-cache", tmp_path / "old").stdout)
    assert row_of(ports, LEAF2, 1)["peer_guid"] == guid_text(adapter(3, 0))
    assert keyed.violations() == []


def test_one_key_listed_for_every_port_needs_no_neighbors(keyed):
    for place in (keyed.truth, keyed.given):
        (place / "guid2mkey").write_text("".join(f"{guid:#018x} 0x5ec2e7\n" for guid in keyed.guids))
    (keyed.given / "neighbors").unlink()
    assert len(rows(keyed.ibtop(*BATCH).stdout)) == LINKED_PORTS
    assert keyed.violations() == []


def test_different_keys_need_neighbors(keyed):
    (keyed.given / "neighbors").unlink()
    assert "'neighbors' beside it" in keyed.ibtop(*BATCH, status=1).stderr


def test_no_key_is_in_anything_that_ibtop_writes_or_starts(keyed, tmp_path):
    keyed.withhold(adapter(4, 1) + 1)
    out = tmp_path / "out"
    out.mkdir()
    keyed.env["LD_PRELOAD"] += f":{BUILD}/tests/preload/syslog_to_file.so"
    keyed.env["SYSLOG_FILE"] = str(out / "syslog")
    vendor = f"--vs_key-file={keyed.given}/guid2mkey"
    child = (f"cat /proc/$$/cmdline /proc/$$/environ /proc/$PPID/cmdline > {out}/child; "
             f"grep core /proc/$PPID/limits > {out}/limit; cat > {out}/events")
    results = [keyed.ibtop(*BATCH, "-n", "3", vendor, "--record", out / "run.ibtop", "--syslog",
                           "--event-log", out / "log", "--on-event", child),
               keyed.ibtop("check", "-d", "0.05", vendor, status=1),
               keyed.ibtop("reset", "--node", "node2", "--yes")]
    views = re.findall(r"^(\w+):", ibtop("--list-columns").stdout, re.M)
    assert "findings" in views
    results += [ibtop("-b", "--replay", out / "run.ibtop", "--view", view, "--format", "json",
                      status=None) for view in views]
    packed = [out / "run.ibtop", *(tmp_path / "cache/ibtop").iterdir()]
    files = [*out.iterdir(), *packed]
    assert len(files) == 8 and all(path.stat().st_size for path in files)
    assert re.search(r"core file size +0 +0", (out / "limit").read_text())
    written = b"".join([*(path.read_bytes() for path in files), *map(unpacked, packed),
                        *((result.stdout + result.stderr).encode() for result in results)])
    assert keyed.leaks(written) == []
    assert keyed.leaks((keyed.truth / "guid2mkey").read_bytes())


def test_no_key_is_in_the_metrics_or_on_the_screen(keyed):
    keyed.withhold(adapter(4, 1) + 1)
    options = (keyed.option, f"--vs_key-file={keyed.given}/guid2mkey", "-d", "0.2")
    with serving("on-fabric", IBTOP, "serve", *options, **keyed.net.options(keyed.env)) as port:
        shown = request(port)[1]
    assert "node3 mlx5_0" in shown
    rig = keyed.net.options(keyed.env)["env"]
    settings = [f"{name}={value}" for name, value in rig.items()
                if name.startswith(("FABRIC_", "IBSIM_", "SIM_", "PATH", "ASAN_", "LSAN_", *keyed.env))]
    with Screen(200, 60) as screen:
        screen.start(*options, before=("env", *settings, "on-fabric"))
        shown += screen.wait_for("no M_Key")
        for key in "1234567890":
            for press in (key, "Enter"):
                before = screen.text()
                screen.press(press)
                shown += screen.wait_until(lambda text, before=before: text != before)
    assert "mlx5_0" in shown.split("no M_Key", 1)[1]
    assert keyed.leaks(shown.encode()) == []


def unpacked(path):
    data = subprocess.check_output(["zstd", "-dc"], input=path.read_bytes())
    assert b"mlx5_0" in data
    return data


SECRET = "5ec2e75ec2e7"


@pytest.mark.parametrize("option", ["--m_key-file", "--vs_key-file"])
@pytest.mark.parametrize("text, line", [
    (f"0xa000 0x1\n\n0xa100 0x{SECRET}z\n", 3), (f"0xa000 0x1\n0x{SECRET}\n", 2),
    (f"0x{SECRET}\n0xa000 0x1\n", 2), (f"0xa000 0x{SECRET} 0x2\n", 1), (f"a000 0x{SECRET}\n", 1),
    (f"0xa000 0x1\n0xa000 0x{SECRET}\n", 2), (f"0xa000 0x{SECRET}{SECRET}\n", 1),
    (f"0xa000,0x{SECRET}\n", 1), (f"0xa000 {SECRET}\n", 1)])
def test_a_malformed_file_is_refused_by_line_and_not_repeated(net, tmp_path, option, text, line):
    (tmp_path / "keys").write_text(text)
    result = net.ibtop("-b", option, tmp_path / "keys", status=1)
    assert f"keys:{line}: " in result.stderr
    assert SECRET not in (result.stdout + result.stderr).lower()


def test_malformed_neighbors_are_refused_by_line(keyed):
    (keyed.given / "neighbors").write_text(f"0xa000:1 0xa100:9\n\n0xa000 0x{SECRET}\n")
    message = keyed.ibtop(*BATCH, status=1).stderr
    assert "neighbors:3: " in message and SECRET not in message


def test_the_keyed_demo_has_one_node_without_a_key():
    demo = ("-b", "--demo=keyed", "--demo-virtual-clock", "-d", "30", "-n", "25")
    last = rows(ibtop(*demo, "--view", "summary").stdout)[-1]
    assert (last["adapters"], last["ports_read"]) == ("399", last["ports"])
    findings = rows(ibtop(*demo, "--view", "findings").stdout)
    assert len({(row["kind"], row["guid"], row["port"]) for row in findings}) == 1
    assert "no M_Key" in findings[-1]["why"]
