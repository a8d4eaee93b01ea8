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


class Traveller:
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
def travelling(*options):
    with subprocess.Popen([BUILD / "tests/programs/traveller", *map(str, options)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        traveller = Traveller(process)
        try:
            traveller.until(lambda state: state.has_interval)
            yield traveller
        finally:
            process.stdin.close()
        assert process.wait() == 0


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("travel") / "run"
    ibtop("record", path, *DEMO, "-n", 400, "--rotate-time", 150)
    return path


def test_every_jump_and_step_lands_on_the_scene_of_a_full_replay(recording):
    moments = times(recording)
    views = {view: replay(recording, *every_column(view)).stdout for view in ("findings", "errors", "qps")}
    chance = random.Random(1)
    with travelling("--replay", recording) as traveller:
        for place in chance.sample(range(3, len(moments) - 3), 6):
            assert traveller.move(f"to {moments[place]}").time == moments[place]
            place += (step := chance.choice([-2, -1, 1]))
            assert traveller.move(f"step {step}").time == moments[place]
            for view, text in views.items():
                assert traveller.show(view) == between(text, moments[place], moments[place])


def test_moves_stop_at_the_ends_and_say_so(recording):
    moments = times(recording)
    with travelling("--replay", recording, "--from", moments[50], "--to", moments[300]) as traveller:
        assert moments[50] <= traveller.move("pause").time < moments[100]
        state = traveller.move("by -3600")
        assert (state.time, state.notice) == (moments[0], "the start of the recording")
        assert traveller.move("step -1").time == moments[0]
        state = traveller.move("by 3600")
        assert (state.time, state.notice, state.in_past) == (moments[300], "the end of the recording", False)
        traveller.move("step -100")
        for _ in range(10):
            traveller.ask("faster")
        traveller.ask("play")
        assert traveller.until(lambda state: state.paused).time == moments[300]


def test_next_finding_stops_where_one_opens(recording):
    listed = {}
    for row in rows(replay(recording, "--view", "findings").stdout):
        if row["severity"] != "note":
            listed.setdefault(row["time"], set()).add((row["kind"], row["guid"], row["port"]))
    moments = times(recording)
    openings = [now for before, now in zip(moments, moments[1:])
                if listed.get(now, set()) - listed.get(before, set())]
    assert len(openings) >= 3
    with travelling("--replay", recording) as traveller:
        traveller.move("to start")
        assert [traveller.move("finding").time for _ in range(3)] == openings[:3]
        traveller.move("to end")
        assert traveller.move("finding").notice == "no later finding"


def test_the_live_view_steps_back_while_collecting_goes_on(tmp_path):
    path = tmp_path / "run"
    with travelling(*DEMO[:3], "-d", 0.02, "--record", path) as traveller:
        traveller.until(lambda state: path.stat().st_size > 100000)
        paused = traveller.move("pause")
        shown = {paused.time: traveller.show("errors")}
        state = traveller.until(lambda state: state.in_past and not state.busy)
        assert state.time == paused.time and traveller.show("errors") == shown[paused.time]
        back = traveller.move("step -5").time
        shown[back] = traveller.show("errors")
        traveller.ask("present")
        assert not traveller.until(lambda now: now.time > state.last).in_past
    moments, text = times(path), replay(path, *every_column("errors")).stdout
    assert moments.index(paused.time) - moments.index(back) == 5
    assert shown == {moment: between(text, moment, moment) for moment in shown}


def test_the_live_view_forgets_what_does_not_fit():
    with travelling("--demo", "-d", 0.01, "--rewind", "1M") as traveller:
        first = traveller.move("pause")
        traveller.until(lambda state: traveller.move("step -1").time > first.time)
        assert "nothing earlier" in traveller.move("step -1").notice


def test_a_following_screen_starts_at_the_end_and_keeps_up(tmp_path):
    path, record = tmp_path / "run", ["--demo", "--demo-adapters", 8, "-d", 0.01, "-n", 20]
    ibtop("record", path, *record)
    with travelling("--replay", path, "--follow") as traveller:
        assert traveller.move("wait").time == times(path)[-1]
        ibtop("record", path, *record, "--append")
        moments = times(path)
        traveller.until(lambda state: state.time == moments[-1])
        assert traveller.move("step -19").time == moments[20]
        assert traveller.move("step -1").time == moments[19]
        assert traveller.move("step 1").time == moments[20]


def test_the_recent_past_of_a_large_fabric_keeps_its_graphs():
    with travelling("--demo", "--demo-adapters", 1500, "-d", 0.1) as traveller:
        traveller.until(lambda state: traveller.ask("graph")[1].split()[39] != "nan")
        traveller.ask("pause")
        graph = traveller.ask("graph")[1].split()
        traveller.move("step -2")
        assert traveller.ask("graph")[1].split()[:38] == graph[2:40]
