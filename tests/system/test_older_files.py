"""Files as earlier releases wrote or documented them. The recording is never made again."""
import re

import pytest
from program import BUILD, ROOT, ibtop, rows, run
from screen import Screen

# Every section, limit and kind of pattern that the manual of 0.1.0 gave.
CONFIGURATION = """\
[defaults]
delay = 2
theme = light
readonly = yes
node-name-map = names

[limits]
window = 600
cable-errors = 100
discards = 10
old-errors = 1
flaps = 3
flap-hold = 1800
wait-share = 0.2
wait-ticks = 1e7
full-share = 0.9
slow-share = 0.75
rail-share = 0.65
rail-gbps = 1
confirm = 3
linger = 5

[silence]
uplinks-short = leaf13, leaf4?
degraded = store-*, leaf02/17
old-errors = *
all = 0x0c42a103008b40d0
"""
ROLES = ("text faint strong title border badge notice key tab heading sorted selected fine unknown "
         "note warning critical transmit receive wait").split()


@pytest.fixture(params=["0.2.0", "today"])
def recording(request, tmp_path):
    if request.param != "today":
        return ROOT / f"tests/recordings/facts-{request.param}.ibtop"
    run(BUILD / "tests/programs/planted_facts", tmp_path / "today")
    return tmp_path / "today"


def table(recording, view, columns, *options):
    result = ibtop("-b", "--replay", recording, "--view", view, "-o", columns, *options)
    assert not result.stderr
    return [tuple(row[name] for name in columns.split(",")) for row in rows(result.stdout)]


def test_routes(recording):
    assert table(recording, "routes", "destinations", "--where", "port = 2") == [("1",)] * 2 + [("0",)] * 2
    assert table(recording, "findings", "node", "--where", "kind = bad-route") == [("leaf",)] * 2
    hops = ibtop("path", "alpha", "beta", "--replay", recording, "--to", "08:00:12Z", "--format", "csv")
    assert [(hop["port"], hop["route"]) for hop in rows(hops.stdout) if hop["node"] == "leaf"] == [
        ("2", "static"), ("1", "static")]
    ibtop("path", "alpha", "beta", "--replay", recording, status=2)


def test_link_quality(recording):
    alpha = ("--where", "node = alpha*")
    rates = table(recording, "quality", "raw_ber,ber_bound", *alpha)
    assert [float(rate) for rate, _ in rates] == pytest.approx([4000 / 4e12] * 2 + [8000 / 4e12] * 2, abs=0)
    assert float(rates[0][1]) == pytest.approx(1 / 4e12, abs=0)
    assert set(table(recording, "quality", "fec_used,temperature_c,rx_power_dbm,vendor,part,serial,length_m,"
                     "firmware,psid,chip_temperature_c", *alpha)) == {
        ("3", "45.5", "-10", "Acme", "OSFP-1", "S123", "30", "28.39.1002", "MT_1", "61")}


def test_managers(recording):
    before, after = (sorted(table(recording, "managers", "lid,state,priority", "--from", time, "-n", 1))
                     for time in ("08:00:12Z", "08:00:14Z"))
    assert before == [("11", "master", "14"), ("12", "standby", "3")]
    assert after == [("11", "gone", "14"), ("12", "master", "3")]


def test_hosts_and_ranks(recording):
    assert table(recording, "ranks", "host,job,rank,tx_packets") == [("alpha", "4711", "5", "1000")] * 4


def test_the_checkpoint_has_the_errors_from_before_the_first_sample(recording):
    assert table(recording, "ports", "errors_new", "--where", "node = alpha*") == [("5",), ("6",), ("7",), ("8",)]


def test_the_configuration_of_the_first_release(tmp_path):
    demo = ("-b", "--demo=old-errors", "--demo-adapters", 16, "--demo-virtual-clock")
    guid = rows(ibtop(*demo).stdout)[0]["guid"]
    (tmp_path / "names").write_text(f'{guid} "rack 4 leaf"\n')
    (tmp_path / "ibtop.ini").write_text(CONFIGURATION)

    def configured(*arguments, **options):
        return ibtop(*arguments, "--config", "ibtop.ini", cwd=tmp_path, **options)

    ports = rows(configured(*demo).stdout)
    assert {row["node"] for row in ports if row["guid"] == guid} == {"rack 4 leaf"}
    assert {round(float(row["interval_s"])) for row in ports} == {2}
    assert "old-errors" in ibtop(*demo, "--view", "findings").stdout
    assert not rows(configured(*demo, "--view", "findings").stdout)
    assert "readonly" in configured("reset", "--demo", "--all", "--yes", status=None).stderr


def test_a_theme_of_the_first_release():
    styles = dict.fromkeys(ROLES, "white")
    styles.update(zip(ROLES[9:], ["red bold", "Green dim", "on 238", "yellow underline", "blue reverse",
                                  "magenta", "default"]), tab="black on cyan", badge="BOLD 201 on 17")
    with Screen() as screen:
        (screen.folder / "old.ini").write_text(
            "[roles]\n" + "".join(f"{role:8} = {style}\n" for role, style in styles.items()))
        screen.start("--demo", "--demo-adapters", 16, "--theme", "old.ini")
        screen.wait_for("q Quit")
        colours = set(re.findall(r"[34]8;5;\d+", screen.text(colours=True)))
    assert {"38;5;201", "48;5;17"} <= colours
