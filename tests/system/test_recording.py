"""ibtop record and --replay: the same rows as live, and files that are rotated, cut or full."""
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from program import BUILD, IBTOP, ibtop, rows, run
from screen import Screen
from subnet import LEAF1, LEAF2, guid_text, subnet

DEMO = ["--demo=changing", "--demo-adapters", "12", "--demo-virtual-clock"]
INTERVALS = 90


def every_column(view):
    listing = ibtop("-b", "--list-columns", "--view", view).stdout
    names = re.findall(r"^  [ *] (\w+)", listing, re.M)
    return ["--view", view, "-o", ",".join(name for name in names if name != "time")]


def replay(path, *options, **more):
    return ibtop("-b", "--replay", path, *options, **more)


def times(path, *options):
    return [row["time"] for row in rows(replay(path, "--view", "summary", *options).stdout)]


def between(text, first, last):
    header, *lines = text.splitlines(keepends=True)
    return rows(header + "".join(line for line in lines if first <= line[:len(first)] <= last))


def await_that(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([IBTOP, *map(str, arguments)], stdin=subprocess.DEVNULL, text=True,
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "whole"
    ibtop("record", path, *DEMO, "-n", INTERVALS)
    return path


def test_a_pulled_cable_and_a_cleared_counter_replay_as_they_ran(tmp_path):
    path, live = tmp_path / "run", tmp_path / "live.csv"

    def seen(guid, port, **wanted):
        wanted |= {"guid": guid_text(guid), "port": str(port)}
        await_that(lambda: any(wanted.items() <= row.items() for row in rows(live.read_text())))

    with subnet() as fabric, live.open("w") as out:
        command = ["on-fabric", IBTOP, "-b", "-n", "0", "-d", "0.2", "--record", path]
        with subprocess.Popen(command, stdout=out, **fabric.options()) as process:
            try:
                seen(LEAF1, 3, status="ok")
                fabric.set(LEAF1, 3, SymbolErrorCounter=77)
                seen(LEAF1, 3, errors="77")
                fabric.set(LEAF1, 3, SymbolErrorCounter=0)
                seen(LEAF1, 3, status="reset")
                fabric.say(f"Unlink {fabric.place(LEAF2, 5)}")
                fabric.set(LEAF2, 5, LinkDownedCounter=1)
                seen(LEAF2, 5, state="down")
            finally:
                process.terminate()
    assert replay(path).stdout == live.read_text()


@pytest.mark.parametrize("view", ["summary", "ports", "vl", "events", "findings", "jobs", "qps",
                                  "qps-by-process", "local-counters"])
def test_any_stretch_of_a_replay_has_the_live_rows(view, tmp_path):
    path, columns = tmp_path / "run", every_column(view)
    live = ibtop("-b", *DEMO, "-n", INTERVALS, *columns, "--record", path).stdout
    assert replay(path, *columns).stdout == live
    stamps = sorted({line.split(",")[0] for line in live.splitlines()[1:]})
    for place in (0, len(stamps) // 3, len(stamps) - 3):
        first, last = stamps[place], stamps[place + 2]
        part = replay(path, *columns, "--from", first, "--to", last).stdout
        assert rows(part) == between(live, first, last)


def test_totals_are_exact_after_the_first_files_are_gone(tmp_path):
    path, columns = tmp_path / "run", every_column("counters")
    live = ibtop("-b", *DEMO, "-n", 40, *columns, "--filter", "leaf", "--record", path,
                 "--rotate-time", 7, "--keep", 1).stdout
    kept = replay(path, *columns, "--filter", "leaf").stdout.splitlines()[1:]
    assert 0 < len(kept) < live.count("\n") / 2
    assert kept == live.splitlines()[-len(kept):]


def test_other_rules_judge_from_the_start(whole, tmp_path):
    (tmp_path / "limits").write_text("LinkDownedCounter=0\n")
    options = ["--view", "findings", "--threshold-file", tmp_path / "limits"]
    full = replay(whole, *options).stdout
    last = rows(full)[-1]["time"]
    assert "threshold" in {row["kind"] for row in between(full, last, last)}
    assert rows(replay(whole, *options, "--from", "end").stdout) == between(full, last, last)


def test_node_narrows_a_replay(whole):
    everything = rows(replay(whole).stdout)
    guid = everything[0]["guid"]
    assert rows(replay(whole, "--node", guid).stdout) == [
        row for row in everything if row["guid"] == guid]
    assert "nobody" in replay(whole, "--node", "nobody", status=None).stderr


@pytest.mark.parametrize("zone, typed", [
    ("UTC", "00:01:00"), ("UTC", "0:01"), ("JST-9", "09:01"), ("JST-9", "00:01Z"),
    ("EST5", "2025-12-31 19:01"), ("EST5", "2026-01-01t01:01:00.0+01:00"), ("UTC", " +59.9 ")])
def test_times_as_people_type_them(whole, zone, typed):
    result = replay(whole, "--view", "summary", "--from", typed, "-n", 2, env=os.environ | {"TZ": zone})
    expected = [moment for moment in times(whole) if moment >= "2026-01-01T00:01:00"][:2]
    assert [row["time"] for row in rows(result.stdout)] == expected


@pytest.mark.parametrize("status, cause, options", [
    (2, "is not a time", ["--from", "yesterday"]),
    (2, "is not a time", ["--to", "2026-02-31"]),
    (2, "later than", ["--from", "+20", "--to", "+10"]),
    (1, "runs from 2026-01-01T00:00:00", ["--from", "2026-06-01"]),
    (1, "runs from", ["--to", "2025-06-01"]),
    (2, "does not go with --replay", ["--demo"]),
    (2, "does not go with --replay", ["--clear-full"])])
def test_a_wrong_replay_says_why(whole, status, cause, options):
    assert cause in replay(whole, *options, status=status).stderr


def test_what_is_no_recording_says_so(tmp_path):
    (tmp_path / "text").write_text("time,guid\n")
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("text", "not a recording"), ("empty", "no whole sample"),
                        ("pipe", "not a regular file"), (".", "not a regular file"),
                        ("absent", "No such file")]:
        assert cause in replay(tmp_path / name, status=1).stderr
    assert "add --replay" in ibtop("-b", "--follow", status=2).stderr


def test_a_view_that_was_not_recorded_says_so(tmp_path):
    ibtop("-b", *DEMO, "--record", tmp_path / "fabric")
    ibtop("record", tmp_path / "host", *DEMO, "-n", 1, "--local")
    assert "holds no local ports" in replay(tmp_path / "fabric", "--view", "qps", status=1).stderr
    assert "holds only a host's" in replay(tmp_path / "host", status=1).stderr


def test_damage_is_reported_and_the_rows_around_it_are_the_live_ones(whole, tmp_path):
    columns = every_column("ports")
    content = bytearray(whole.read_bytes())
    content[len(content) // 2] ^= 0x10
    (tmp_path / "damaged").write_bytes(content[:-10])
    result = replay(tmp_path / "damaged", *columns)
    first, last = re.search(r"damaged at byte \d+: skipped from (\S+) to (\S+)\n", result.stderr).groups()
    assert "cut short" in result.stderr
    stamps = times(whole)
    assert stamps[0] < first < last < stamps[-2]
    assert rows(result.stdout) == [row for row in rows(replay(whole, *columns).stdout)
                                   if not first < row["time"] <= last and row["time"] != stamps[-1]]


def test_a_killed_recorder_leaves_all_that_it_had_printed(tmp_path):
    path = tmp_path / "run"
    with started("-b", *DEMO, "-n", 0, "--view", "summary", "--record", path,
                 stdout=subprocess.PIPE) as process:
        printed = "".join(process.stdout.readline() for _ in range(30))
        process.kill()
    assert replay(path, "--view", "summary").stdout.startswith(printed)


def test_a_full_disk_ends_the_recording_whole(whole, tmp_path):
    limit = whole.stat().st_size // 3
    result = ibtop("record", tmp_path / "run", *DEMO, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "cannot write to" in result.stderr
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:limit])
    result = replay(tmp_path / "run")
    assert (result.stdout, result.stderr) == (replay(tmp_path / "cut").stdout, "")
    assert "No space left" in ibtop("record", "/dev/full", *DEMO, status=1).stderr


def failing_close(path):
    """The words before a command whose close of this file fails."""
    return ["env", f"LD_PRELOAD={BUILD}/tests/preload/failing_close.so", f"FAILING_FILE={path}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]


@pytest.mark.parametrize("command", [["record"], ["-b", "--record"]])
def test_a_close_that_fails_is_a_failure(tmp_path, command):
    path = tmp_path / "run"
    result = run(*failing_close(path), IBTOP, *command, path, *DEMO, "-n", 2, status=1)
    assert result.stderr == f"ibtop: cannot write to {path}: Disk quota exceeded\n"


def test_a_close_that_fails_is_a_failure_of_the_live_view(tmp_path):
    path = tmp_path / "run"
    with Screen(width=200) as screen:
        screen.start("--demo", "--demo-adapters", 12, "--record", path, before=failing_close(path))
        screen.wait_for("DEMO", "q Quit")
        screen.wait_until(lambda _: path.stat().st_size > 0)  # a file without a sample is removed
        screen.press("q")
        screen.wait_for("cannot write to", "status=1")


def test_nothing_is_overwritten_unasked(whole, tmp_path):
    path = tmp_path / "notes"
    path.write_text("precious")
    assert "--overwrite" in ibtop("record", path, *DEMO, "-n", 1, status=1).stderr
    assert "not a recording" in ibtop("record", path, *DEMO, "-n", 1, "--append", status=1).stderr
    ibtop("record", path, *DEMO, "--node", "nobody", "--overwrite", status=None)
    assert path.read_text() == "precious"
    ibtop("record", path, *DEMO, "-n", 3, "--overwrite")
    assert len(times(path)) == 3

    shutil.copy(whole, tmp_path / "old.000007")
    assert "old.000007 exists" in ibtop("record", tmp_path / "old", *DEMO, "-n", 1, status=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["notes", "old.000007"]


def test_append_continues_after_a_torn_frame(tmp_path):
    path, demo = tmp_path / "run", ["--demo", "--demo-adapters", 8, "-d", 0.01]
    ibtop("record", path, *demo, "-n", 4)
    os.truncate(path, path.stat().st_size - 20)
    before = times(path)
    live = ibtop("-b", "--view", "summary", *demo, "-n", 5, "--record", path, "--append").stdout
    assert len(before) == 3
    assert times(path) == before + [row["time"] for row in rows(live)]
    assert times(path, "--from", rows(live)[3]["time"]) == [row["time"] for row in rows(live)[3:]]


def test_two_recorders_do_not_share_a_file(tmp_path):
    path = tmp_path / "run"
    with started("record", path, "--demo", "--demo-adapters", 8) as first:
        await_that(lambda: path.exists() and path.stat().st_size)
        assert "another ibtop" in ibtop("record", path, *DEMO, "--overwrite", status=1).stderr
        first.send_signal(signal.SIGINT)
        assert first.wait() == 0


@pytest.mark.parametrize("rotation", [["--rotate-size", "20K"], ["--rotate-time", "15s"]])
def test_rotated_files_are_one_recording_and_each_stands_alone(whole, rotation, tmp_path):
    path = tmp_path / "run"
    ibtop("record", path, *DEMO, "-n", INTERVALS, *rotation)
    parts = sorted(tmp_path.glob("run.*"))
    assert len(parts) >= 5
    assert replay(path).stdout == replay(whole).stdout
    alone = [moment for part in parts for moment in times(part)]
    assert alone == times(whole)[:len(alone)]


def test_keep_deletes_only_its_own_oldest_files(tmp_path):
    (tmp_path / "run.000002").write_text("a stranger")
    ibtop("record", tmp_path / "run", "--demo=healthy", *DEMO[1:], "-n", 55, "--rotate-time", 9.5,
          "--keep", 2)
    assert sorted(os.listdir(tmp_path)) == ["run", "run.000002", "run.000005", "run.000006"]
    assert len(times(tmp_path / "run")) == 25


def test_a_follower_gets_every_row_across_rotation_and_a_restart(tmp_path):
    path, followed = tmp_path / "run", tmp_path / "followed.csv"
    record = ["-b", "--demo", "--demo-adapters", 8, "-d", 0.03, "-n", 30, "--record", path,
              "--rotate-size", "8K"]
    with followed.open("w") as out, started("-b", "--replay", path, "--follow", stdout=out,
                                            stderr=subprocess.PIPE) as follower:
        assert "waiting for" in follower.stderr.readline()
        live = ibtop(*record).stdout
        await_that(lambda: followed.read_text() == live)
        assert len(list(tmp_path.glob("run.*"))) >= 3
        for how in ("--append", "--overwrite"):
            live += ibtop(*record, how).stdout.split("\n", 1)[1]
            await_that(lambda: followed.read_text() == live)
        follower.terminate()
        assert follower.wait() == 0
        assert follower.stderr.read() == ""


def test_check_judges_a_recording_as_it_judged_the_fabric(tmp_path):
    path, demo = tmp_path / "run", ["--demo=bad-cable", "--demo-virtual-clock", "-n", 8, "--route-period", 0, "--quality-period", 0]
    ibtop("record", path, *demo)
    live = ibtop("check", *demo, status=2).stdout
    assert "bad-cable" in live
    replayed = ibtop("check", "--replay", path, status=2).stdout
    assert re.sub(r", as recorded from \S+ to \S+Z", "", replayed) == live
