"""PCIe, heat, firmware, --rails and RoCE's pause, on made-up sysfs trees."""
import itertools
import re
import threading

import pytest

from program import BUILD, ROOT, ibtop, rows, run
from test_check_local import check
from test_host_kinds import NDR, ROCE, Host

GEN5, GEN4 = "32.0 GT/s PCIe", "16.0 GT/s PCIe"
# From the root port down: a switch's upstream and downstream port, and the adapter.
ROOT_PORT, UPSTREAM, DOWNSTREAM, ADAPTER = range(4)


def slot(host, rail, depth):
    chain = [f"0000:{rail}{bus}:00.0" for bus in range(4)]
    return host.root.joinpath(f"devices/pci0000:{rail}0", *chain[:depth + 1])


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    host.rails(4, NDR)
    for rail in range(4):
        for depth in range(4):
            host.write(slot(host, rail, depth), {
                "current_link_speed": GEN5, "max_link_speed": GEN5,
                "current_link_width": 16, "max_link_width": 16,
                "aer_dev_correctable": "RxErr 7\nBadTLP 0\nTOTAL_ERR_COR 7",
                "aer_dev_nonfatal": "Undefined 0\nTOTAL_ERR_NONFATAL 0"})
        host.write(slot(host, rail, ADAPTER) / "hwmon/hwmon3", {
            "temp1_input": 80000, "temp1_crit": 105000, "temp1_label": "asic",
            "temp2_input": 50000, "temp2_crit": 75000, "temp2_label": "Module0"})
        (host.devices / f"mlx5_{rail}/device").symlink_to(slot(host, rail, ADAPTER))
        host.write(host.devices / f"mlx5_{rail}", {"fw_ver": "28.39.1002"})
    return host


def test_a_fit_host_is_clean_though_it_holds_old_errors(host):
    assert check(host, 0, "--rails", 4).startswith("OK: 0 critical, 0 warnings, 0 notes")


@pytest.mark.parametrize("ends, files, words", [
    ((ADAPTER, DOWNSTREAM), {"current_link_width": 8}, "of 0000:23:00 runs at 32 GT/s x8"),
    ((UPSTREAM, ROOT_PORT), {"current_link_speed": GEN4}, "bridge 0000:21:00 runs at 16 GT/s x16")])
def test_a_link_below_what_its_ends_can_do(host, ends, files, words):
    for end in ends:
        host.write(slot(host, 2, end), files)
    text = check(host, 1)
    assert "1 warning" in text and "pcie-degraded: mlx5_2" in text and words in text
    assert "at most 252 of the port's 400 Gb/s" in text  # as the kernel's log has it


def test_a_slower_slot_is_only_a_note(host):
    host.write(slot(host, 1, DOWNSTREAM), {"current_link_speed": GEN4, "max_link_speed": GEN4})
    host.write(slot(host, 1, ADAPTER), {"current_link_speed": GEN4})
    assert "note pcie-degraded: mlx5_1" in check(host, 0)


@pytest.mark.parametrize("bridge", [{"max_link_width": 255}, {"max_link_speed": GEN4, "max_link_width": 32}],
                         ids=["unknown", "qemu"])
def test_a_virtual_machine_cannot_tell_what_the_slot_can_do(host, bridge):
    host.write(slot(host, 1, DOWNSTREAM), bridge)
    host.write(slot(host, 1, ADAPTER), {"current_link_speed": "8.0 GT/s PCIe"})
    text = check(host, 0)
    assert "note pcie-degraded: mlx5_1" in text and "both ends" not in text


@pytest.mark.parametrize("files", [{"current_link_speed": "Unknown"}, {"current_link_width": 0},
                                   {"current_link_width": 1, "physfn": ""}])
def test_a_link_that_tells_nothing_is_no_fault(host, files):
    host.write(slot(host, 1, ADAPTER), files)
    assert "pcie" not in check(host, 0)


@pytest.mark.parametrize("name, total, status", [("correctable", "COR", 1), ("nonfatal", "NONFATAL", 2)])
def test_rising_aer_errors(host, name, total, status):
    done = threading.Event()

    def count():
        for errors in itertools.takewhile(lambda _: not done.wait(0.01), itertools.count(8)):
            (host.root / "errors").write_text("Undefined 0\n" * 30 + f"TOTAL_ERR_{total} {errors}\n")
            (host.root / "errors").rename(slot(host, 3, ROOT_PORT) / f"aer_dev_{name}")

    counter = threading.Thread(target=count)
    counter.start()
    try:
        assert "pcie-degraded: mlx5_3: AER counted" in check(host, status)
    finally:
        done.set()
        counter.join()


def test_each_sensor_has_its_own_limit(host):
    host.write(slot(host, 0, ADAPTER) / "hwmon/hwmon3", {"temp2_input": 76000})
    assert "overheating: mlx5_0: its sensor Module0 is at 76 C" in check(host, 1)


def test_firmware_is_compared_within_a_model(host):
    host.add("mlx5_8", NDR, board="MT_0000000223", files={"fw_ver": "20.39.1002"})
    host.write(host.devices / "mlx5_1", {"fw_ver": "28.41.1000"})
    text = check(host, 0)
    assert "1 note" in text and "firmware: mlx5_1: firmware 28.41.1000, where mlx5_0" in text


