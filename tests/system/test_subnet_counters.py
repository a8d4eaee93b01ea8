"""Counters on an ibsim subnet, against perfquery and iblinkinfo."""
import re

import pytest

from fixtures import net_for_the_file
from program import BUILD
from subnet import LEAF1, LEAF2, SPINE, WIRE, adapter, guid_text, row_of, until

LANES = range(16)
# For each attribute: perfquery's option, and each field's name and width.
ATTRIBUTES = {
    "PortCounters": ("", {
        "SymbolErrorCounter": 16, "LinkErrorRecoveryCounter": 8, "LinkDownedCounter": 8,
        "PortRcvErrors": 16, "PortRcvRemotePhysicalErrors": 16, "PortRcvSwitchRelayErrors": 16,
        "PortXmitDiscards": 16, "PortXmitConstraintErrors": 8, "PortRcvConstraintErrors": 8,
        "LocalLinkIntegrityErrors": 4, "ExcessiveBufferOverrunErrors": 4, "VL15Dropped": 16,
        "PortXmitWait": 32}),
    "PortCountersExtended": ("-x", dict.fromkeys([
        "PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts",
        "PortUnicastRcvPkts", "PortMulticastXmitPkts"], 64)),
    "PortRcvErrorDetails": ("-E", dict.fromkeys([
        "PortLocalPhysicalErrors", "PortMalformedPktErrors", "PortBufferOverrunErrors",
        "PortDLIDMappingErrors", "PortVLMappingErrors", "PortLoopingErrors"], 16)),
    "PortXmitDiscardDetails": ("-D", dict.fromkeys([
        "PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards",
        "PortSwHOQLifetimeLimitDiscards"], 16)),
    "PortOpRcvCounters": ("--oprcvcounters", {"PortOpRcvPkts": 32, "PortOpRcvData": 32}),
    "PortFlowCtlCounters": ("--flowctlcounters", {"PortXmitFlowPkts": 32, "PortRcvFlowPkts": 32}),
    "PortVLOpPackets": ("--vloppackets", {f"PortVLOpPackets{n}": 16 for n in LANES}),
    "PortVLOpData": ("--vlopdata", {f"PortVLOpData{n}": 32 for n in range(15)}),
    "PortVLXmitFlowCtlUpdateErrors": ("--vlxmitflowctlerrors",
                                      {f"PortVLXmitFlowCtlUpdateErrors{n}": 2 for n in LANES}),
    "PortVLXmitWaitCounters": ("--vlxmitcounters", {f"PortVLXmitWait{n}": 16 for n in LANES}),
}
# Of all management packets, only discovery's and store1's own cross this port.
QUIET = (LEAF2, 5)


def console_name(field):
    return (field.replace("MalformedPkt", "MalformedPacket").replace("Multicast", "MultiCast")
            .replace("PortVLXmitWait", "PortVLXmitWaitCounters"))


def slack(field):
    """What a few discoveries, and the requests to the far end, add to a port's traffic."""
    return 20000 if re.fullmatch("Port(Xmit|Rcv)(Data|Pkts)", field) else 0


def plant_everything(net, guid, port):
    """Gives every field a value of its own, near the top of its range."""
    planted, settings = {}, {}
    for attribute, (_, fields) in ATTRIBUTES.items():
        for index, (field, bits) in enumerate(fields.items()):
            planted[field] = 1 + index % 2 if bits == 2 else 2 ** min(bits, 62) - 2 - index % 12
            planted[field] -= index * 100000 if bits == 64 else 0
            settings[f"{attribute}__{console_name(field)}"] = planted[field]
    net.set(guid, port, **settings)
    return planted


def query_everything(net, lid, port):
    held = {}
    for option, fields in ATTRIBUTES.values():
        values = net.perfquery(lid, port, *option.split())
        held |= {field: values[field] for field in fields}
    return held


