"""A file of each version of the format, and today's writer, against what planted_recording planted.

The files in tests/recordings are never made again: they stand for the recordings that users have.
"""
import struct

import pytest
from program import BUILD, ROOT, ibtop, rows, run

KEPT = sorted((ROOT / "tests/recordings").glob("version-*.ibtop"))
INTERVALS = range(1, 12)


@pytest.fixture(params=[*KEPT, None], ids=lambda path: path.stem if path else "today")
def recording(request, tmp_path):
    if not request.param:
        run(BUILD / "tests/programs/planted_recording", tmp_path / "today")
    return request.param or tmp_path / "today"


def column(recording, view, name, *options, **wanted):
    result = ibtop("-b", "--replay", recording, "--view", view, *options)
    assert not result.stderr
    return [row[name] for row in rows(result.stdout) if wanted.items() <= row.items()]


def texts(values):
    return [str(value) for value in values]


def test_version_1_is_kept():
    assert KEPT[0].name == "version-1.ibtop"


def test_traffic_and_times(recording):
    leaf = {"guid": "0x0000000000001eaf", "port": "1"}
    alpha = {"node": "alpha mlx5_0"}
    assert column(recording, "ports", "time", **leaf) == [
        f"2027-01-15T08:00:{2 * n:02}.000Z" for n in INTERVALS]
    assert column(recording, "ports", "tx_bytes", **leaf) == texts(n * 4 * 10**9 for n in INTERVALS)
    assert column(recording, "ports", "tx_gbps", **leaf) == texts(16 * n for n in INTERVALS)
    assert column(recording, "ports", "xmit_wait", **leaf) == ["40"] * 11
    assert column(recording, "ports", "rx_bytes", **alpha) == texts(n * 4 * 10**9 for n in INTERVALS)
    assert column(recording, "ports", "tx_bytes", **alpha) == ["2000000000"] * 11
    assert column(recording, "ports", "interval_s", **alpha) == (["2.001234", "1.998766"] * 6)[:11]
    assert column(recording, "counters", "delta", **alpha, counter="PortUnicastXmitPkts") == texts(
        10**6 + 2 * n - 1 for n in INTERVALS)


def test_errors_clears_and_a_pulled_cable(recording):
    alpha, beta = {"node": "alpha mlx5_0"}, {"node": "béta mlx5_0"}
    assert column(recording, "ports", "errors", **alpha)[:8] == ["3"] * 8
    assert column(recording, "ports", "status", **alpha) == ["ok"] * 8 + ["reset", "ok", "ok"]
    assert column(recording, "ports", "state", **beta) == ["active"] * 5 + ["down"] * 6
    assert column(recording, "ports", "status", **beta) == ["full"] * 5 + ["stale"] * 6
    assert column(recording, "ports", "speed", **beta, width="2x", lid="12")[0] == "HDR"
    assert column(recording, "events", "time", kind="link-down") == ["2027-01-15T08:00:12.000Z"]
    assert column(recording, "vl", "wait", node="leaf", port="1", vl="2") == ["500"] * 11


def test_jobs_and_the_host(recording):
    assert column(recording, "jobs", "job", user="ada") == ["4711"] * 3 + ["4712"] * 8
    pair = {"qpn": "77", "pid": "4242", "command": "trainer", "type": "RC", "source": "tap"}
    assert column(recording, "qps", "tx_packets", **pair) == ["1000"] * 11
    assert column(recording, "qps", "tx_bytes", **pair) == ["4096000"] * 11
    assert column(recording, "local", "tx_gbps", device="mlx5_0", rate="4x NDR") == ["8"] * 11


def test_a_start_in_the_middle_knows_the_far_past(recording):
    assert column(recording, "ports", "errors_new", "-o", "+errors_new", "--from", "08:00:22Z",
                  node="alpha mlx5_0") == ["24"]


def frame(version, kind, sequence, body):
    """As docs/recording-format.md describes it."""
    header = struct.pack("<II4sHHIIQQq", 0x184D2A5B, 44, b"IBTR", version, kind, len(body), 0, 1,
                         sequence, 1800000000 * 10**9)
    checksum = 2166136261
    for byte in header:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return header + struct.pack("<I", checksum) + body


def test_a_frame_of_an_unknown_kind_is_skipped(tmp_path):
    content = KEPT[0].read_bytes()
    second = 52 + struct.unpack_from("<I", content, 16)[0]
    (tmp_path / "newer").write_bytes(content[:second] + frame(1, 9, 0, b"news") + content[second:])
    result = ibtop("-b", "--replay", tmp_path / "newer")
    assert (result.stdout, result.stderr) == (ibtop("-b", "--replay", KEPT[0]).stdout, "")


def test_a_newer_version_is_refused_by_name(tmp_path):
    (tmp_path / "newer").write_bytes(frame(2, 0, 0, b"news"))
    assert "version 2" in ibtop("-b", "--replay", tmp_path / "newer", status=1).stderr


def test_zstd_can_check_a_recording(recording):
    run("zstd", "--test", recording)
