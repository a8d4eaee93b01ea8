"""`ibtop selftest` on the demo and on ibsim: what it tries, and what it must never print."""
import re

import pytest

from program import BUILD, ibtop, rows
from subnet import LEAF1, WIRE, adapter, subnet
from test_local_ports import INFINIBAND, Sysfs

FIRMWARE = BUILD / "tests/preload/firmware.so"
DEMO = ("--demo-adapters=40", "--demo-virtual-clock")
STANDARD = ("NodeInfo", "NodeDescription", "PortInfo", "SwitchInfo", "LinearForwardingTable", "SMInfo",
            "ClassPortInfo", "PortSamplesControl", "PortCounters", "PortCountersExtended")
NVIDIAS = ("ARInfo", "GeneralInfo", "MTMP, the chip's heat", "MFSM, a fan's speed", "PDDR, the module",
           "PPCNT, bit errors", "PPCNT, the histogram")


@pytest.fixture(name="fabric", scope="module")
def small_fabric():
    with subnet() as fabric:
        yield fabric


def results(report, name):
    return set(re.findall(rf"^  {re.escape(name)}  +(no answer|\S+)", report, re.MULTILINE))


def assert_is_anonymous(report, ports):
    secrets = {port[column] for port in ports for column in ("node", "serial")} - {""}
    secrets |= {port["guid"][2:].lstrip("0") for port in ports}
    assert secrets
    assert not [secret for secret in secrets if re.search(rf"(?<!\w)(0x0*)?{re.escape(secret)}(?!\w)", report)]


def test_the_demo_answers_and_agrees():
    report = ibtop("selftest", "--demo=healthy", *DEMO).stdout
    for name in *STANDARD, *NVIDIAS:
        assert "answered" in results(report, name), name
    for name in "far end's sent = received", "sysfs port_xmit_data", "sysfs LID and state", "sysfs rate":
        assert "agrees" in results(report, name), name
    assert_is_anonymous(report, rows(ibtop("-b", "--demo=healthy", *DEMO, "--view", "quality").stdout))


def test_each_plane_of_an_adapter_is_asked():
    report = ibtop("selftest", "--demo=xdr", *DEMO).stdout
    assert set(re.findall(r"plane (\d), at port \1 +received", report)) == set("1234")


@pytest.mark.parametrize("has_firmware", [False, True])
def test_on_ibsim_it_only_gets(fabric, tmp_path, has_firmware):
    env = {"LD_PRELOAD": f"{WIRE} {FIRMWARE}" if has_firmware else str(WIRE)}
    result = fabric.ibtop("selftest", "--m_key", "0x5ec4e7", env={**env, "WIRE_LOG": str(tmp_path / "log")},
                          status=2 if has_firmware else 0)
    # The stand-in counts HDR's bits on the one EDR link too: 4 x 53.125 for 4 x 25.78125 Gb/s.
    assert re.findall(r"DIFFERS +(.*)", result.stdout) == ["212.5, 103.1 Gb/s"] * has_firmware
    assert set(re.findall(r"sets=(\d+)", (tmp_path / "log").read_text())) == {"0"}
    for name in STANDARD:
        assert results(result.stdout, name), name
    assert results(result.stdout, "PortCountersExtended") == {"answered"}
    for name in NVIDIAS:
        assert ("answered" in results(result.stdout, name)) == has_firmware, name
    assert "5ec4e7" not in result.stdout + result.stderr
    assert_is_anonymous(result.stdout + result.stderr, fabric.view("quality", env=env))


def test_it_ends_with_a_tally(fabric):
    report = fabric.ibtop("selftest").stdout
    words = re.findall(r"^  .{35}(no answer|\S+)", report, re.MULTILINE)
    answered, agree, unsettled = map(words.count, ("answered", "agrees", "unsettled"))
    assert report.endswith(f"Attributes: {answered} of {answered + words.count('no answer')} answered. "
                           f"Comparisons: {agree} agree, 0 differ, {unsettled} unsettled\n")


def test_the_mlx5_drivers_agent_has_no_32_bit_traffic_to_compare(fabric):
    """pma_cnt_assign leaves those fields at 0."""
    assert results(fabric.ibtop("selftest").stdout, "32-bit packets = 64-bit")
    env = {"LD_PRELOAD": str(FIRMWARE), "FIRMWARE_MLX5_AGENT": "1", "FIRMWARE_STANDARD": "1"}
    report = fabric.ibtop("selftest", env=env).stdout
    assert "the driver's own agent" in report and not results(report, "32-bit packets = 64-bit")


def test_sysfs_may_have_counted_from_another_start(fabric, tmp_path):
    """mlx5 fills it from the virtual port's counters, and not from the firmware's agent."""
    sysfs, guid = Sysfs(tmp_path), adapter(1, 0)
    sysfs.put("mlx5_0", INFINIBAND | {"lid": fabric.lid(guid), "counters/port_rcv_data": 10**12})
    (sysfs.devices / "mlx5_0/node_guid").write_text(f"0000:0000:0000:{guid:04x}\n")
    report = fabric.ibtop("selftest", env={"SYSFS_PATH": str(tmp_path)}).stdout
    assert re.search(r"sysfs port_rcv_data +unsettled +too quiet", report)


def test_a_register_that_is_absurd_fails_it(fabric, tmp_path):
    (tmp_path / "links").write_text("".join(f"{fabric.lid(LEAF1)} {port} 0.9 0 45 1000\n" for port in range(1, 41)))
    env = {"LD_PRELOAD": f"{WIRE} {FIRMWARE}", "FIRMWARE_LINKS": str(tmp_path / "links")}
    report = fabric.ibtop("selftest", "--node", hex(LEAF1), env=env, status=2).stdout
    assert results(report, "its content") == {"DIFFERS"}
