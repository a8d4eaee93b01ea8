"""Real queue pairs, in the Soft-RoCE guest. queue_pairs.sh says what happens there."""
import itertools
import json
from pathlib import Path

import pytest

from guest import ADDRESS, run_in_guest
from program import rows

MTU = 4096


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    script = Path(__file__).with_name("queue_pairs.sh").read_text()
    return run_in_guest(script, tmp_path_factory.mktemp("guest"))


def held(guest, name):
    """The rows of held_pair's sender and of its receiver, and its pid."""
    _, pid, *numbers = guest.file(f"{name}.log").splitlines()[0].split()
    watched = [row for row in rows(guest.file(f"{name}.csv")) if row["pid"]]
    sender, receiver = ([row for row in watched if row["qpn"] == qpn] for qpn in numbers)
    return sender, receiver, pid


def total(found, column):
    return sum(int(row[column] or 0) for row in found)


@pytest.mark.parametrize("name", ["perftest", "perftest-unprivileged"])
def test_a_running_program_shows_with_its_pid_and_rate(guest, name):
    server, client = ([row for row in guest.rows(name) if row["pid"] == pid]
                      for pid in guest.file("perftest.pids").split())
    assert total(client, "tx_packets") > 0 and total(server, "rx_packets") > 0
    assert total(client, "rx_packets") == total(server, "tx_packets") == 0
    for row in client:
        assert (row["command"], row["type"], row["state"]) == ("ib_write_bw", "RC", "RTS")
        assert (row["peer"], row["source"], row["status"]) == (server[0]["qpn"], "psn", "ok")
        assert row["tx_bytes"] == row["tx_gbps"] == ""
        assert float(row["tx_gbps_max"]) == pytest.approx(
            int(row["tx_packets"]) * MTU * 8e-9 / float(row["interval_s"]), rel=0.01, abs=1e-3)


def test_groups(guest):
    processes = {row["pid"]: (row["command"], row["qps"]) for row in guest.rows("processes")}
    assert processes == {"": ("[ib_core]", "1"),
                         **{pid: ("ib_write_bw", "1") for pid in guest.file("perftest.pids").split()}}
    assert {row["peer"]: row["qps"] for row in guest.rows("peers")} == {ADDRESS: "2", "unknown": "1"}


def test_the_local_port_needs_no_privilege(guest):
    [row] = guest.rows("local")
    assert (row["device"], row["link_layer"], row["state"]) == ("rxe0", "Ethernet", "active")
    assert (row["mtu"], row["qps"]) == (str(MTU), "3")
    assert int(row["tx_packets"]) > 0


def test_packets_are_counted_exactly_across_a_wrap(guest):
    sender, receiver, pid = held(guest, "exact")
    assert total(sender, "tx_packets") == total(receiver, "rx_packets") == 200 * 65536 // MTU
    assert {(row["pid"], row["command"], row["status"]) for row in sender + receiver} == {
        (pid, "held_pair", "ok")}
    assert {row["state"] for row in receiver} == {"RTR"}


def test_a_long_list_is_whole(guest):
    expected = sorted((str(pair["lqpn"]), pair["type"], pair["state"])
                      for pair in json.loads(guest.out("many-by-iproute2")))
    assert len(expected) > 1500
    assert sorted((row["qpn"], row["type"], row["state"])
                  for row in guest.rows("many") if row["qpn"]) == expected


def test_listings_of_many_are_spaced_and_count_each_packet_once(guest):
    """1,500 at 500 a second take 3 s. 200 writes of 64 KiB are 3,200 packets."""
    _, pid, qpn, _ = guest.file("many.log").split()[:4]
    seen = [row for row in guest.rows("spaced") if row["qpn"] == qpn]
    assert min(float(row["interval_s"]) for row in seen[1:]) > 2.5
    assert sum(int(row["tx_packets"]) for row in seen) == 3200
    assert len({row["time"] for row in guest.rows("spaced-ports")}) > len(seen)
    assert (f'ibtop_process_transmit_packets_total{{pid="{pid}",command="held_pair"}} 3200\n'
            in guest.out("spaced-metrics"))


def test_one_line_says_why_the_fabric_is_missing(guest):
    assert guest.out("no-fabric", status=1) == ""
    [line] = guest.err("no-fabric").splitlines()
    assert "InfiniBand" in line
    assert "held_pair" in guest.file("screen")
    assert line.removeprefix("ibtop: ")[:40] in guest.file("screen")


def test_the_kernel_understands_a_request_to_bind_and_its_refusal_is_explained(guest):
    assert "the device has no counter sets" in guest.file("screen-after-binding")


def test_real_tracepoints_are_enabled_in_an_instance_and_nothing_is_left(guest):
    *events, instance = guest.out("tracing-during").splitlines()
    assert {line.split(":")[0] for line in events} == {f"instances/{instance}/set_event"}
    assert {line.split(":")[1] for line in events} == {
        "rvt_qp", "rvt_tx", "rvt_cq", "rvt_mr", "rvt_rc"}
    assert guest.file("real.err") == guest.out("tracing-after") == ""
    assert guest.out("tracing-after-kill") == "0\n"


@pytest.mark.parametrize("name, reason", [
    ("trace-unprivileged", "needs root"), ("trace-without-rdmavt", "no rdmavt tracepoints"),
    ("trace-without-field", "rvt_cq_enter has no field 'qpn'")])
def test_a_trace_that_cannot_start_says_why(guest, name, reason):
    assert guest.status(name) == 1
    [line] = guest.err(name).splitlines()
    assert reason in line


def test_events_from_a_real_ring_buffer_give_exact_bytes(guest):
    sender, _, _ = held(guest, "probed")
    traced = [row for row in sender if row["source"] == "rdmavt"]
    assert traced[0]["status"] == "first"
    assert (total(traced, "requests"), total(traced, "tx_bytes")) in [
        (205, 205 * 5000),
        (206, 205 * 5000 + 8)]  # if a sample came between the opening write and its completion


def test_loss_shows_as_retransmissions(guest):
    sender = [row for row in rows(guest.file("loss.csv")) if row["device"] == "rxe1"]
    assert total(sender, "retransmissions") == int(guest.file("retries")) > 0
    receiver = [row for row in rows(guest.file("loss.csv")) if row["device"] == "rxe2"]
    assert total(receiver, "out_of_sequence") > 0


def test_a_cut_link_stalls_and_then_fails(guest):
    sender = [row for row in held(guest, "cut")[0] if row["device"] == "rxe1"]
    assert [mark for mark, _ in itertools.groupby(row["condition"] for row in sender)] == [
        "", "stalled", "failed"]
    assert any("10 requests outstanding" in row["why"] for row in sender)
    assert sender[-1]["why"] == "retries exhausted: the peer does not answer"
    assert max(int(row["tx_packets"] or 0) for row in sender) <= 10
