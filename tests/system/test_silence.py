"""Rules with a reason and an end, what they cover, and how they are shown."""
import os
import re

import pytest
from program import ibtop, rows
from screen import Screen

SMALL = ("--demo-adapters", 64, "--demo-virtual-clock")


def view(tmp_path, scenario, name, lines, *options):
    (tmp_path / "ibtop.ini").write_text(f"[silence]\n{lines}\n")
    return rows(ibtop("-b", f"--demo={scenario}", *options, "--view", name, "--config", tmp_path / "ibtop.ini",
                      env={**os.environ, "TZ": "UTC"}).stdout)


def test_a_rule_ends_and_keeps_its_reason(tmp_path):
    found = view(tmp_path, "degraded", "findings", "", *SMALL, "-d", 60, "-n", 6)
    times = sorted({row["time"] for row in found if row["kind"] == "degraded"})
    end = times[3][:16]
    rule = f"degraded = *, nosuch/3 until {end.replace('T', ' ')} because RMA 4711, until it comes"
    left = view(tmp_path, "degraded", "findings", rule, *SMALL, "-d", 60, "-n", 6)
    assert sorted({row["time"] for row in left if row["kind"] == "degraded"}) == times[3:]
    first, second = view(tmp_path, "degraded", "silenced", rule, *SMALL)
    assert (first["pattern"], first["reason"], first["until"], first["matches"], first["state"]) == (
        "*", "RMA 4711, until it comes", f"{end}:00.000Z", "1", "in force")
    assert (second["pattern"], second["matches"], second["state"]) == ("nosuch/3", "0", "no such node")


def test_a_date_alone_lasts_through_that_day(tmp_path):
    assert view(tmp_path, "healthy", "silenced", "all = leaf01 until 2030-02-28", *SMALL)[0]["until"] == "2030-03-01T00:00:00.000Z"


@pytest.mark.parametrize("end", ["tomorrow", "2030-02-30", "31/01/2030", "2030-01-31 25:00"])
def test_an_end_that_is_no_date_is_refused(tmp_path, end):
    (tmp_path / "ibtop.ini").write_text(f"[silence]\nall = leaf01 until {end}\n")
    result = ibtop("-b", "--demo", "--config", tmp_path / "ibtop.ini", status=None)
    assert result.returncode and f"not '{end}'" in result.stderr


def test_a_port_that_is_known_to_be_out_covers_the_missing_uplink(tmp_path):
    def short(lines):
        return [row for row in view(tmp_path, "uplinks-short", "findings", lines, "--demo-virtual-clock")
                if row["kind"] == "uplinks-short"]

    [finding] = short("")
    ports = {int(row["port"]) for row in view(tmp_path, "uplinks-short", "ports", "", "--node", finding["guid"], "-d", 0)}
    have, norm = map(int, re.match(r"(\d+) uplinks.* have (\d+)", finding["why"]).groups())
    empty = [f"{finding['guid']}/{port}" for port in range(1, max(ports)) if port not in ports][:norm - have]
    assert not short(f"link-down = {', '.join(empty)}")
    assert short(f"link-down = {', '.join([*empty[1:], finding['guid'] + '/1'])}")
    assert short(f"old-errors = {', '.join(empty)}")


def test_check_reports_a_pattern_that_matches_nothing(tmp_path):
    (tmp_path / "ibtop.ini").write_text("[silence]\nall = lef01/3, leaf01/3\n")
    text = ibtop("check", "--demo=healthy", *SMALL, "--config", tmp_path / "ibtop.ini").stderr
    assert "'lef01/3' matches no node" in text and "'leaf01/3'" not in text


def test_acknowledging_offers_a_line_that_silences_it(tmp_path):
    with Screen() as screen:
        screen.start("--demo=degraded", "--demo-adapters", 64)
        screen.wait_for("degraded")
        screen.press("a")
        screen.wait_for("ibtop.ini: degraded = ", "1 hidden")
        screen.press("A")
        line = screen.wait_for("to keep it so: ").split("to keep it so: ")[1].splitlines()[0]
    assert not [row for row in view(tmp_path, "degraded", "findings", line, *SMALL) if row["kind"] == "degraded"]
