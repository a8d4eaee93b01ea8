"""The live view in a real terminal, on the demo."""
import collections
import os
import random
import re
import signal
import subprocess

import pytest

from program import IBTOP, ROOT, ibtop, rows, run
from screen import PATIENCE, Screen

DEMO = ("--demo", "--demo-adapters", 64, "-d", 0.2)
RUNNING = "q Quit"


@pytest.fixture
def screen():
    with Screen() as made:
        yield made


def start(screen, *arguments, **options):
    screen.start(*DEMO, *arguments, **options)
    screen.wait_for("DEMO", "Tb/s", RUNNING)


def test_every_pane_opens_and_q_restores_the_terminal(screen):
    modes = screen.modes()
    start(screen)
    assert screen.modes() != modes
    for key, part in zip("1234567890", ("Evidence", "FROM", "HELD", "TOWARDS", "QPN", "KIND",
                                        "JOB", "TIMES", "HOST", "DEVICE")):
        screen.press(key)
        screen.wait_for(part, "1 of ")
    screen.press("q")
    screen.wait_for("status=0")
    assert screen.modes() == modes


def test_named_keys_arrive(screen):
    start(screen)
    for keys, part in ((["Tab", "Down", "Down", "Up"], " 2 of "), (["NPage"], " 20 of "),
                       (["Home"], " 1 of "), (["F6"], "Sort by"), (["Escape"], RUNNING),
                       (["F1"], "Walking the fabric"), (["BSpace", "BTab"], "Evidence"),
                       (["F10"], "status=0")):
        screen.press(*keys)
        screen.wait_for(part)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_restores_the_terminal(screen, number):
    modes = screen.modes()
    start(screen)
    os.kill(screen.pid, number)
    screen.wait_for("status=0")
    assert screen.modes() == modes


def test_control_z_gives_the_terminal_back_until_fg(screen):
    modes = screen.modes()
    start(screen)
    for _ in range(2):
        screen.press("C-z")
        screen.wait_for("Stopped")
        screen.wait_until(lambda _: screen.modes() == modes)
        screen.type("clear; fg")
        screen.wait_for("DEMO", RUNNING)
    screen.press("2")
    screen.wait_for("FROM")
    screen.press("q")
    screen.wait_until(lambda text: RUNNING not in text and screen.modes() == modes)


def test_a_lost_terminal_ends_it():
    """It is not the controlling terminal, so no SIGHUP comes."""
    master, terminal = os.openpty()
    with subprocess.Popen([str(word) for word in (IBTOP, *DEMO)], stdin=terminal, stdout=terminal,
                          stderr=subprocess.PIPE, env={**os.environ, "TERM": "xterm"},
                          start_new_session=True, text=True) as process:
        os.close(terminal)
        seen = b""
        while b"DEMO" not in seen:
            seen += os.read(master, 4096)
        os.close(master)
        assert "the terminal is gone" in process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 1


def test_without_a_terminal_it_points_to_batch():
    assert "ibtop -b" in ibtop("--demo", status=1).stderr


@pytest.mark.parametrize("before, arguments, message, status", [
    (["env", "TERM=dumb"], [], "type 'dumb'", 1),
    (["env", "TERM=no-such"], [], "type 'no-such'", 1),
    ([], ["--theme", "pink"], "no theme is named 'pink'", 2),
    ([], ["--theme", "./absent.ini"], "absent.ini", 1),
    ([], ["--node", "absent"], "'absent'", "[12]"),
])
def test_a_failure_is_one_line_on_a_restored_terminal(screen, before, arguments, message, status):
    modes = screen.modes()
    screen.start(*DEMO, *arguments, before=before)
    assert re.search(f"status={status}", screen.wait_for(message, "status="))
    assert screen.modes() == modes


def test_it_follows_the_size(screen):
    start(screen)
    screen.press("2")
    assert "HELD" not in screen.wait_for("FROM")
    screen.resize(1, 1)
    screen.wait_until(lambda text: "FROM" not in text)
    screen.resize(200, 50)
    screen.wait_until(lambda text: "HELD" in text and RUNNING in text.splitlines()[49])


def colours_of(screen, *arguments, **options):
    start(screen, *arguments, **options)
    colours = set(re.findall(r"\x1b\[(?:\d+;)*([34](?:8;5;\d+|[0-7]))m", screen.text(colours=True)))
    screen.press("q")
    screen.wait_for("status=0")
    return colours


