"""quality.py TOPOLOGY: what link quality costs, against a plain snapshot and a plain sweep."""
import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median

from measuring import IBTOP, PRELOADS, at_most, batch, note

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
COMMAND = ("env", PRELOADS, "on-fabric", IBTOP, "--route-period", "0")
SWEEPS, SETTLING_SWEEPS = 12, 2


def snapshot(*options: str) -> tuple[float, list[dict[str, str]]]:
    start = time.monotonic()
    text = subprocess.check_output([*COMMAND, "-b", *options], text=True)
    return time.monotonic() - start, list(csv.DictReader(text.splitlines()))


def sweeps(*options: str) -> tuple[float, float]:
    """The seconds and the requests of one. The first pass, measured here, is the densest."""
    with batch(*COMMAND, *options) as run:
        rows = [sweep.row for sweep in run.take(SETTLING_SWEEPS + SWEEPS)[SETTLING_SWEEPS:]]
    return median(float(row["sweep_s"]) for row in rows), mean(int(row["mads"]) for row in rows)


def measure() -> None:
    plain, _ = snapshot("--quality-period", "0")
    whole, ports = snapshot("--view", "quality")
    assert all(port["raw_ber"] for port in ports)
    note("a plain snapshot", plain, "s")
    at_most("ibtop -b --view quality / a plain snapshot", whole / plain, 2.5)
    without, beside = sweeps("--quality-period", "0"), sweeps()
    note("a sweep during the first pass / a plain sweep", beside[0] / without[0], "x")
    at_most("requests during the first pass / without it", beside[1] / without[1], 1.05)


if __name__ == "__main__":
    if "FABRIC_DIR" in os.environ:
        measure()
    else:
        subprocess.run([RIG, sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)], check=True)
