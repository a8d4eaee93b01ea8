"""one_host.py TOPOLOGY: `check --node` and `path` from the cache, and the walker, against a cold snapshot."""
import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import IBTOP, PRELOADS, at_least, note

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
WIRE = ("env", "WIRE_LOG=wire.log", PRELOADS, "on-fabric")
HOSTS = 5


class Run(NamedTuple):
    seconds: float
    to_first_reading: float
    smps: int
    output: str


def run(*arguments: str) -> Run:
    Path("wire.log").write_text("")
    start = time.monotonic()
    output = subprocess.run([*WIRE, IBTOP, *arguments], stdout=subprocess.PIPE, text=True,
                            check=False).stdout
    seconds = time.monotonic() - start
    log = Path("wire.log").read_text()
    first = max(map(int, re.findall(r"\bfirst_counters_us=(\d+)", log))) / 1e6
    assert first > start, "it read no counters"
    return Run(seconds, first - start, sum(map(int, re.findall(r"\bsmps=(\d+)", log))), output)


def nodes_of(ports: str) -> list[str]:
    return sorted(row["node"] for row in csv.DictReader(ports.splitlines()))


def main() -> None:
    if "FABRIC_DIR" not in os.environ:
        os.execv(RIG, [str(RIG), sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)])
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("user-cache")
    whole = run("-b", "-d", "0", "-o", "node")
    hosts = sorted(set(re.findall(r"^(\S+) (?:mlx5_|HCA-)\d+$", "\n".join(nodes_of(whole.output)), re.M)))
    hosts = hosts[len(hosts) // (2 * HOSTS)::max(len(hosts) // HOSTS, 1)][:HOSTS]
    cold, checks, paths = [], [], []
    for host, other in zip(hosts, hosts[1:] + hosts[:1]):
        cold.append(run("-b", "-d", "0", "-o", "node").seconds)
        checks.append(run("check", "-d", "0", "-n", "1", "--node", host))
        paths.append(run("path", "-d", "0", "--format", "csv", host, other))
    assert all(" ports_read=" in each.output for each in checks)
    assert all(each.output.count("\n") > 2 for each in paths)
    snapshot = median(cold)
    note("A cold snapshot", snapshot, "s")
    note("  its subnet management packets", whole.smps, "")
    note(f"Hosts of {len(checks)} that the cache served", sum("cache" in each.output for each in checks), "")
    at_least("Cold snapshot / check --node HOST, to its first reading",
             snapshot / median(each.to_first_reading for each in checks), 5)
    note("  and to its exit", snapshot / median(each.seconds for each in checks), "x")
    note("  its subnet management packets", median(each.smps for each in checks), "")
    at_least("Cold snapshot / path HOST HOST, to its exit", snapshot / median(each.seconds for each in paths), 5)
    note("  its subnet management packets", median(each.smps for each in paths), "")

    walked = run("-b", "-d", "0", "-o", "node", f"--m_key-file={os.environ['FABRIC_DIR']}/sm-main/guid2mkey")
    assert nodes_of(walked.output) == nodes_of(whole.output)
    note("A cold snapshot with a key for each port / with one key", walked.seconds / snapshot, "x")
    note("  its subnet management packets", walked.smps, "")


if __name__ == "__main__":
    main()