def test_every_link_is_as_iblinkinfo_sees_it(net):
    speeds = {"53.125": "HDR", "25.78125": "EDR"}
    pattern = (r'(0x\w{16}) ".*?" +(\d+) +(\d+)\[ *\] ==\( *(\d+)X +([\d.]+) Gbps Active.*?'
               r"==> +(0x\w{16}) +\d+ +(\d+)\[")
    # iblinkinfo names an adapter by its port's GUID, which ibsim makes the node's plus one.
    expected = {(int(guid, 16) & ~1, lid, port, f"{lanes}x", speeds[speed], int(peer, 16) & ~1, far)
                for guid, lid, port, lanes, speed, peer, far
                in re.findall(pattern, net.run("iblinkinfo", "--line").stdout)}
    shown = [(int(row["guid"], 16), row["lid"], row["port"], row["width"], row["speed"],
              int(row["peer_guid"], 16), row["peer_port"]) for row in net.view("ports")]
    assert len(shown) == 26
    assert set(shown) == expected


def test_deltas_are_exact_at_either_end(net):
    host = adapter(3, 1)
    with net.watch() as batches:
        assert {row["errors"] for row in next(batches)} == {"0"}
        net.set(host, 1, SymbolErrorCounter=77)
        row = row_of(until(batches, lambda rows: row_of(rows, host, 1)["errors"] != "0"), host, 1)
        assert (row["errors"], row["errors_total"], row["peer_port"]) == ("77", "77", "2")
        net.set(LEAF1, 3, PortXmitWait=123456)
        batch = until(batches, lambda rows: row_of(rows, LEAF1, 3)["xmit_wait"] != "0")
        assert row_of(batch, LEAF1, 3)["xmit_wait"] == "123456"
        assert (row_of(batch, host, 1)["errors"], row_of(batch, host, 1)["status"]) == ("0", "ok")
    assert net.perfquery(net.lid(host), 1)["SymbolErrorCounter"] == 77


def test_every_field_reads_as_perfquery_prints_it(net):
    def quiet_port(batch):
        return {row["counter"]: row for row in batch if row["port"] == str(QUIET[1])}

    lid = net.lid(LEAF2)
    with net.watch("--view", "counters", "--node", "leaf2") as batches:
        next(batches)
        planted = plant_everything(net, *QUIET)
        until(batches, lambda batch: quiet_port(batch)["PortVLXmitWait15"]["value"] != "0")
        next(batches)
        shown = quiet_port(next(batches))
    for field, queried in query_everything(net, lid, QUIET[1]).items():
        assert planted[field] <= int(shown[field]["value"]) <= queried, field
        assert queried <= planted[field] + slack(field), field


def group_of(field):
    if "Wait" in field:
        return "wait"
    return "traffic" if re.search(r"(Data|Pkts|Packets)\d*$", field) else "errors"


@pytest.mark.parametrize("group", ["errors", "wait", "traffic", "all"])
def test_a_reset_touches_only_what_was_asked(net, group):
    lid = net.lid(LEAF2)
    planted = plant_everything(net, *QUIET)
    net.set(LEAF2, 4, SymbolErrorCounter=9, PortXmitWait=9)
    result = net.ibtop("reset", "--node", "leaf2", "--port", QUIET[1], "--counters", group, "--yes")
    assert result.stdout == "leaf2/5: cleared\n"
    for field, value in query_everything(net, lid, QUIET[1]).items():
        # ibsim never clears the wide PortRcvPkts: it clears PortXmitPkts in its place.
        cleared = group in (group_of(field), "all") and field != "PortRcvPkts"
        assert 0 <= value - (0 if cleared else planted[field]) <= slack(field), field
    neighbour = net.perfquery(lid, 4)
    assert (neighbour["SymbolErrorCounter"], neighbour["PortXmitWait"]) == (9, 9)


