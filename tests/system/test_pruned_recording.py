"""A rotated recording of ibtop 0.1.0, whose start was deleted by --keep 1. It is never made again.

Samples 0 to 38 were taken 2 s apart from 2027-01-15T08:00:00Z, and those from 20 on are left. So
all that happened before 20 is known only from checkpoints. At sample n, on one switch:

leaf/1  has sent n × 10^9 words more than 7 × 10^12, in n × 10^6 packets, of which 10 n multicast.
        It waited 40 ticks in each of the first 5 intervals. ibtop cleared its lanes' wait after
        each reading: lane 2 held 500 each time, but was full at 3.
alpha   holds 100 + 30 n symbol errors, and 30 (n - 9) once another tool has cleared them at 9.
beta    went down at 4, 8 and 12, for one sample each. It has only 32-bit counters.
gamma   fell from 4x to 2x at 6. It held 11 dropped VL15 packets at 2, which were then cleared.
delta   holds 2 discards, 9 from 3 on, and 14 from 25 on. It was silent from 15 to 24.

The host is alpha. Its port has had 50 + 2 n timeouts. Queue pair 77 sends 1,000 packets in each
interval, 78 lived from 2 to 5, and 79 has sent 100 in each since 7.
"""
import pytest
from program import ROOT, ibtop, rows

RECORDING = ROOT / "tests/recordings/pruned-0.1.0.ibtop"


def time_of(sample):
    return f"2027-01-15T08:{2 * sample // 60:02}:{2 * sample % 60:02}.000Z"


@pytest.fixture(params=["played", "jumped to"])
def last(request):
    """Gives the rows of the last interval."""
    def rows_of(view, columns):
        jump = ["--from", "end"] if request.param == "jumped to" else []
        result = ibtop("-b", "--replay", RECORDING, "--view", view, "-o", columns, *jump)
        assert not result.stderr
        return [row for row in rows(result.stdout) if row["time"] == time_of(38)]
    return rows_of


def test_the_start_is_gone():
    times = [row["time"] for row in rows(ibtop("-b", "--replay", RECORDING).stdout)]
    assert (times[0], times[-1]) == (time_of(21), time_of(38))


def test_totals_count_from_the_first_sample(last):
    totals = {(row["label"], row["counter"]): (int(row["new"]), int(row["total"]))
              for row in last("counters", "label,counter,new,total") if row["total"] not in ("", "0")}
    traffic = {"Data": (38 * 10**9, 7038 * 10**9), "Pkts": (38 * 10**6, 38 * 10**6 + 5000)}
    assert totals == {
        **{("leaf/1", "PortXmit" + name): figures for name, figures in traffic.items()},
        **{("alpha mlx5_0", "PortRcv" + name): figures for name, figures in traffic.items()},
        ("leaf/1", "PortUnicastXmitPkts"): (38 * 999990,) * 2,
        ("leaf/1", "PortMulticastXmitPkts"): (380, 380),
        ("leaf/1", "PortXmitWait"): (200, 200),
        ("leaf/1", "PortVLXmitWait2"): (37 * 500 + 65535, 38 * 500 + 65535),
        ("leaf/2", "LinkDownedCounter"): (3, 3),
        ("alpha mlx5_0", "PortUnicastRcvPkts"): (38 * 999990,) * 2,
        ("alpha mlx5_0", "PortMulticastRcvPkts"): (380, 380),
        ("alpha mlx5_0", "SymbolErrorCounter"): (37 * 30, 100 + 37 * 30),
        ("beta mlx5_0", "LinkDownedCounter"): (3, 3),
        ("gamma mlx5_0", "VL15Dropped"): (11, 11),
        ("delta mlx5_0", "PortXmitDiscards"): (12, 14),
    }


def test_full_intervals_count_from_the_first_sample(last):
    [share] = [row["full_share"] for row in last("vl", "label,vl,full_share")
               if (row["label"], row["vl"]) == ("leaf/1", "2")]
    assert float(share) == pytest.approx(1 / 38, abs=1e-4)


def test_events_count_from_the_first_sample(last):
    [event] = [row for row in last("events", "kind,label,repeats,first") if row["kind"] == "errors"]
    assert (event["label"], event["repeats"], event["first"]) == ("alpha mlx5_0", "37", time_of(1))


def test_a_port_that_was_silent_at_the_first_checkpoint_goes_on_from_its_last_answer():
    result = ibtop("-b", "--replay", RECORDING, "--from", time_of(25), "-n", 1)
    [delta] = [row for row in rows(result.stdout) if row["node"] == "delta mlx5_0"]
    assert (delta["errors"], float(delta["interval_s"])) == ("5", 22)


def test_the_hosts_totals_count_from_the_first_sample(last):
    assert {row["qpn"]: row["tx_packets_new"] for row in last("qps", "qpn,tx_packets_new")
            if row["qpn"]} == {"77": "38000", "79": "3100"}
    counters = {row["counter"]: row["new"] for row in last("local-counters", "counter,new")}
    assert (counters["symbol_error"], counters["local_ack_timeout_err"]) == ("1110", "76")
    assert last("local", "errors_new")[0]["errors_new"] == "1110"


def test_errors_that_rose_before_the_pruned_start_are_not_called_old(last):
    assert {row["label"]: row["why"] for row in last("findings", "kind,label,why")
            if row["kind"] == "old-errors"} == {
                "delta mlx5_0": "held before ibtop started: PortXmitDiscards 2"}