def test_themes(screen):
    (screen.folder / "mine.ini").write_text("badge = on 201\n")
    usual = colours_of(screen)
    assert colours_of(screen, "--theme", "light") - usual
    assert colours_of(screen, "--theme", "colour-blind") - usual
    assert "48;5;201" in colours_of(screen, "--theme", "mine.ini") - usual
    assert not colours_of(screen, "--theme", "mono")
    assert not colours_of(screen, before=["env", "NO_COLOR=1"])


@pytest.mark.parametrize("before, arguments", [([], ["--ascii"]), (["env", "LC_ALL=C"], [])])
def test_ascii(screen, before, arguments):
    start(screen, *arguments, before=before)
    assert screen.wait_for("Evidence").isascii()
    screen.press("2", "Enter")
    assert screen.wait_for("Receives").isascii()


def test_hostile_names_stay_text(screen):
    nodes = rows(ibtop(*DEMO[:3], "-b", "-d", 0, "--view", "nodes").stdout)
    (screen.folder / "names").write_bytes(
        f'{nodes[0]["guid"]} "evil'.encode() + b'\x1b]2;owned\x07\x1b[2J\xc2\x9b%s%n \xe8\xa8\x88"\n')
    start(screen, "--node-name-map", "names")
    screen.press("6", "\\", "evil", "Enter", "Enter")
    screen.wait_for("evil?]2;owned??%s%n 計", "DEMO", RUNNING)
    assert "owned" not in screen.tmux("display", "-p", "#{pane_title}")


def test_a_library_warning_does_not_tear_the_screen(screen):
    start(screen)
    with open(f"/proc/{screen.pid}/fd/2", "w", encoding="utf-8") as standard_error:
        standard_error.write("ibwarn: \x1b[2Jgrumble\n")
    assert "grumble" in screen.wait_for("?[2Jgrumble", "DEMO", RUNNING).splitlines()[22]
    screen.press("q")
    screen.wait_for("ibwarn: ?[2Jgrumble", "status=0")


def held_errors(screen):
    held = re.compile(r"Errors .*?(\S+) held")
    return held.search(screen.wait_until(held.search))[1]


def test_f9_clears_the_hardware_and_z_does_not(screen):
    screen.start("--demo=old-errors", *DEMO[1:])
    screen.wait_for("old-errors")
    screen.press("Enter")
    held = held_errors(screen)
    assert held != "0"
    screen.press("z")
    screen.wait_for("hardware is untouched")
    assert held_errors(screen) == held
    screen.press("F9")
    screen.wait_for("This clears the error counters of", "on 1 port")
    screen.press("y")
    screen.wait_for("Cleared 1 of 1 port")
    screen.press("Escape")
    screen.wait_until(lambda _: held_errors(screen) == "0")


def test_readonly_forbids_clearing(screen):
    start(screen, "--readonly")
    screen.press("X")
    screen.wait_for("--readonly forbids")


def test_a_snapshot_holds_the_rows_on_screen(screen):
    start(screen)
    screen.press("6", "\\", "switch", "Enter", "S")
    saved = re.compile(r"Saved (\d+) rows")
    shown = int(saved.search(screen.wait_until(saved.search))[1])
    (path,) = screen.folder.glob("ibtop-nodes-*.csv")
    assert [row["kind"] for row in rows(path.read_text())] == ["switch"] * shown != []


def test_an_acknowledged_finding_is_hidden(screen):
    screen.start("--demo=degraded", *DEMO[1:])
    screen.wait_for("degraded", "Evidence")
    screen.press("a")
    screen.wait_for("apart from what is acknowledged")


def test_the_root_of_congestion_opens_onto_its_tree(screen):
    screen.start("--demo=congestion-root", "-d", 0.2)
    screen.wait_for("congestion-root")
    screen.press("Enter")
    screen.wait_for("Congestion at", "└")
    screen.press("Down", "Enter")
    screen.wait_for("It waits because of")


def test_from_a_job_to_a_queue_pair_and_its_cable(screen):
    start(screen)
    for keys, part in ((["7", "Enter"], "Jobs › Job "), (["9", "/", "gpu-0001", "Enter", "Enter"], "RAIL"),
                       (["Q"], "QPN"), (["p", "/", "python3", "Enter"], "STALLED"), (["Enter"], "QPN"),
                       (["Enter"], "packets/s"), (["Enter"], "port_xmit_data"), (["Enter"], "MTU")):
        screen.press(*keys)
        screen.wait_for(part)
    assert "gpu-0001 mlx5_" in screen.text()


