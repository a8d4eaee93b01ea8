"""The views of local ports, on a sysfs tree of the test's own."""
import contextlib
import fcntl
import json
import os
import shutil
import subprocess

import pytest

from program import IBTOP, ibtop, rows

INFINIBAND = {"link_layer": "InfiniBand", "state": "4: ACTIVE", "lid": "0x1f",
              "rate": "200 Gb/sec (4X HDR)"}
ETHERNET = {"link_layer": "Ethernet", "state": "4: ACTIVE", "lid": "0x0",
            "rate": "100 Gb/sec (2X HDR)"}


class Sysfs:
    def __init__(self, root):
        self.devices = root / "class/infiniband"
        self.scratch = root / "next"
        self.environment = {**os.environ, "SYSFS_PATH": str(root)}

    def put(self, device, files, port=1):
        """Each file changes at one stroke, as the kernel's do."""
        for name, value in files.items():
            path = self.devices / device / f"ports/{port}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            self.scratch.write_text(f"{value}\n")
            self.scratch.rename(path)

    def view(self, name):
        return rows(ibtop("-b", "-d", 0, "--view", name, env=self.environment).stdout)

    @contextlib.contextmanager
    def watch(self):
        """Gives a function that waits for the next row of `local` for which a condition holds."""
        command = [IBTOP, "-b", "-d", "0.05", "-n", "2000", "--view", "local", "--format", "json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment) as process:
            def wait_for(condition):
                return next(filter(condition, map(json.loads, process.stdout)))
            try:
                wait_for(bool)
                yield wait_for
            finally:
                process.terminate()


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path)


def pick(row, *names):
    return tuple(row[name] for name in names)


def test_every_port_is_described(sysfs):
    sysfs.put("adapter10", {**INFINIBAND, "rate": "56 Gb/sec (4X FDR)"})
    sysfs.put("adapter10", {**INFINIBAND, "state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"}, port=2)
    sysfs.put("adapter2", ETHERNET)
    (sysfs.devices / "adapter10/node_guid").write_text("0002:c903:00a1:b2c3\n")
    found = sysfs.view("local")
    assert [pick(row, "device", "port", "link_layer", "state", "rate", "lid") for row in found] == [
        ("adapter2", "1", "Ethernet", "active", "100 Gb/s", ""),
        ("adapter10", "1", "InfiniBand", "active", "4x FDR", "31"),
        ("adapter10", "2", "InfiniBand", "down", "", "")]
    assert found[1]["guid"] == "0x0002c90300a1b2c3"
    assert float(found[1]["rate_gbps"]) == pytest.approx(4 * 14.0625 * 64 / 66, abs=0.01)


@pytest.mark.parametrize("rate", ["200 Gb/sec (4X HDR)", "50 Gb/sec (1X HDR)"])
def test_data_is_in_words_at_any_width(sysfs, rate):
    sysfs.put("adapter", {**INFINIBAND, "rate": rate, "counters/port_xmit_data": 2**40})
    with sysfs.watch() as wait_for:
        sysfs.put("adapter", {"counters/port_xmit_data": 2**40 + 10**9})
        row = wait_for(lambda row: row["tx_bytes"])
    assert row["tx_bytes"] == 4 * 10**9
    assert row["tx_gbps"] == pytest.approx(32 / row["interval_s"], rel=1e-2)
    assert row["rx_bytes"] is None


def test_omni_path_counts_flits_and_no_wait(sysfs):
    sysfs.put("hfi1_0", {**INFINIBAND, "counters/port_xmit_data": 1000, "counters/port_xmit_wait": 0})
    (sysfs.devices / "hfi1_0/nctxts").write_text("16\n")
    with sysfs.watch() as wait_for:
        sysfs.put("hfi1_0", {"counters/port_xmit_data": 1500})
        row = wait_for(lambda row: row["tx_bytes"])
    assert pick(row, "tx_bytes", "xmit_wait", "status") == (500 * 8, None, "ok")


