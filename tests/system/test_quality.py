"""Link quality on ibsim under the firmware's stand-in, and in the demo."""
import json
import math
import re

import pytest

from program import BUILD, ibtop, rows, run
from screen import Screen
from subnet import LEAF1, LEAF2, SPINE, WIRE, adapter, guid_text, row_of, subnet, until

FIRMWARE = BUILD / "tests/preload/firmware.so"
HEALTHY = "2e-9 0 45 1000"


@pytest.fixture(name="fabric", scope="module")
def small_fabric():
    with subnet() as fabric:
        yield fabric


def plant(fabric, folder, lines, **more):
    """`lines` maps a GUID and a port to the rest of its line. Returns the environment."""
    text = "".join(f"{fabric.lid(guid)} {port} {rest}\n" for (guid, port), rest in lines.items())
    (folder / "new").write_text(text, encoding="latin-1")
    (folder / "new").rename(folder / "links")
    return {"LD_PRELOAD": f"{WIRE} {FIRMWARE}", "FIRMWARE_LINKS": str(folder / "links"),
            "WIRE_LOG": str(folder / "wire.log"), **more}


def findings(fabric, env, *options):
    return {(row["kind"], int(row["guid"], 16), int(row["port"] or 0)): row
            for row in fabric.view("findings", *options, env=env)}


def demo(scenario, *arguments, **options):
    return ibtop(*arguments, f"--demo={scenario}", "--demo-adapters=40", "--demo-virtual-clock", **options)


def test_planted_figures_come_back_and_nothing_is_set(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(LEAF1, 2): "3e-6 4e-13 61.5 250", (SPINE, 0): "0 0 71 0 fan=4200"})
    ports = fabric.view("quality", "-o", "+firmware,+psid,+chip_temperature_c,+fan_rpm", env=env)
    bad, far = row_of(ports, LEAF1, 2), row_of(ports, LEAF1, 1)
    assert (bad["raw_ber"], bad["temperature_c"], bad["status"]) == ("3.000e-06", "61.5", "ok")
    assert float(bad["symbol_ber"]) == pytest.approx(4e-13, rel=0.01, abs=0)
    assert float(bad["rx_power_dbm"]) == pytest.approx(10 * math.log10(0.25), abs=0.01)
    assert (bad["vendor"], bad["part"], bad["serial"]) == ("Example Optics", "EX-200G-030", f"SN{fabric.lid(LEAF1)}P2")
    assert (far["raw_ber"], far["symbol_ber"], far["firmware"]) == ("2.000e-09", "", "27.2012.1010")
    assert float(far["ber_bound"]) == pytest.approx(1 / (3600 * 212.5e9), rel=0.02, abs=0)
    spine = row_of(ports, SPINE, 1)
    assert (spine["chip_temperature_c"], spine["fan_rpm"], spine["psid"]) == ("71", "4200", "MT_0000000063")
    assert {port["status"] for port in ports} == {"ok"}
    assert set(re.findall(r"sets=(\d+)", (tmp_path / "wire.log").read_text())) == {"0"}


def test_exactly_the_planted_faults_are_named(fabric, tmp_path):
    found = findings(fabric, plant(fabric, tmp_path, {
        (LEAF1, 1): "2e-9 1e-12 45 1000",
        (LEAF1, 2): "1e-5 0 45 1000",
        (LEAF1, 3): "2e-6 0 45 300 lane=2",
        (LEAF1, 4): "2e-9 0 45 1000 effective=1e-12",
        (adapter(3, 0), 1): "2e-9 0 84 1000",
        (adapter(3, 1), 1): "2e-9 0 45 20",
        (SPINE, 0): "0 0 107 0 fan=0",
        (adapter(4, 0), 0): "0 0 57 0 release=1000",
        # Healthy, all three.
        (LEAF2, 1): "1e-7 0 45 1000",
        (LEAF2, 2): "2e-9 0 54 1000 limit=0",
        (LEAF2, 3): "2e-9 0 45 1000 effective=5e-8 plr",
    }), "-o", "+why,+advice")
    assert set(found) == {*(("marginal-link", LEAF1, port) for port in (1, 2, 3, 4)),
                          ("module-alarm", adapter(3, 0), 1), ("module-alarm", adapter(3, 1), 1),
                          ("overheating", SPINE, 0), ("firmware", adapter(4, 0), 0)}
    lane = found["marginal-link", LEAF1, 3]
    assert "lane 2 has raw BER 2.0e-6" in lane["why"] and "Clean the fibre" in lane["advice"]
    assert "airflow" in found["module-alarm", adapter(3, 0), 1]["advice"]
    assert "fan" in found["overheating", SPINE, 0]["advice"]


