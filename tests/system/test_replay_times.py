"""--from and --to where the recorder's clock jumped, and where local time repeats itself."""
import os
import random
from datetime import datetime

import pytest
from program import BUILD, ibtop, rows, run
from test_playback import playing

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
DAY = 86400


def record(folder, start, seconds):
    origin = datetime.fromisoformat(start + "+00:00").timestamp()
    run(BUILD / "tests/programs/timed_recording", folder / "fab",
        input="".join(f"{round((origin + second) * 1000)}\n" for second in seconds))
    return folder / "fab"


def summary(path, *options, zone="UTC", **more):
    return ibtop("-b", "--replay", path, "--view", "summary", *options,
                 env=os.environ | {"TZ": zone}, **more)


def samples(path, *options, **more):
    return [int(row["mads"]) for row in rows(summary(path, *options, **more).stdout)]


def span(first, last):
    return list(range(first, last + 1))


CLOCKS = {
    "two days ahead for 2 s": lambda n: n + 2 * DAY * (n in (20, 21)),
    "ahead at the start": lambda n: n + 2 * DAY * (n < 3),
    "ahead at the end": lambda n: n + 2 * DAY * (n > 195),
    "ahead until the rest catches up": lambda n: n + 60.25 * (n in (20, 21)),
    "ahead twice": lambda n: n + DAY * (n == 20) + 2 * DAY * (n == 120),
    "set back for good": lambda n: n - 30.5 * (n >= 100),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_printed_times_find_their_rows(tmp_path, clock):
    path = record(tmp_path, "2026-06-01T12:00:00", map(CLOCKS[clock], range(200)))
    times = {int(row["mads"]): row["time"] for row in rows(summary(path).stdout)}
    assert list(times) == span(1, 199)
    chance = random.Random(clock)
    pairs = [sorted(chance.choices(span(1, 199), k=2)) for _ in range(12)]
    for first, last in [*pairs, (1, 199), (19, 22), (20, 21), (21, 22), (22, 22), (100, 120)]:
        assert samples(path, "--from", times[first], "--to", times[last]) == span(first, last)


def test_a_clock_that_was_behind_hides_nothing_around_it(tmp_path):
    path = record(tmp_path, "2026-06-01T12:00:00", [n - DAY * (n in (20, 21)) for n in range(99)])
    assert samples(path, "--from", "12:00:19.000", "--to", "12:00:22.000") == span(19, 22)


def test_typed_times_pass_over_a_clock_that_was_ahead(tmp_path):
    path = record(tmp_path, "2026-06-01T12:00:00", map(CLOCKS["two days ahead for 2 s"], range(200)))
    assert samples(path, "--from", "12:01", "--to", "12:02") == span(60, 120)
    assert samples(path, "--from", "-9.5") == span(190, 199)
    assert samples(path, "--from", "12:03", "--to", "2026-06-02") == span(180, 199)
    with playing("--replay", path) as screen:
        assert screen.move("to 12:01:30Z").time == "2026-06-01T12:01:30.000Z"
        assert screen.move("by -60").time == "2026-06-01T12:00:30.000Z"


def test_a_span_without_an_interval_says_so(tmp_path):
    path = record(tmp_path, "2026-06-01T12:00:00", [0, 1, 2, 600, 601])
    assert "no interval" in summary(path, "--from", "12:03", "--to", "12:04", status=1).stderr


# A sample a minute from 01:00 of summer time. Local 02:00 comes at samples 60 and 120.
@pytest.mark.parametrize("minutes, first, last, expected", [
    (240, "02:10", "02:40", span(130, 160)),
    (240, "2026-10-25 02:10", "2026-10-25 02:40", span(130, 160)),
    (110, "02:10", "02:40", span(70, 100)),
    (110, "2026-10-25 02:10", "2026-10-25 02:40", span(70, 100)),
    (171, "02:10", "02:40", span(130, 160)),
    (141, "02:10", "02:40", span(130, 140)),
    (240, "01:50", "02:10", span(50, 70)),
    (240, "02:50", "03:10", span(170, 190)),
    (240, "02:10+02:00", "02:40", span(70, 100))])
def test_the_repeated_hour_of_autumn(tmp_path, minutes, first, last, expected):
    path = record(tmp_path, "2026-10-24T23:00:00", range(0, 60 * minutes, 60))
    assert samples(path, "--from", first, "--to", last, zone=BERLIN) == expected


def test_the_missing_hour_of_spring(tmp_path):
    path = record(tmp_path, "2026-03-29T00:00:00", range(0, 7200, 60))
    assert samples(path, "--from", "01:50", "--to", "03:10", zone=BERLIN) == span(50, 70)


def test_a_span_that_the_recordings_end_cuts_short_is_todays(tmp_path):
    path = record(tmp_path, "2026-06-01T00:00:00", range(0, DAY + 3 * 3600 + 1, 600))
    assert samples(path, "--from", "02:50", "--to", "03:10") == span(161, 162)
