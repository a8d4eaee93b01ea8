"""`ibtop -b` on the demo fabric."""
import fcntl
import json
import re
import signal
import struct
import subprocess
import termios
import time
from datetime import datetime

import pytest
from program import IBTOP, ibtop, rows, run

DEMO = ("--demo-adapters", 32, "--demo-virtual-clock")
PROMISED = {
    "summary": "nodes ports ports_read mads sweep_s",
    "ports": "guid node lid port peer_guid peer_node peer_port state width speed interval_s "
             "tx_bytes rx_bytes tx_gbps rx_gbps errors errors_total xmit_wait status",
    "counters": "guid node port counter value delta status",
    "vl": "guid node port vl wait status",
    "events": "kind guid node port text",
    "links": "node port peer_node peer_port width speed tx_gbps rx_gbps utilisation errors",
    "errors": "node port errors errors_total kinds",
    "nodes": "guid node kind ports",
}


def batch(*options, scenario="mixed", **more):
    return ibtop("-b", f"--demo={scenario}", *DEMO, *options, **more).stdout


def endless(**streams):
    words = [IBTOP, "-b", "--demo", *DEMO, "-n", 0]
    return subprocess.Popen([str(word) for word in words], stderr=subprocess.PIPE, **streams)


def natural(text):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


@pytest.mark.parametrize("view", PROMISED)
def test_a_view_has_its_columns_and_the_same_values_in_csv_and_json(view):
    table = rows(batch("--view", view))
    objects = [json.loads(line, parse_float=str, parse_int=str)
               for line in batch("--view", view, "--format", "json").splitlines()]
    assert list(table[0])[0] == "time" and set(PROMISED[view].split()) <= set(table[0])
    assert table == [{name: value or "" for name, value in each.items()} for each in objects]


def test_every_listed_column_of_every_view_can_be_printed_and_sorted():
    listing = ibtop("--list-columns").stdout
    views = re.findall(r"^(\S+): a row is .*\n((?:  .*\n)+)", listing, re.MULTILINE)
    assert set(PROMISED) <= {view for view, _ in views}
    for view, lines in views:
        names = re.findall(r"^  [* ] (\S+)", lines, re.MULTILINE)
        output = batch("--view", view, "-o", ",".join(names), "-s", names[-1], "--top", 50)
        assert output.splitlines()[0].split(",") == names
    assert ibtop("--list-columns", "--view", "vl").stdout.count(": a row is") == 1


def test_intervals_follow_a_silent_baseline_under_one_header():
    table = rows(batch("--view", "summary", "-n", 3, "-d", 2.5, scenario="healthy"))
    times = [datetime.fromisoformat(row["time"]).timestamp() for row in table]
    assert [later - earlier for earlier, later in zip(times, times[1:])] == \
        pytest.approx([2.5, 2.5], abs=0.1)
    assert len(rows(batch("--view", "summary"))) == 1


def test_a_sweep_that_does_not_fit_the_interval_is_told_of_once():
    options = ("-b", "--demo=healthy", *DEMO, "--view", "summary", "-n", 3)
    assert ibtop(*options, "--max-rate", 20).stderr.count("more than -d 1:") == 1
    assert ibtop(*options).stderr == ""


def test_rates_are_bytes_over_the_ports_own_interval():
    busy = [row for row in rows(batch(scenario="healthy")) if int(row["tx_bytes"]) > 1e9]
    assert busy
    for row in busy:
        expected = int(row["tx_bytes"]) * 8 / float(row["interval_s"]) / 1e9
        assert float(row["tx_gbps"]) == pytest.approx(expected, rel=1e-5)


def test_links_has_each_cable_of_ports_once():
    def cables(view):
        return [frozenset([(row["guid"], row["port"]), (row["peer_guid"], row["peer_port"])])
                for row in rows(batch("--view", view, scenario="healthy"))]
    assert set(cables("links")) == set(cables("ports"))
    assert 2 * len(cables("links")) == len(cables("ports"))


