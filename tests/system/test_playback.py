"""Pausing, stepping and jumping as the live view does it: each scene is the one that batch prints."""
import random
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from program import BUILD, ibtop, rows
from test_recording import DEMO, between, every_column, replay, times


class State(NamedTuple):
    time: str
    last: str
    has_interval: bool
    paused: bool
    in_past: bool
    busy: bool
    notice: str


class PlaybackDriver:
    def __init__(self, process):
        self.process = process

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        lines = []
        while (answer := self.process.stdout.readline()) != ".\n":
            assert answer, "it ended"
            lines.append(answer)
        words = lines.pop().rstrip("\n").split(" ", 6)
        return State(*words[:2], *(word == "1" for word in words[2:6]), words[6]), "".join(lines)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition(state := self.ask("wait")[0]):
            assert time.monotonic() < deadline, state
        return state

    def move(self, line):
        state = self.ask(line)[0]
        return self.until(lambda state: not state.busy) if state.busy else state

    def show(self, view):
        return rows(self.ask(f"show {view}")[1])


@contextmanager
def playing(*options):
    with subprocess.Popen([BUILD / "tests/programs/playback_driver", *map(str, options)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        driver = PlaybackDriver(process)
        try:
            driver.until(lambda state: state.has_interval)
            yield driver
        finally:
            process.stdin.close()
        assert process.wait() == 0


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("playback") / "run"
    ibtop("record", path, *DEMO, "-n", 400, "--rotate-time", 150)
    return path


def test_every_jump_and_step_lands_on_the_scene_of_a_full_replay(recording):
    stamps = times(recording)
    views = {view: replay(recording, *every_column(view)).stdout for view in ("findings", "errors", "qps")}
    chance = random.Random(1)
    with playing("--replay", recording) as driver:
        for place in chance.sample(range(3, len(stamps) - 3), 6):
            assert driver.move(f"to {stamps[place]}").time == stamps[place]
            place += (step := chance.choice([-2, -1, 1]))
            assert driver.move(f"step {step}").time == stamps[place]
            for view, text in views.items():
                assert driver.show(view) == between(text, stamps[place], stamps[place])


def test_moves_stop_at_the_ends_and_say_so(recording):
    stamps = times(recording)
    with playing("--replay", recording, "--from", stamps[50], "--to", stamps[300]) as driver:
        assert stamps[50] <= driver.move("pause").time < stamps[100]
        state = driver.move("by -3600")
        assert (state.time, state.notice) == (stamps[0], "the start of the recording")
        assert driver.move("step -1").time == stamps[0]
        state = driver.move("by 3600")
        assert (state.time, state.notice, state.in_past) == (stamps[300], "the end of the recording", False)
        driver.move("step -100")
        for _ in range(10):
            driver.ask("faster")
        driver.ask("play")
        assert driver.until(lambda state: state.paused).time == stamps[300]


def test_next_finding_stops_where_one_opens(recording):
    listed = {}
    for row in rows(replay(recording, "--view", "findings").stdout):
        if row["severity"] != "note":
            listed.setdefault(row["time"], set()).add((row["kind"], row["guid"], row["port"]))
    stamps = times(recording)
    openings = [now for before, now in zip(stamps, stamps[1:])
                if listed.get(now, set()) - listed.get(before, set())]
    assert len(openings) >= 3
    with playing("--replay", recording) as driver:
        driver.move("to start")
        assert [driver.move("finding").time for _ in range(3)] == openings[:3]
        driver.move("to end")
        assert driver.move("finding").notice == "no later finding"


def test_the_live_view_steps_back_while_collecting_goes_on(tmp_path):
    path = tmp_path / "run"
    with playing(*DEMO[:3], "-d", 0.02, "--record", path) as driver:
        driver.until(lambda state: path.stat().st_size > 100000)
        paused = driver.move("pause")
        shown = {paused.time: driver.show("errors")}
        state = driver.until(lambda state: state.in_past and not state.busy)
        assert state.time == paused.time and driver.show("errors") == shown[paused.time]
        back = driver.move("step -5").time
        shown[back] = driver.show("errors")
        driver.ask("present")
        assert not driver.until(lambda now: now.time > state.last).in_past
    stamps, text = times(path), replay(path, *every_column("errors")).stdout
    assert stamps.index(paused.time) - stamps.index(back) == 5
    assert shown == {stamp: between(text, stamp, stamp) for stamp in shown}


def test_the_live_view_forgets_what_does_not_fit():
    with playing("--demo", "-d", 0.01, "--rewind", "1M") as driver:
        first = driver.move("pause")
        driver.until(lambda state: driver.move("step -1").time > first.time)
        assert "nothing earlier" in driver.move("step -1").notice


def test_a_following_screen_starts_at_the_end_and_keeps_up(tmp_path):
    path, record = tmp_path / "run", ["--demo", "--demo-adapters", 8, "-d", 0.01, "-n", 20]
    ibtop("record", path, *record)
    with playing("--replay", path, "--follow") as driver:
        assert driver.move("wait").time == times(path)[-1]
        ibtop("record", path, *record, "--append")
        stamps = times(path)
        driver.until(lambda state: state.time == stamps[-1])
        assert driver.move("step -19").time == stamps[20]
        assert driver.move("step -1").time == stamps[19]
        assert driver.move("step 1").time == stamps[20]


def test_the_recent_past_of_a_large_fabric_keeps_its_graphs():
    with playing("--demo", "--demo-adapters", 1500, "-d", 0.1) as driver:
        driver.until(lambda state: driver.ask("graph")[1].split()[39] != "nan")
        driver.ask("pause")
        graph = driver.ask("graph")[1].split()
        driver.move("step -2")
        assert driver.ask("graph")[1].split()[:38] == graph[2:40]