@pytest.mark.parametrize("line, limits, words", [
    ("1e-7 0 45 1000", "raw-ber = 1e-8", "raw BER 1.0e-7"),
    ("1.5e-4 0 45 1000", "raw-ber = 1e-3", "of its 15 corrections"),
    ("1.5e-4 0 45 1000 plr", "raw-ber = 1e-3", None),
    ("2e-9 1e-12 45 1000", "symbol-ber = 1e-11", None)])
def test_the_limits_are_the_sites(fabric, tmp_path, line, limits, words):
    (tmp_path / "ibtop.ini").write_text(f"[limits]\n{limits}\n")
    found = findings(fabric, plant(fabric, tmp_path, {(LEAF1, 1): line}), "--config", tmp_path / "ibtop.ini")
    assert [words in row["why"] for row in found.values()] == ([True] if words else [])


def test_the_tickets_command_names_the_switch_port(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(adapter(2, 0), 1): "2e-9 1e-12 45 1000"})
    text = fabric.ibtop("check", "-d", "0", env=env, status=1).stdout
    assert "link quality of 13 of 13 links" in text.splitlines()[0]
    ticket = text[text.index("    Ticket"):]
    for part in (f"SN{fabric.lid(LEAF1)}P3", f"SN{fabric.lid(adapter(2, 0))}P1", guid_text(LEAF1), "30 m",
                 "transceiver", "EX-200G-030", "symbol BER 1.0e-12"):
        assert part in ticket
    *command, action = re.search(r"Disable +(.*)", ticket)[1].split()
    assert action == "disable"
    assert f"Port info: Lid {fabric.lid(LEAF1)} port 3" in fabric.run(*command, "query", status=None).stdout


def test_devices_that_do_not_answer_leave_the_check_ok(fabric, tmp_path):
    assert {port["status"] for port in fabric.view("quality")} == {"unsupported"}
    assert "link quality of 0 of 13 links" in fabric.ibtop("check", "-d", "0").stdout
    env = plant(fabric, tmp_path, {(adapter(2, 0), 0): "0 0 0 0 status=-1", (LEAF2, 1): f"{HEALTHY} status=1"})
    assert "link quality of 11 of 13 links" in fabric.ibtop("check", "-d", "0", env=env).stdout


def test_a_period_of_0_sends_nothing(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(LEAF1, 1): "1e-4 1e-9 99 1"})
    assert {port["raw_ber"] for port in fabric.view("quality", "--quality-period=0", env=env)} == {""}


def test_the_standard_counters_agree_with_perfquery(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(LEAF1, 1): "1e-6 0 0 0", (LEAF1, 2): "1e-4 0 0 0"}, FIRMWARE_STANDARD="1")
    theirs = fabric.run("perfquery", "-T", fabric.lid(LEAF1), 1, env=env).stdout
    symbols = int(re.search(r"PortFECCorrectedSymbolCtr:\.*(\d+)", theirs)[1])
    ports = rows(fabric.ibtop("-b", "-d", "2", "--view", "quality", env=env).stdout)
    assert float(row_of(ports, LEAF1, 1)["raw_ber"]) == pytest.approx(symbols / 3600 / 212.5e9, rel=0.3)
    assert (row_of(ports, LEAF1, 2)["status"], row_of(ports, LEAF1, 2)["raw_ber"]) == ("full", "")


def test_a_modules_strings_stay_text(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(LEAF1, 1): '2e-9 1e-9 45 1000 serial==1,"\x1b[2J\xff|\\$(x)'})
    serial = '=1,"?[2J?|\\$(x)'
    assert row_of(fabric.view("quality", env=env), LEAF1, 1)["serial"] == "'" + serial
    batch = ("-b", "-d", "0", "--view", "quality", "--format")
    assert serial in [json.loads(line)["serial"] for line in fabric.ibtop(*batch, "json", env=env).stdout.splitlines()]
    metrics = fabric.ibtop(*batch, "prometheus", env=env).stdout
    assert 'serial="=1,\\"?[2J?|\\\\$(x)"' in metrics
    assert f'ibtop_port_symbol_bit_error_ratio{{guid="{guid_text(LEAF1)}",port="1"}} 1.000e-09' in metrics
    run("promtool", "check", "metrics", input="".join(line for line in metrics.splitlines(True) if "ibtop_" in line))
    assert serial.replace("|", "/") in fabric.ibtop("check", "-d", "0", env=env, status=1).stdout


