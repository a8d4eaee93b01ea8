"""one_host.py TOPOLOGY: `check --node` from the cache, and the walker, against a cold snapshot."""
import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from measuring import BUILD, IBTOP, at_least, note

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
WIRE = ("env", "WIRE_LOG=wire.log", f"LD_PRELOAD={BUILD}/tests/preload/wire.so", "on-fabric")
HOSTS = 5


def run(*arguments: str) -> tuple[float, int, str]:
    """Its seconds, its subnet management packets and its output."""
    Path("wire.log").write_text("")
    start = time.monotonic()
    output = subprocess.run([*WIRE, IBTOP, *arguments], stdout=subprocess.PIPE, text=True,
                            check=False).stdout
    seconds = time.monotonic() - start
    return seconds, sum(map(int, re.findall(r"\bsmps=(\d+)", Path("wire.log").read_text()))), output


def nodes_of(ports: str) -> list[str]:
    return sorted(row["node"] for row in csv.DictReader(ports.splitlines()))


def main() -> None:
    if "FABRIC_DIR" not in os.environ:
        os.execv(RIG, [str(RIG), sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)])
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("user-cache")
    cold, cold_smps, ports = run("-b", "-d", "0", "-o", "node")
    hosts = sorted(set(re.findall(r"^(\S+) (?:mlx5_|HCA-)\d+$", "\n".join(nodes_of(ports)), re.M)))
    note("A cold snapshot", cold, "s")
    note("  its subnet management packets", cold_smps, "")

    checks = [run("check", "-d", "0", "-n", "1", "--node", host)
              for host in hosts[len(hosts) // (2 * HOSTS)::max(len(hosts) // HOSTS, 1)][:HOSTS]]
    assert all(" ports_read=" in output for _, _, output in checks)
    warm = median(seconds for seconds, _, _ in checks)
    note(f"Hosts of {len(checks)} that the cache served", sum("cache" in each[2] for each in checks), "")
    note("check --node HOST, to the end of one interval", warm, "s")
    note("  its subnet management packets", median(smps for _, smps, _ in checks), "")
    at_least("Cold snapshot / check --node HOST", cold / warm, 5)

    walked, smps, same = run("-b", "-d", "0", "-o", "node",
                             f"--m_key-file={os.environ['FABRIC_DIR']}/sm-main/guid2mkey")
    assert nodes_of(same) == nodes_of(ports)
    note("A cold snapshot with a key for each port / with one key", walked / cold, "x")
    note("  its subnet management packets", smps, "")


if __name__ == "__main__":
    main()
