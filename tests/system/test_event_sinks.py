"""--event-log, --syslog and --on-event, on the demo fabric."""
import json
import os
import re
import signal
import subprocess
import syslog
import time
from pathlib import Path

import pytest
from program import BUILD, IBTOP, ibtop

EVENTS = ("-b", "--demo=changing", "--demo-adapters", "32", "--view", "events", "--format", "json")


def events(*options, intervals=40, **more):
    result = ibtop(*EVENTS, "--demo-virtual-clock", "-n", intervals, "--wait-events", *options, **more)
    assert result.stdout or result.returncode
    return result


def lines(text):
    """On a loaded machine a destination may lag, and then changes go first."""
    return sorted(text.splitlines(keepends=True))


def dropped(result):
    return sum(map(int, re.findall(r"dropped (\d+) event", result.stderr)))


def test_the_log_and_the_command_get_every_event(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    result = events("--event-log", "log", "--on-event", "cat > fed; echo done", "-d", 2, cwd=tmp_path)
    assert {"link-down", "link-up"} <= {json.loads(line)["kind"]
                                        for line in result.stdout.splitlines()}
    assert lines((tmp_path / "log").read_text()) == lines("earlier\n" + result.stdout)
    assert lines((tmp_path / "fed").read_text()) == lines(result.stdout)
    assert result.stderr == "done\n"


def test_syslog_gets_a_sentence_with_a_priority(tmp_path):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    result = events("--syslog", env={
        **os.environ, "LD_PRELOAD": str(BUILD / "tests/preload/syslog_to_file.so"),
        "SYSLOG_FILE": str(tmp_path / "log"), "ASAN_OPTIONS": sanitizer})
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    logged = (tmp_path / "log").read_text().splitlines()
    assert sorted(re.fullmatch(r"\d+ (\S+) at .+? \((0x\w+)\): (.*)", line).groups() for line in logged) == \
        sorted((event["kind"], event["guid"], event["text"]) for event in printed)
    assert {int(line.split()[0]) for line in logged if " link-down at " in line} == \
        {syslog.LOG_DAEMON | syslog.LOG_ERR}


def test_the_command_starts_with_no_signal_blocked_or_ignored():
    """The shell may tidy its mask for the programs that it starts, so look at its own."""
    script = 'while read -r line; do echo "$line"; done < /proc/$$/status; cat > /dev/null'
    status = events("--on-event", script, intervals=20,
                    preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)).stderr
    masks = re.findall(r"Sig(?:Blk|Ign):\s+(\w+)", status)
    assert [int(mask, 16) & 0x7fffffff for mask in masks] == [0, 0]


def test_all_that_a_dead_command_missed_is_counted():
    result = events("--on-event", "exit 3")
    assert dropped(result) == len(result.stdout.splitlines())


def test_a_command_that_never_reads_holds_nothing_up_and_is_ended(tmp_path):
    result = events("--on-event", "echo $$ > pid; trap '' TERM; exec sleep 600",
                    "--event-log", "log", intervals=600, cwd=tmp_path)
    assert len(result.stdout) > 65536, "the events must overflow the pipe"
    assert dropped(result) == len(result.stdout.splitlines())
    assert lines((tmp_path / "log").read_text()) == lines(result.stdout)
    status = Path("/proc", (tmp_path / "pid").read_text().strip(), "status")
    assert not status.exists() or "zombie" in status.read_text()


def test_a_log_that_blocks_holds_nothing_up(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        result = events("--event-log", tmp_path / "pipe", intervals=600)
        delivered = pipe.read().count(b"\n")
    assert 0 < dropped(result) == len(result.stdout.splitlines()) - delivered


def test_a_full_disk_is_named():
    result = events("--event-log", "/dev/full")
    assert dropped(result) == len(result.stdout.splitlines())
    assert "No space left on device" in result.stderr


def test_a_rotated_log_is_started_again(tmp_path):
    log = tmp_path / "log"
    with subprocess.Popen([IBTOP, "-b", "--demo=bad-cable", "--demo-adapters=32", "-n0", "-d0.05",
                           "--event-log", log], stdout=subprocess.DEVNULL) as process:
        try:
            for name in ("first", "second"):
                deadline = time.monotonic() + 60
                while not log.exists() or not log.stat().st_size:
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                log.rename(tmp_path / name)
        finally:
            process.terminate()
    assert json.loads((tmp_path / "second").read_text().splitlines()[0])["kind"]


@pytest.mark.parametrize("name, cause", [("missing/log", "No such file"),
                                         ("pipe", "nothing reads from it")])
def test_a_log_that_cannot_be_opened_fails_at_once(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    result = events("--event-log", name, status=1, cwd=tmp_path)
    assert f"cannot open the event log '{name}': {cause}" in result.stderr and not result.stdout