def test_a_new_module_is_an_event_and_starts_afresh(fabric, tmp_path):
    env = plant(fabric, tmp_path, {(LEAF1, 1): "1e-4 0 45 1000"})
    log = tmp_path / "events"
    with fabric.watch("--view", "quality", "--quality-period=1", "--event-log", log, env=env) as batches:
        until(batches, lambda batch: row_of(batch, LEAF1, 1)["raw_ber"] == "1.000e-04")
        plant(fabric, tmp_path, {(LEAF1, 1): f"{HEALTHY} serial=SPARE"})
        until(batches, lambda batch: 1.9e-9 < float(row_of(batch, LEAF1, 1)["raw_ber"] or 0) < 2.1e-9)
        until(batches, lambda _: "finding-close" in log.read_text())
    [change] = [event for event in map(json.loads, log.read_text().splitlines()) if event["kind"] == "module-change"]
    assert (change["guid"], change["port"]) == (guid_text(LEAF1), 1) and "SPARE" in change["text"]


@pytest.mark.parametrize("kind", ["marginal-link", "module-alarm", "overheating", "firmware"])
def test_each_kind_has_a_scenario(kind):
    assert [row["kind"] for row in rows(demo(kind, "-b", "--view", "findings").stdout)] == [kind]


def test_a_healthy_demo_stays_so_over_several_passes():
    assert not rows(demo("healthy", "-b", "--view", "findings", "-d5", "-n140").stdout)


def test_the_demo_replaces_a_module():
    events = rows(demo("module-change", "-b", "--view", "events", "-n30").stdout)
    assert [event["kind"] for event in events].count("module-change") == 1


@pytest.mark.parametrize("scenario, words", [("bad-cable", ["lane 1 receives", "Clean the fibre"]),
                                             ("flapping", ["FEC lost its lock"])])
def test_older_findings_gain_the_evidence(scenario, words):
    finding = [row for row in rows(demo(scenario, "-b", "--view", "findings", "-o+advice", "-n20").stdout)
               if row["kind"] == scenario][-1]
    assert all((finding["why"] + finding["advice"]).count(word) == 1 for word in words)


def test_a_decline_is_told_before_its_first_symbol_error_and_replays(tmp_path):
    path = tmp_path / "decline.ibtop"
    live = demo("declining", "-b", "--view", "quality", "-n100", "--record", path).stdout
    assert ibtop("-b", "--view", "quality", "-n0", "--replay", path).stdout == live
    events = rows(ibtop("-b", "--view", "events", "-n0", "--replay", path).stdout)
    warning = next(event for event in events if event["finding"] == "marginal-link")
    assert warning["time"] < next(event["time"] for event in events if event["kind"] == "errors")
    late = ibtop("-b", "--view", "quality", "-n0", "--replay", path, "--from", warning["time"]).stdout
    assert live.endswith(late.split("\n", 1)[1])
    rates = [float(row["raw_ber"]) for row in rows(live) if (row["guid"], row["port"]) == (warning["guid"], warning["port"])]
    assert rates[-1] > 1000 * rates[0]


def test_the_pane_the_pictures_and_the_ticket():
    with Screen() as screen:
        screen.start("--demo=marginal-link", "--demo-adapters=40", "-d0.2")
        screen.wait_for("marginal-link")
        screen.press("T")
        screen.wait_for("This end", "panel", "serial DM00", "Jobs", "ibportstate -G 0x")
        screen.press("Escape")
        screen.wait_for("Evidence")
        for _ in range(16):
            title = screen.text()
            if "RAW BER" in title:
                break
            screen.press("BTab")
            screen.wait_until(lambda text, before=title: text != before)
        screen.wait_for("RAW BER", "Lane 2", "dBm", "of 15")
        assert "▲" in screen.selected()
