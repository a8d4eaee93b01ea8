"""`ibtop check --local`, on a sysfs tree of the test's own."""
import itertools
import threading

import pytest

from program import ibtop
from subnet import SMALL
from test_local_ports import ETHERNET, INFINIBAND, Sysfs

QUIET = {f"counters/{name}": 0 for name in (
    "symbol_error", "port_rcv_errors", "link_downed", "link_error_recovery", "port_xmit_discards")}


@pytest.fixture
def host(tmp_path):
    """Four healthy rails, and an Ethernet port that is not in use."""
    sysfs = Sysfs(tmp_path)
    for rail in range(4):
        sysfs.put(f"mlx5_{rail}", INFINIBAND | QUIET)
    sysfs.put("mlx5_9", ETHERNET | {"state": "1: DOWN"})
    return sysfs


def check(host, status, *options):
    return ibtop("check", "--local", *options, env=host.environment, status=status).stdout


def test_a_healthy_host_is_clean(host):
    assert check(host, 0).startswith("OK: 0 critical, 0 warnings, 0 notes; read 4 of 4 ports")


@pytest.mark.parametrize("files, status, text", [
    ({"state": "1: DOWN"}, 2, "critical link-down: mlx5_2: the link is down"),
    ({"state": "2: INIT"}, 2, "in state init"),
    ({"rate": "50 Gb/sec (1X HDR)"}, 1, "degraded: mlx5_2: runs at 1x HDR, where the other rails are 4x HDR"),
    ({"rate": "100 Gb/sec (4X EDR)"}, 1, "100 Gb/s in place of 200"),
    ({"counters/symbol_error": 65535}, 1, "counter-full"),
    ({"counters/symbol_error": 70000}, 0, "note old-errors: mlx5_2: held before ibtop started: SymbolErrorCounter 70000"),
    ({"counters/symbol_error": "N/A (no PMA)"}, 3, "cannot read the error counters of mlx5_2 port 1"),
    ({"state": ""}, 3, "cannot read the state of mlx5_2"),
])
def test_one_rail_at_fault(host, files, status, text):
    host.put("mlx5_2", files)
    assert text in check(host, status)
    check(host, 0, "-C", "mlx5_1")


def test_the_planes_of_a_split_adapter_are_no_narrow_rails(host):
    """mlx5 sets bit 0x400 on the general device, and gives each plane a port of the other."""
    host.put("mlx5_0", {"cap_mask": "0xa751ec48"})
    for plane in range(1, 5):
        host.put("smi0", INFINIBAND | QUIET | {"rate": "50 Gb/sec (1X HDR)", "cap_mask": "0xa750e848"},
                 port=plane)
    for device in "mlx5_0", "smi0":
        (host.devices / device / "node_guid").write_text("5000:e603:0005:4e0a\n")
    assert "read 4 of 4 ports" in check(host, 0)
    assert "4 warnings" in check(host, 1, "-C", "smi0")
    (host.devices / "smi0/node_guid").write_text("5000:e603:0005:4e0b\n")
    assert "read 8 of 8 ports" in check(host, 1)


def test_rising_errors_are_a_bad_cable(host):
    done = threading.Event()

    def damage():
        for count in itertools.takewhile(lambda _: not done.wait(0.01), itertools.count(1)):
            host.put("mlx5_3", {"counters/port_rcv_errors": count})

    thread = threading.Thread(target=damage)
    thread.start()
    try:
        assert any("bad-cable: mlx5_3" in check(host, None) for _ in range(10))
    finally:
        done.set()
        thread.join()


def test_the_sites_files_apply(host, tmp_path):
    host.put("mlx5_0", {"counters/link_downed": 11})
    (tmp_path / "limits").write_text("LinkDownedCounter=10\n")
    assert "threshold: mlx5_0" in check(host, 1, "--threshold-file", tmp_path / "limits")

    host.put("mlx5_1", {"state": "1: DOWN"}, port=2)
    (tmp_path / "ibtop.ini").write_text("[silence]\nlink-down = mlx5_1/2\n")
    assert "link-down: mlx5_1/2" in check(host, 2)
    assert "1 silenced" in check(host, 0, "--config", tmp_path / "ibtop.ini")


def test_the_plan_gives_a_single_rail_its_rate(tmp_path):
    host = Sysfs(tmp_path)
    host.put("mlx5_0", INFINIBAND | QUIET | {"rate": "100 Gb/sec (4X EDR)"})
    (host.devices / "mlx5_0/node_guid").write_text("0000:0000:0000:b100\n")
    check(host, 0)
    assert "4x HDR is expected" in check(host, 1, "--expect", SMALL)


def test_a_host_without_ports_is_not_clean(host, tmp_path):
    assert check(host, 3, "-C", "mlx5_77").startswith("UNKNOWN: ")
    assert check(Sysfs(tmp_path / "bare"), 3).startswith("UNKNOWN: ")
