"""routes.py TOPOLOGY: reading the routes, against dump_fts on ibsim; and their memory in the demo."""
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from measuring import IBTOP, PRELOADS, at_least, at_most, note

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
WIRE = ("env", PRELOADS, "WIRE_LOG=wire.log", "on-fabric")


def measure(*command: str) -> tuple[float, float]:
    """Seconds, and the peak of memory in MiB."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - start, usage.ru_maxrss / 1024


def against_dump_fts() -> None:
    ours, _ = measure(*WIRE, IBTOP, "-b", "--view", "routes")
    sets = sum(int(count) for count in re.findall(r"\bsets=(\d+)", Path("wire.log").read_text()))
    theirs, _ = measure(*WIRE, "dump_fts")
    note("dump_fts", theirs, "s")
    note("ibtop -b --view routes", ours, "s")
    at_least("dump_fts / the routes view", theirs / ours, 4)
    at_most("Sets sent", sets, 0, "")


def memory() -> None:
    demo = (IBTOP, "-b", "--demo=healthy", "--demo-adapters=44000", "--demo-virtual-clock", "-n", "3")
    _, without = measure(*demo, "--view", "summary", "--route-period", "0")
    _, whole = measure(*demo, "--view", "routes")
    at_most("What all routes add at 44,000 adapters, with the demo's own", whole - without, 256, "MiB")


if __name__ == "__main__":
    if "FABRIC_DIR" in os.environ:
        against_dump_fts()
    else:
        subprocess.run([RIG, sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)], check=True)
        memory()
