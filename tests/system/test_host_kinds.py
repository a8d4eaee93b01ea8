"""`check --local` and the local view on the kinds of host that sites have, as made-up sysfs trees."""
import ctypes
import os
import struct
from collections import Counter

import pytest

from program import ibtop, rows
from test_check_local import QUIET, check
from test_local_ports import ETHERNET, INFINIBAND, Sysfs, pick

NDR = INFINIBAND | QUIET | {"rate": "400 Gb/sec (4X NDR)"}
ROCE = ETHERNET | {"rate": "400 Gb/sec (4X NDR)", "counters/port_rcv_packets": 10**6}
DOWN = {"state": "1: DOWN", "phys_state": "3: Disabled", "rate": "40 Gb/sec (4X QDR)",
        "counters/port_rcv_packets": 0}
REFUSES = "/sys/class/net/lo/speed"  # reading it fails with EINVAL, as a refused counter does


class Host(Sysfs):
    def __init__(self, root):
        super().__init__(root)
        self.root = root

    def write(self, folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{text}\n")

    def add(self, device, port_files, board="MT_0000000838", files=None):
        self.put(device, port_files)
        self.write(self.devices / device, {"board_id": board, **(files or {})})

    def rails(self, count, port_files):
        for rail in range(count):
            self.add(f"mlx5_{rail}", port_files, files={"node_guid": f"0000:0000:0000:a00{rail}"})

    def port(self, device):
        return self.devices / device / "ports/1"

    def bond(self, device, members, mode="802.3ad 4"):
        """As the kernel has it: one RDMA device, on the first member's PCI function."""
        net = self.root / "class/net"
        self.add(device, ROCE | {"rate": "200 Gb/sec (4X HDR)", "counters/port_xmit_data": 0})
        self.write(net / "bond0", {"bonding/slaves": " ".join(members), "bonding/mode": mode})
        for name, up in members.items():
            state = "up" if up else "down"
            self.write(net / name, {"speed": 200000 if up else -1, "operstate": state,
                                    "bonding_slave/mii_status": state})
            (net / name / "master").symlink_to(net / "bond0")
        first = next(iter(members))
        (self.devices / device / "device/net").mkdir(parents=True)
        (self.devices / device / "device/net" / first).symlink_to(net / first)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def count_opens(folders, action):
    """How often the action opens each file in the folders."""
    libc = ctypes.CDLL(None)
    opened, closed = 0x20, 0x10  # with the closes between them, equal events are not merged
    with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb") as events:
        for folder in folders:
            assert libc.inotify_add_watch(events.fileno(), bytes(folder), opened | closed) > 0
        action()
        data = events.read() or b""
    names = []
    while data:
        _, mask, _, length = struct.unpack_from("iIII", data)
        if mask == opened:
            names.append(data[16:16 + length].rstrip(b"\0").decode())
        data = data[16 + length:]
    return names


def watch_for(host, samples, *options):
    return lambda: ibtop("-b", "-d", 0, "-n", samples - 1, "--view", "local", *options, env=host.environment)


@pytest.mark.parametrize("board, product_data", [
    ("MT_0000009999", "PN 692-9X760 SMDL=SW_MNG:MODL=C7010Z"),  # as root
    ("MT_0000001121", None), ("NVD0000000079", None)])  # the product data are only for root
def test_functions_that_manage_nvlink_are_left_out(host, board, product_data):
    host.rails(8, NDR)
    for function in range(4):
        device = f"mlx5_1{function}"
        host.add(device, INFINIBAND | {"rate": "100 Gb/sec (2X HDR)", "counters/symbol_error": "N/A"}, board)
        pci = host.root / f"devices/0000:05:00.{function}"
        host.write(pci, {"current_link_width": 2})
        if product_data and function >= 2:
            host.write(pci, {"vpd": product_data})
        (host.devices / device / "device").symlink_to(pci)
    assert "read 8 of 8 ports" in check(host, 0)
    assert not count_opens([host.port("mlx5_10") / "counters"], watch_for(host, 3))


def test_a_file_that_failed_is_not_read_every_sample(host):
    host.add("mlx5_0", NDR | {"counters/port_xmit_data": "N/A (no PMA)", "counters/port_rcv_data": 7})
    opens = Counter(count_opens([host.port("mlx5_0") / "counters"], watch_for(host, 30)))
    assert opens["port_rcv_data"] == 30
    assert 1 <= opens["port_xmit_data"] <= 3


def test_a_file_that_failed_is_tried_again_later(host):
    host.add("mlx5_0", NDR | {"counters/port_xmit_data": "N/A (no PMA)"})
    with host.watch() as wait_for:
        host.put("mlx5_0", {"counters/port_xmit_data": 5})
        assert wait_for(lambda row: row["tx_bytes"] is not None)["tx_bytes"] == 0


def test_one_refusal_of_port_counters_stands_for_all_its_fields(host):
    host.add("mlx5_0", NDR)
    first = host.port("mlx5_0") / "counters/link_downed"
    first.unlink()
    first.symlink_to(REFUSES)
    assert not count_opens([first.parent], lambda: check(host, 3))


def test_a_sample_makes_one_port_query(host):
    host.add("mlx5_0", NDR | {"phys_state": "5: LinkUp", "cap_mask": "0xa751e848"})
    opens = Counter(count_opens([host.port("mlx5_0")], watch_for(host, 20)))
    assert sum(opens[name] for name in ("state", "phys_state", "rate", "lid", "cap_mask")) <= 20 + 4


def test_a_link_that_trained_again_between_samples_shows_its_new_rate(host):
    host.add("mlx5_0", NDR)
    with host.watch() as wait_for:
        host.put("mlx5_0", {"rate": "200 Gb/sec (2X NDR)", "counters/link_downed": 1})
        assert wait_for(lambda row: row["errors"])["rate"] == "2x NDR"


def test_the_counter_that_fills_the_kernels_cache_is_read_first(host):
    host.add("mlx5_0", NDR | {"hw_counters/duplicate_request": 0, "hw_counters/rx_write_requests": 0})
    folder = host.port("mlx5_0") / "hw_counters"
    assert count_opens([folder], watch_for(host, 2))[:2] == ["rx_write_requests", "duplicate_request"]
    assert not count_opens([folder], lambda: check(host, 0))


@pytest.mark.parametrize("mark", ["device/physfn/vendor", "device/sfnum"])
def test_a_virtual_function_that_is_down_is_no_fault(host, mark):
    host.rails(2, NDR)
    host.add("mlx5_8", NDR | DOWN, files={mark: 1})
    assert "read 2 of 2 ports" in check(host, 0)
    check(host, 2, "-C", "mlx5_8")
    assert len(host.view("local")) == 3


def test_virtual_functions_are_the_rails_of_a_container_that_has_nothing_else(host):
    host.add("mlx5_8", NDR, files={"device/physfn/vendor": 1})
    host.add("mlx5_9", NDR | DOWN, files={"device/physfn/vendor": 1})
    assert "link-down: mlx5_9" in check(host, 2)


def test_a_slower_adapter_of_another_model_is_not_degraded(host):
    host.rails(8, NDR)
    host.add("mlx5_8", INFINIBAND | QUIET, "MT_0000000223")
    check(host, 0)


def test_a_model_is_not_told_by_a_description_that_names_the_device(host):
    for rail in range(4):
        host.put(f"ionic_{rail}", ROCE | ({} if rail else {"rate": "100 Gb/sec (4X EDR)"}))
        host.write(host.devices / f"ionic_{rail}", {"hca_type": f"gpu-7 ionic_{rail}", "device/device": "0x1002"})
    assert "degraded: ionic_0" in check(host, 1)


@pytest.mark.parametrize("rail, count, slow, rate, text", [
    (NDR, 8, 2, "200 Gb/sec (2X NDR)", "200 Gb/s in place of 400"),
    (NDR, 3, 1, "200 Gb/sec (4X HDR)", "200 Gb/s in place of 400"),
    (NDR, 2, 1, "10 Gb/sec (4X SDR)", "8 Gb/s in place of 400"),
    (ROCE, 8, 1, "100 Gb/sec (4X EDR)", "100 Gb/s, where the other rails run at 400")])
def test_rails_that_are_slower_than_their_like_are_degraded(host, rail, count, slow, rate, text):
    host.rails(count, rail)
    for index in range(slow):
        host.put(f"mlx5_{index}", {"rate": rate})
    output = check(host, 1)
    assert f"warnings={slow} " in output and "degraded" in output and text in output


def test_one_model_on_two_networks_is_not_degraded(host):
    host.rails(4, NDR)
    for device in "mlx5_0", "mlx5_1":
        host.put(device, {"rate": "200 Gb/sec (4X HDR)"})
    host.add("mlx5_4", ROCE | {"rate": "100 Gb/sec (2X HDR)"})
    check(host, 0)


@pytest.mark.parametrize("count, down, status", [(8, 2, 2), (4, 1, 1), (4, 2, 0), (8, 6, 0)])
def test_ethernet_ports_that_never_had_a_link_are_judged_by_their_like(host, count, down, status):
    host.rails(count, ROCE)
    for index in range(down):
        host.put(f"mlx5_{index}", DOWN)
    assert ("link-down" in check(host, status)) == bool(status)


def test_the_second_port_of_an_infiniband_card_may_be_spare(host):
    for card in range(2):
        for port, files in enumerate([NDR, NDR | DOWN]):
            host.add(f"mlx5_{2 * card + port}", files, files={"sys_image_guid": f"0000:0000:0000:a00{card}"})
    assert "note link-down" in check(host, 0)
    host.put("mlx5_1", {"counters/port_rcv_packets": 12})
    assert "critical link-down: mlx5_1" in check(host, 2)


def test_an_infiniband_card_without_any_link_is_not_spare(host):
    host.rails(2, NDR)
    host.put("mlx5_1", DOWN)
    check(host, 2)


@pytest.mark.parametrize("counter", ["rx_rdma_ucast_pkts", "hw_rx_packets_cnt", "rx_pkts", "ip4InPkts"])
def test_a_port_that_carried_traffic_under_its_drivers_name_is_not_spare(host, counter):
    host.put("roce0", ETHERNET)
    host.put("roce1", ETHERNET | {"state": "1: DOWN", f"hw_counters/{counter}": 10**9})
    assert "critical link-down: roce1" in check(host, 2)


@pytest.mark.parametrize("columns", [
    {"tx_rdma_ucast_bytes": "tx_bytes", "rx_rdma_ucast_bytes": "rx_bytes", "tx_rdma_ucast_pkts": "tx_packets",
     "tx_rdma_retx_pkts": "retransmissions", "tx_rdma_ack_timeout": "timeouts"},
    {"hw_tx_bytes_cnt": "tx_bytes", "hw_rx_bytes_cnt": "rx_bytes", "hw_tx_packets_cnt": "tx_packets"},
    {"tx_bytes_cnt": "tx_bytes", "rx_packets_cnt": "rx_packets"},
    {"tx_bytes": "tx_bytes", "retrans_pkts": "retransmissions", "retrans_timeout_events": "timeouts"},
    {"ip4OutOctets": "tx_bytes", "ip6OutOctets": "tx_bytes", "ip6InPkts": "rx_packets"},
    {"RetransSegs": "retransmissions", "RTO": "timeouts"},
], ids=["ionic", "erdma", "erdma-short", "efa", "irdma", "irdma-gen3"])
def test_drivers_own_names_give_figures(host, columns):
    host.put("roce0", ETHERNET | {f"hw_counters/{name}": 100 for name in columns})
    with host.watch() as wait_for:
        for rise, (name, column) in enumerate(columns.items(), 7):
            host.put("roce0", {f"hw_counters/{name}": 100 + rise})
            assert wait_for(lambda row, column=column: row[column])[column] == rise


def test_efa_has_no_link_layer_and_no_link_errors(host):
    host.put("rdmap16s27", {"link_layer": "Unknown", "state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)",
                            "hw_counters/tx_bytes": 9, "hw_counters/retrans_pkts": 4})
    assert "read 1 of 1 port" in check(host, 0)
    assert pick(host.view("local")[0], "rate", "retransmissions") == ("100 Gb/s", "0")


def test_omni_path_lacks_symbol_errors_and_is_sound(host):
    host.add("hfi1_0", INFINIBAND | QUIET, files={"nctxts": 16})
    check(host, 0)


@pytest.mark.parametrize("members, mode, gbps, status", [
    ({"eth0": True, "eth1": True}, "802.3ad 4", 400, 0),
    ({"eth0": False, "eth1": True}, "802.3ad 4", 200, 1),
    ({"eth0": True, "eth1": True}, "active-backup 1", 200, 0),
    ({"eth0": True, "eth1": False}, "active-backup 1", 200, 1)])
def test_a_bond_has_the_rate_of_its_members(host, members, mode, gbps, status):
    host.bond("mlx5_bond_1", members, mode)
    assert float(host.view("local")[0]["rate_gbps"]) == gbps
    output = check(host, status)
    assert all((name in output) != up for name, up in members.items())


def test_a_bond_in_software_alone_adds_no_rates(host):
    host.bond("mlx5_0", {"eth0": True, "eth1": True})
    (host.root / "class/net/eth1/device/infiniband/mlx5_1").mkdir(parents=True)
    assert float(host.view("local")[0]["rate_gbps"]) == 200


def test_ethernet_has_the_speed_of_its_interface(host):
    """The kernel has no InfiniBand speed for lanes of 200 Gb/s, and falls back on SDR."""
    host.add("bnxt_re0", ETHERNET | {"rate": "10 Gb/sec (4X SDR)", "gid_attrs/ndevs/0": "eth4"})
    host.write(host.root / "class/net/eth4", {"speed": 800000})
    assert host.view("local")[0]["rate"] == "800 Gb/s"


def test_a_bond_whose_members_are_out_of_sight_has_no_rate(host):
    host.add("mlx5_bond_0", ROCE)
    assert host.view("local")[0]["rate_gbps"] == ""


@pytest.fixture
def plan(tmp_path):
    """Four adapters of gpu-1, and one of gpu-2."""
    names = [f"gpu-1 mlx5_{rail}" for rail in range(4)] + ["gpu-2 mlx5_0"]
    text = 'Switch\t8 "S-000000000000f000"\t\t# "leaf" base port 0 lid 1 lmc 0\n'
    text += "".join(f'[{i + 1}]\t"H-000000000000a00{i}"[1]\t\t# "{name}" lid {i + 2} 4xNDR\n'
                    for i, name in enumerate(names))
    text += "".join(f'\nCa\t1 "H-000000000000a00{i}"\t\t# "{name}"\n[1]\t"S-000000000000f000"[{i + 1}]\n'
                    for i, name in enumerate(names))
    (tmp_path / "plan").write_text(text)
    return "--expect", tmp_path / "plan"


def test_a_planned_adapter_that_is_gone_is_missing(host, plan):
    host.rails(3, NDR)
    output = check(host, 1, *plan)
    assert "missing: gpu-1 mlx5_3" in output and "gpu-2" not in output
    check(host, 0, *plan, "-C", "mlx5_0")
    host.add("mlx5_3", NDR, files={"node_guid": "0000:0000:0000:beef"})
    assert "note missing" in check(host, 0, *plan)
    host.rails(4, NDR)
    assert "missing" not in check(host, 0, *plan)


def test_a_plan_that_lacks_the_host_compares_nothing(host, plan):
    host.add("mlx5_0", NDR, files={"node_guid": "0000:0000:0000:beef"})
    assert "nothing was compared" in check(host, 3, *plan)


def test_a_disabled_port_is_told_from_one_that_polls(host):
    host.rails(4, NDR)
    host.put("mlx5_1", DOWN)
    output = check(host, 2)
    assert "Disabled" in output and "ibportstate" in output and "Reseat" not in output
    host.put("mlx5_1", {"phys_state": "2: Polling"})
    output = check(host, 2)
    assert "Polling" in output and "Reseat" in output and "Disabled" not in output


def test_a_rate_without_a_speed_is_sdr(host):
    host.add("mlx4_0", NDR | {"rate": "2.5 Gb/sec (1X)"})
    assert "runs at 1x SDR" in check(host, 1)
    assert pick(host.view("local")[0], "rate", "rate_gbps") == ("1x SDR", "2")


def test_a_rate_that_cannot_be_read_is_a_doubt(host):
    host.add("mlx5_0", NDR | {"rate": ""})
    assert "cannot read the rate of mlx5_0" in check(host, 3)


def test_an_excluded_device_is_never_read(host, plan, tmp_path):
    host.rails(4, NDR)
    host.put("mlx5_3", DOWN)
    words = "--exclude-device", "mlx5_[23]", "--exclude-device", "*_1"
    assert "read 1 of 1 port" in check(host, 0, *words, *plan)
    assert not count_opens([host.devices / "mlx5_3", host.port("mlx5_3")], watch_for(host, 2, *words))
    (tmp_path / "ibtop.ini").write_text("exclude-device = mlx5_3\n")
    found = rows(ibtop("-b", "-d", 0, "--view", "local", "--config", tmp_path / "ibtop.ini",
                       env=host.environment).stdout)
    assert [row["device"] for row in found] == ["mlx5_0", "mlx5_1", "mlx5_2"]
    assert "--exclude-device" in check(host, 3, "--exclude-device", "*")
