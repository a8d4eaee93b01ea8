"""`ibtop selftest` on the demo and on ibsim: what it tries, and what it must never print."""
import re

import pytest

from program import BUILD, ibtop, rows
from subnet import LEAF1, WIRE, subnet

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


def test_a_register_that_is_absurd_fails_it(fabric, tmp_path):
    (tmp_path / "links").write_text("".join(f"{fabric.lid(LEAF1)} {port} 0.9 0 45 1000\n" for port in range(1, 41)))
    env = {"LD_PRELOAD": f"{WIRE} {FIRMWARE}", "FIRMWARE_LINKS": str(tmp_path / "links")}
    report = fabric.ibtop("selftest", "--node", hex(LEAF1), env=env, status=2).stdout
    assert results(report, "its content") == {"DIFFERS"}
