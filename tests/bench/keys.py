"""keys.py COMMAND...: the time from a key to the finished screen of a live ibtop, while it sweeps.

Each key is sent together with one that does not apply. ibtop answers that one in the status line,
which is drawn after the page, so its arrival marks the end. Last comes the peak memory, live and
with the past on screen.
"""
import fcntl
import os
import pty
import random
import select
import statistics
import struct
import sys
import termios
import time

COLUMNS, LINES = 160, 50
ROUNDS = 12
NO_GROUPS, NO_FINDING, ANSWER = b"p", b"a", b"apply"
REDRAW, LAST_WORD = b"\x0c", b"Quit"

# What is measured, and its keys. Each round ends where it began.
STEPS = [
    ("choose a pane", [b"1", b"3", b"4", b"6", b"8", b"9", b"2"]),
    ("move", [b"j", b"j", b"\x06", b"G", b"g"]),
    ("sort", [b">"] * 8 + [b"I", b"I"] + [b"<"] * 8),
    ("filter", [b"\\l\n", b"\\e\n", b"\\@\n", b"\\\x15\n"]),
    ("search", [b"/@\n", b"/9\n", b"n"]),
    ("drill down", [b"\n", b"f", b"o", b"\x7f", b"\x7f", b"\x7f"]),
    ("map", [b"m", b"j", b"l", b"c", b"c", b"c", b"c", b"g", b"2"]),
    ("link quality", [b"m", b"\t", b"j", b"2"]),
    ("job", [b"7", b"\n", b"j", b"m", b"\x7f", b"\x7f"]),
    ("finding", [b"1", b"j", b"T", b"g", b"1", b"\n", b"j", b"2"]),
    ("pause", [b"Z", b"j", b"Z", b"Z", b"j", b"L"]),
]


class Program:
    def __init__(self, command):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
            os.execvpe(command[0], command,
                       {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"})

    def read(self, seconds, until=None):
        """What it prints in this time, or up to the awaited bytes."""
        output = b""
        deadline = time.monotonic() + seconds
        while until is None or until not in output:
            if not select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
                if until is None:
                    break
                sys.exit(f"keys.py: {until!r} did not appear")
            try:
                output += os.read(self.terminal, 1 << 16)
            except OSError:
                sys.exit(f"keys.py: the program ended: {output[-300:]!r}")
        return output

    def time_key(self, key, marker):
        start = time.perf_counter()
        os.write(self.terminal, key + marker)
        self.seen = self.read(60, ANSWER)
        taken = time.perf_counter() - start
        os.write(self.terminal, REDRAW)  # removes the answer
        self.seen += self.read(60, LAST_WORD)
        return taken

    def time_start(self):
        """A key every 50 ms, from the first screen until the third second with rates."""
        self.read(60, LAST_WORD)
        times, left = [], 60
        while left:
            times.append(self.time_key(b"j", NO_GROUPS))
            left -= b"b/s" in self.seen + self.read(0.05)
        return times

    def peak_mib(self):
        with open(f"/proc/{self.pid}/status", encoding="utf-8") as status:
            return int(status.read().split("VmHWM:")[1].split()[0]) / 1024

    def step_back(self):
        """Stays in the past while live samples go on coming."""
        os.write(self.terminal, b"2,")
        self.read(60, b"PAUSED")
        self.read(8)

    def quit(self):
        os.write(self.terminal, b"q")
        try:
            while os.read(self.terminal, 1 << 16):
                pass
        except OSError:
            os.waitpid(self.pid, 0)


def report(name, times):
    p99 = sorted(times)[int(0.99 * (len(times) - 1) + 0.5)]
    print(f"{name:<14}{len(times):>6}{1e3 * statistics.median(times):>11.1f}"
          f"{1e3 * p99:>9.1f}{1e3 * max(times):>9.1f}")


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program = Program(sys.argv[1:])
    pace = random.Random(1)
    times = {"first samples": program.time_start()} | {name: [] for name, _ in STEPS} | {"queue pairs": []}
    for _ in range(ROUNDS):
        for name, keys in STEPS + [("queue pairs", [b"5", b">", b"<"])]:
            for key in keys:
                marker = NO_FINDING if name == "queue pairs" else NO_GROUPS
                times[name].append(program.time_key(key, marker))
                program.read(pace.uniform(0.03, 0.08))
    os.write(program.terminal, b"1")
    program.read(1)
    steady = len(program.read(5)) / 5
    live_mib = program.peak_mib()
    program.step_back()
    past_mib = program.peak_mib()
    program.quit()
    print(f"A key to the finished screen, {COLUMNS}x{LINES}: {' '.join(sys.argv[1:])}")
    print(f"{'':<14}{'keys':>6}{'median ms':>11}{'p99 ms':>9}{'most ms':>9}")
    for name, taken in times.items():
        report(name, taken)
    report("all", [seconds for taken in times.values() for seconds in taken])
    print(f"The first screen, left alone, sends {steady:.0f} bytes a second.")
    print(f"Peak memory: {live_mib:.0f} MiB live, {past_mib:.0f} MiB with the past on screen.")


if __name__ == "__main__":
    main()