def test_a_counter_that_cannot_be_read_is_unknown_and_the_others_show(sysfs):
    sysfs.put("adapter", {**INFINIBAND, "counters/port_xmit_data": "N/A (no PMA)",
                          "counters/port_rcv_data": 5, "counters/symbol_error": 3,
                          "counters/port_rcv_errors/is a folder, so that reading fails": 0})
    [row] = sysfs.view("local")
    assert pick(row, "tx_bytes", "rx_bytes", "errors", "errors_total", "status") == (
        "", "0", "0", "3", "ok")
    assert {row["counter"]: pick(row, "value", "status") for row in sysfs.view("local-counters")} == {
        "port_xmit_data": ("", "unsupported"), "port_rcv_errors": ("", "unsupported"),
        "port_rcv_data": ("5", "ok"), "symbol_error": ("3", "ok")}


def test_a_device_with_only_driver_counters(sysfs):
    rises = {"tx_bytes": ("tx_bytes", 9000), "packet_seq_err": ("retransmissions", 4),
             "out_of_sequence": ("out_of_sequence", 6), "rp_cnp_handled": ("congestion", 8)}
    sysfs.put("adapter", {**ETHERNET, "hw_counters/lifespan": 10,
                          **{f"hw_counters/{name}": 100 for name in rises}})
    assert {row["counter"] for row in sysfs.view("local-counters")} == set(rises)
    with sysfs.watch() as wait_for:
        for name, (column, rise) in rises.items():
            sysfs.put("adapter", {f"hw_counters/{name}": 100 + rise})
            row = wait_for(lambda row, column=column: row[column])
            assert pick(row, column, "errors", "xmit_wait") == (rise, None, None)


@pytest.mark.parametrize("name, limit, column", [
    ("port_xmit_data", 2**32 - 1, "tx_gbps"), ("port_xmit_wait", 2**32 - 1, "xmit_wait"),
    ("symbol_error", 2**16 - 1, "errors"), ("local_link_integrity_errors", 15, "errors")])
def test_a_full_counter_is_not_a_quiet_one(sysfs, name, limit, column):
    sysfs.put("adapter", {**INFINIBAND, "counters/port_rcv_errors": 0, f"counters/{name}": limit})
    assert pick(sysfs.view("local")[0], column, "status") == ("", "full")


def test_a_cleared_counter_and_a_vanished_device(sysfs):
    sysfs.put("adapter", {**INFINIBAND, "counters/port_xmit_data": 5000})
    with sysfs.watch() as wait_for:
        sysfs.put("adapter", {"counters/port_xmit_data": 12})
        row = wait_for(lambda row: row["status"] != "ok")
        assert pick(row, "status", "tx_bytes", "tx_gbps") == ("reset", None, None)
        shutil.move(sysfs.devices / "adapter", sysfs.scratch)
        row = wait_for(lambda row: row["status"] == "stale")
        assert pick(row, "device", "tx_bytes") == ("adapter", None)


def test_a_host_without_rdma_says_so(sysfs):
    result = ibtop("-b", "--view", "local", env=sysfs.environment, status=1)
    [line] = result.stderr.splitlines()
    assert "no RDMA device" in line and not result.stdout


def test_an_adapter_option_is_not_ignored_in_silence(sysfs):
    sysfs.put("mlx5_7", ETHERNET)
    words = ("-b", "-d", 0, "--view", "local")
    assert "use --filter" in ibtop(*words, "-C", "mlx5_7", env=sysfs.environment).stderr
    result = ibtop(*words, "--filter", "mlx5_7", env=sysfs.environment)
    assert [row["device"] for row in rows(result.stdout)] == ["mlx5_7"]
    assert "use --filter" not in result.stderr


def test_a_tap_that_cannot_be_read_is_reported_once(sysfs, tmp_path):
    sysfs.put("mlx5_7", ETHERNET)
    segment = tmp_path / "ibtop-tap.alone.1.1"
    segment.touch(0o600)
    segment.write_bytes(b"\xff" * 4096)
    with segment.open("r+b") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        result = ibtop("-b", "-d", 0, "-n", 3, "--view", "local",
                       env={**sysfs.environment, "IBTOP_TAP_DIR": str(tmp_path)})
    assert result.stderr.count("cannot read the tap of 1 process") == 1