def test_a_reset_asks_first_and_is_logged(net, tmp_path):
    lid = net.lid(SPINE)
    net.set(SPINE, 2, PortRcvErrors=5)
    for options in ({"input": "n\n"}, {"input": "\n"}, {}):
        refused = net.ibtop("reset", "--node", lid, status=1, **options)
        assert "the error counters of every cabled port of spine1 (4 ports)" in refused.stderr
    assert "--readonly" in net.ibtop("reset", "--all", "--yes", "--readonly", status=1).stderr
    assert net.perfquery(lid, 2)["PortRcvErrors"] == 5

    log = {"LD_PRELOAD": f"{BUILD}/tests/preload/syslog_to_file.so", "SYSLOG_FILE": f"{tmp_path}/log"}
    assert net.ibtop("reset", "--all", input="y\n", env=log).stdout.count(": cleared\n") == 26
    assert net.perfquery(lid, 2)["PortRcvErrors"] == 0
    assert "every cabled port of the fabric: 26 ports done, 0 failed" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("arguments, status, cause", [
    (["reset"], 2, "--node"),
    (["reset", "--all", "--port", "1"], 2, "--port needs --node"),
    (["reset", "--all", "--counters", "eror"], 2, "errors, wait, traffic or all"),
    (["reset", "--node", "leaf1", "--port", "7", "--yes"], 1, "leaf1 has no linked port 7"),
    (["-b", "--node", "leaf9"], 1, "no node has the name, GUID or LID 'leaf9'"),
    (["-b", "--node", "store"], 1, "did you mean 'store1 mlx5_0'"),
    (["-b", "-C", "mlx5_9"], 1, "this host has ibsim0/1"),
    (["-b", "--clear-full", "--readonly"], 2, "--readonly forbids"),
])
def test_a_mistake_gets_one_line(net, arguments, status, cause):
    lines = [line for line in net.ibtop(*arguments, status=status).stderr.splitlines()
             if "sim_connect" not in line]
    assert len(lines) == 1 and cause in lines[0]


def test_clear_full_clears_only_what_nears_its_limit(net):
    net.set(*QUIET, SymbolErrorCounter=49152, PortRcvErrors=49151)
    net.view("ports")
    assert net.perfquery(net.lid(LEAF2), 5)["SymbolErrorCounter"] == 49152
    assert row_of(net.view("ports", "--clear-full"), *QUIET)["status"] == "ok"
    held = net.perfquery(net.lid(LEAF2), 5)
    assert (held["SymbolErrorCounter"], held["PortRcvErrors"]) == (0, 49151)


def test_a_run_sets_nothing_and_floods_nobody(net, tmp_path):
    log = tmp_path / "wire"
    net.view("counters", "-n", "3", env={"LD_PRELOAD": str(WIRE), "WIRE_LOG": str(log)})
    counts = {}
    for name, count in re.findall(r"(\w+)=(\d+)", log.read_text()):  # discovery has a line of its own
        counts[name] = max(counts.get(name, 0), int(count))
    assert counts["sets"] == 0 and counts["perf_gets"] > 4 * 26 * 10
    assert counts["peak_perf_per_node"] == 4 and counts["peak_smps"] <= 8


def test_nodes_are_chosen_by_name_guid_or_lid(net):
    shown = net.view("ports", "--node", "node4 mlx5_0", "--node", guid_text(adapter(2, 1)),
                     "--node", net.lid(adapter(3, 0)))
    assert [row["node"] for row in shown] == ["node2 mlx5_1", "node3 mlx5_0", "node4 mlx5_0"]


def test_a_host_is_chosen_with_all_its_adapters(net):
    assert [row["node"] for row in net.view("ports", "--node", "node3")] == ["node3 mlx5_0", "node3 mlx5_1"]


def test_a_hosts_wait_has_no_share_while_its_tick_is_unknown(net):
    with net.watch("--view", "hosts", "-o", "host,xmit_wait,wait_share", "--filter", "node4") as batches:
        next(batches)
        net.set(adapter(4, 0), 1, PortXmitWait=5000)
        (row,) = until(batches, lambda batch: batch[0]["xmit_wait"] != "0")
    assert (row["xmit_wait"], row["wait_share"]) == ("5000", "")