def test_too_few_rails_are_critical(host, tmp_path):
    assert "critical rail-missing: this host: 4 of 5 rails are active" in check(host, 2, "--rails", 5)
    assert "0 of 8 rails" in check(Host(tmp_path / "bare"), 2, "--rails", 8)
    assert "--local" in ibtop("check", "--rails", 8, "--demo", status=3).stderr


@pytest.fixture
def roce(tmp_path):
    host = Host(tmp_path)
    host.add("mlx5_0", ROCE | {"gid_attrs/ndevs/0": "eth7"})
    host.write(tmp_path / "class/net/eth7", {"speed": 400000})
    host.environment |= {"LD_PRELOAD": BUILD / "tests/preload/ethtool.so", "ETHTOOL_FOLDER": tmp_path,
                         "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return host


def rises(host, interface="eth7", **counters):
    counters = {"rx_packets": 10**6, "rx_prio3_pause": 999, **counters}
    host.write(host.root, {interface: "\n".join(f"{name} {rise}" for name, rise in counters.items())})


def test_priorities_are_shown_and_recorded(roce, tmp_path):
    rises(roce, rx_prio3_pause_duration=400_000, tx_prio3_pause_duration=0, rx_prio3_marked=1000,
          rx_prio0_discards=0)
    live = ibtop("-b", "--view", "priorities", "--record", tmp_path / "run", env=roce.environment).stdout
    assert live == ibtop("-b", "--view", "priorities", "--replay", tmp_path / "run").stdout
    lossy, lossless = rows(live)
    assert (lossy["priority"], lossy["paused_share"], lossy["discards"]) == ("0", "", "0")
    assert float(lossless["paused_share"]) == pytest.approx(0.4, rel=0.25)
    assert (float(lossless["pausing_share"]), lossless["discards"]) == (0, "")
    [port] = rows(ibtop("-b", "--view", "local", "--replay", tmp_path / "run").stdout)
    assert (port["paused_share"], port["ecn_marks"]) == (lossless["paused_share"], lossless["ecn_marks"])
    assert int(port["ecn_marks"]) == pytest.approx(1000 * float(port["interval_s"]), rel=0.25)


@pytest.mark.parametrize("counter, words", [
    ("rx_prio3_pause_duration", "the switch pauses priority 3"),
    ("tx_prio3_pause_duration", "this host pauses priority 3"),
    ("tx_global_pause_duration", "this host pauses the link")])
def test_a_long_pause_names_the_side_that_asks_for_it(roce, counter, words):
    rises(roce, **{counter: 20_000})
    assert "paused" not in check(roce, 0)
    rises(roce, **{counter: 800_000})
    assert f"warning paused: mlx5_0/1: {words}" in check(roce, 1)


def test_a_bond_is_as_paused_as_its_worst_member(roce):
    roce.bond("mlx5_bond_0", {"eth1": True, "eth2": True})
    rises(roce, "eth1", rx_prio3_pause_duration=300_000)
    rises(roce, "eth2", rx_prio3_pause_duration=500_000)
    [row] = rows(ibtop("-b", "--view", "priorities", env=roce.environment).stdout)
    assert float(row["paused_share"]) == pytest.approx(0.5, rel=0.25)


@pytest.mark.parametrize("counter", ["rx_crc_errors_phy", "rx_fcs_err_frames"], ids=["mlx5", "bnxt_en"])
def test_damaged_frames_are_a_bad_cable(roce, counter):
    roce.put("mlx5_0", {"counters/port_rcv_errors": 0})
    rises(roce, **{counter: 0})
    check(roce, 0)
    rises(roce, **{counter: 10_000})
    assert "critical bad-cable: mlx5_0" in check(roce, 2)


def test_damaged_frames_of_a_bonds_member_count(roce):
    roce.bond("mlx5_bond_0", {"eth1": True, "eth2": True})
    rises(roce, "eth1", rx_crc_errors_phy=0)
    rises(roce, "eth2", rx_crc_errors_phy=10_000)
    assert "critical bad-cable: mlx5_bond_0" in check(roce, 2)
    assert int(roce.view("local")[1]["errors"]) > 0


def test_the_demo_has_a_paused_port():
    [row] = rows(ibtop("-b", "--demo=paused", "--demo-virtual-clock", "--view", "findings").stdout)
    assert row["kind"] == "paused" and "the switch pauses priority 3 60%" in row["why"]


def test_the_guides_prologue_drains_only_on_a_critical_finding(host, tmp_path):
    script = re.search(r"```sh\n(#!/bin/sh\n.*?)```", (ROOT / "docs/operators-guide.md").read_text(), re.S)[1]
    script = "logger() { cat; }\n" + script.replace("PATH=", f"PATH={BUILD}:")
    assert "4 of 8 rails" in run("sh", "-c", script, env=host.environment, status=1).stdout
    host.write(slot(host, 0, ADAPTER), {"current_link_width": 8})
    assert "pcie-degraded" in run("sh", "-c", script.replace("--rails 8", "--rails 4"), env=host.environment).stdout
