"""Runs ibtop for the fabric benchmarks, and prints each figure beside its target."""
import csv
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple

BUILD = Path(os.environ["IBTOP_BUILD"])
IBTOP = str(BUILD / "ibtop")
PRELOADS = f"LD_PRELOAD={BUILD}/tests/preload/wire.so {BUILD}/tests/preload/firmware.so"
PATIENCE_S = 900

os.environ.update(XDG_CONFIG_HOME="/nonexistent", LC_ALL="C.UTF-8", TERM="xterm-256color")


def note(what: str, value: float, unit: str) -> None:
    print(f"{what:<60}{value:>10.3f} {unit}", flush=True)


def _judge(what: str, value: float, unit: str, target: str, met: bool) -> None:
    print(f"{what:<60}{value:>10.3f} {unit:<4} {target:<14} {'met' if met else 'MISSED'}", flush=True)


def at_most(what: str, value: float, limit: float, unit: str = "x") -> None:
    _judge(what, value, unit, f"at most {limit:g}", value <= limit)


def at_least(what: str, value: float, limit: float, unit: str = "x") -> None:
    _judge(what, value, unit, f"at least {limit:g}", value >= limit)


def median_at_most(what: str, ratios: list[float], limit: float) -> None:
    """With the range, which shows whether a miss is within the machine's noise."""
    at_most(what, statistics.median(ratios), limit)
    print(f"  {len(ratios)} rounds, from {min(ratios):.2f} to {max(ratios):.2f}", flush=True)


def key_latency_ms(*command: str) -> float:
    """The 99th percentile over all of keys.py's keys."""
    script = Path(__file__).with_name("keys.py")
    table = subprocess.check_output([sys.executable, "-B", script, *command], text=True)
    return float(table.split("\nall ")[1].split()[2])


def memory_mib(pid: int, field: str) -> float:
    """VmHWM is the peak, and VmRSS the present."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(field + ":")[1].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


class Sweep(NamedTuple):
    arrived: float
    row: dict[str, str]


class Batch(NamedTuple):
    pid: int
    rows: Iterator[dict[str, str]]

    def take(self, count: int) -> list[Sweep]:
        rows = (next(self.rows) for _ in range(count))
        return [Sweep(time.monotonic(), row) for row in rows]


def periods(sweeps: list[Sweep]) -> list[float]:
    """From row to row, so with the deltas and the diagnosis."""
    return [later.arrived - earlier.arrived for earlier, later in zip(sweeps, sweeps[1:])]


def period(sweeps: list[Sweep]) -> float:
    return statistics.median(periods(sweeps))


@contextmanager
def batch(*command: str) -> Iterator[Batch]:
    """An endless run of the summary view."""
    words = [*command, "-b", "-n", "0", "--view", "summary"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield Batch(process.pid, csv.DictReader(process.stdout))
        finally:
            process.terminate()
            process.stdout.read()


class Screen(NamedTuple):
    pid: int
    terminal: int

    def read(self, wait_s: float) -> bytes:
        ready = select.select([self.terminal], [], [], max(wait_s, 0))[0]
        return os.read(self.terminal, 1 << 16) if ready else b""

    def await_text(self, pattern: bytes) -> None:
        seen, deadline = b"", time.monotonic() + PATIENCE_S
        while not re.search(pattern, seen):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {pattern!r}")
            seen = seen[-4096:] + self.read(1)

    def watch(self, seconds: float) -> int:
        """Returns how many bytes came."""
        count, deadline = 0, time.monotonic() + seconds
        while time.monotonic() < deadline:
            count += len(self.read(deadline - time.monotonic()))
        return count


@contextmanager
def live(*command: str) -> Iterator[Screen]:
    """The live view on a terminal of 160 by 50."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, start_new_session=True) as process:
        screen = Screen(process.pid, ours)
        try:
            yield screen
        finally:
            process.terminate()
            while process.poll() is None:
                screen.read(0.05)
            os.close(ours)
            os.close(theirs)