def test_rows_are_ordered_filtered_and_cut():
    table = rows(batch(scenario="unreachable"))
    assert table == sorted(table, key=lambda row: (natural(row["node"]), row["guid"],
                                                   int(row["port"])))
    table = rows(batch())
    known = [row for row in table if row["tx_bytes"]]
    unknown = [row for row in table if not row["tx_bytes"]]
    assert rows(batch("-s", "tx_bytes", "--top", 5)) == \
        sorted(known, key=lambda row: -int(row["tx_bytes"]))[:5]
    assert rows(batch("-s", "tx_bytes", "--reverse")) == \
        sorted(known, key=lambda row: int(row["tx_bytes"])) + unknown
    guid = table[0]["guid"]
    assert rows(batch("--filter", guid.upper())) == \
        [row for row in table if guid in (row["guid"], row["peer_guid"])]
    nonzero = rows(batch("--nonzero"))
    assert 0 < len(nonzero) < len(table)
    assert nonzero == [row for row in table if row["status"] == "full" or any(
        int(row[name] or 0) for name in ("errors", "errors_total", "xmit_wait"))]


def test_columns_are_chosen_as_in_lsblk():
    def header(*options):
        return batch(*options).splitlines()[0]
    assert header("-o", "+mtu") == header() + ",mtu"
    assert header("-o", "PORT, node,time,port") == "time,port,node"
    assert header("-o", "node", "-o", "+lid") == "time,node,lid"


@pytest.mark.parametrize("view", ["ports", "links", "nodes"])
def test_hostile_names_stay_text(view):
    outputs = {form: batch("--view", view, "--format", form, scenario="hostile-names")
               for form in ("csv", "json", "text")}
    objects = [json.loads(line) for line in outputs["json"].split("\n")[:-1]]
    for output in outputs.values():
        assert output.replace("\n", "").isprintable()
    assert outputs["text"].count("\n") == outputs["csv"].count("\n") == len(objects) + 1
    pairs = [(row[name], each[name] or "") for row, each in zip(rows(outputs["csv"]), objects)
             for name in ("node", "peer_node") if name in row]
    assert any(name.startswith("=") for _, name in pairs) and any('"' in name for _, name in pairs)
    for cell, name in pairs:
        assert cell == ("'" + name if name.startswith(tuple("=+-@")) else name)


@pytest.mark.parametrize("options, message", [
    ("-b --view nonesuch", "unknown view 'nonesuch': the views are summary, ports"),
    ("-b -o node,nonesuch", "unknown column 'nonesuch': the ports view has guid, node"),
    ("-b --view vl -s mtu", "unknown column 'mtu': the vl view has"),
    ("-b -o ,", "--output needs names of columns"),
    ("-b --format xml", "unknown format 'xml': the formats are csv"),
    ("-b --top 0", "--top needs a whole number"),
    ("-b --format prometheus --nonzero", "takes no --nonzero"),
    ("-b --re=1", "ambiguous option '--re'"),
    ("-b --nonesuch", "unknown option '--nonesuch'"),
    ("--format json", "--format is for batch: add -b"),
])
def test_wrong_usage_gets_one_line(options, message):
    result = ibtop("--demo", *options.split(), status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_peers_are_named_when_the_fabric_is_read_too():
    def view(name, *options):
        return rows(ibtop("-b", "--demo", "--demo-virtual-clock", "--view", name, *options).stdout)

    nodes = {row["lid"]: row["node"] for row in view("ports")}
    plain, named = ({row["qpn"]: row["peer"] for row in view("qps", *options)}
                    for options in ([], ["--name-peers"]))
    by_lid = {qpn: peer.split() for qpn, peer in plain.items() if peer.startswith("LID ")}
    assert by_lid
    for qpn, (_, lid, number) in by_lid.items():
        assert named[qpn] == f"{nodes[lid]} {number}"


def test_a_closed_pipe_ends_the_run_quietly():
    with endless(stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"time,")
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_full_disk_fails_the_run():
    with open("/dev/full", "wb") as full, endless(stdout=full) as process:
        assert process.wait(60) == 1
        assert process.stderr.read() == b"ibtop: cannot write the output: No space left on device\n"


def test_a_closed_standard_output_fails_the_run():
    result = run("sh", "-c", 'exec "$@" >&-', "sh", IBTOP, "-b", "--demo", *DEMO, status=1)
    assert result.stderr == "ibtop: cannot write the output: Bad file descriptor\n"


def test_a_signal_ends_the_run_at_a_whole_interval():
    with endless(stdout=subprocess.PIPE, bufsize=0) as process:
        header = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        table = rows((header + process.stdout.read()).decode())
        assert process.wait(60) == 0
    assert len(table) % len(rows(batch())) == 0 and table[-1]["status"]


def test_a_signal_ends_the_run_when_nobody_reads():
    with endless(stdout=subprocess.PIPE) as process:
        fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 65536)
        while struct.unpack("i", fcntl.ioctl(process.stdout, termios.FIONREAD, b"...."))[0] < 32768:
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.wait(60) == 0