def test_a_queue_pair_without_bytes_shows_packets_and_a_bound(screen):
    start(screen)
    screen.press("5")
    screen.wait_for("TX PKT/s", "RX PKT/s", "≤")


def test_binding_asks_first_and_gives_the_reason_for_a_refusal(screen):
    start(screen)
    screen.press("5", "B")
    screen.wait_for("This binds QP")
    screen.press("y")
    screen.wait_for("real queue pairs")


def clock(text):
    return re.search(r"\d\d:\d\d:\d\d", text.splitlines()[0])[0]


def rows_once_behind(screen, seconds):
    """The table of a paused view, when its header puts it at least this far in the past."""
    def is_behind(text):
        return (lag := re.search(r" -(\d+) s", text.splitlines()[0])) and int(lag[1]) >= seconds
    return screen.wait_until(is_behind).splitlines()[3:20]


def test_a_pause_holds_the_screen_and_steps_back(screen):
    start(screen)
    screen.press("2", "Z")
    screen.wait_for("PAUSED", "FROM")
    held = rows_once_behind(screen, 2)
    assert rows_once_behind(screen, 4) == held
    screen.press(".")
    screen.wait_until(lambda text: text.splitlines()[3:20] != held)
    screen.press("L")
    screen.wait_until(lambda text: "PAUSED" not in text and "every" in text)


def test_a_replay_jumps_and_steps(screen):
    path = screen.folder / "night.rec"
    ibtop("record", path, *DEMO[:3], "--demo-virtual-clock", "-d", 10, "-n", 30)
    times = [row["time"][11:19] for row in
             rows(ibtop("--replay", path, "-b", "--view", "summary").stdout)]
    screen.start("--replay", path, before=["env", "TZ=UTC"])
    screen.wait_for("REPLAY", "b/s")
    for keys, interval in ((["t", times[20], "Enter"], 20), ([","], 19), (["["], 13), (["."], 14)):
        screen.press(*keys)
        screen.wait_until(lambda text, interval=interval: clock(text) == times[interval])
    screen.press("F9")
    screen.wait_for("no hardware")
    screen.press("t", "teatime", "Enter")
    screen.wait_for("'teatime'")


def test_it_sleeps_between_sweeps(screen):
    screen.start("--demo", "--demo-adapters", 64, "-d", 3600)
    screen.wait_for("sweep")

    def wakeups():
        with open(f"/proc/{screen.pid}/status", encoding="utf-8") as status:
            return re.findall(r"^State:\s+(\w)|ctxt_switches:\s+(\d+)", status.read(), re.M)

    seen = []
    screen.wait_until(lambda _: seen.append(wakeups()) or seen[-20:] == [seen[-1]] * 20)
    assert seen[-1][0][0] == "S"


def test_the_manual_lists_the_keys_of_the_help(screen):
    screen.resize(80, 100)
    start(screen)
    screen.press("?")
    shown = screen.wait_for("Marks").split("Moving")[1].split("Marks")[0]
    manual = re.sub(r".\x08", "", run("mandoc", "-T", "ascii", "-O", "width=200", ROOT / "man/ibtop.8").stdout)
    keys = manual.split("\nKEYS\n")[1].split("\nFINDINGS\n")[0].split("Moving")[1]
    assert keys.replace(",", "").lower().split() == shown.replace("─", "").replace(",", "").lower().split()


KEYS = [*"0123456789jkhlgGfoHQanN/\\es<>IpZ,.[]tFL+-zXCBy?é計", *["Enter"] * 6, *["Escape"] * 3,
        "Space", "Tab", "BTab", "Up", "Down", "Left", "Right", "NPage", "PPage", "Home", "End",
        "BSpace", "F1", "F3", "F4", "F5", "F6", "F9", "C-l", "C-u"]


def test_thousands_of_random_keys_and_sizes(screen):
    chance = random.Random(1)
    screen.start("--demo=changing", "--demo-adapters", 64, "-d", 0.1)
    screen.wait_for("b/s")
    for _ in range(150):
        screen.press("--", *chance.choices(KEYS, k=25))
        screen.resize(chance.choice([1, 7, 40, 80, 80, 133, 250]), chance.choice([1, 4, 24, 24, 60]))
        screen.text()
    screen.resize(80, 24)
    screen.press("Escape", "Escape", "0")
    screen.wait_for("DEMO", "DEVICE", RUNNING)
    screen.press("q")
    screen.wait_for("status=0")
