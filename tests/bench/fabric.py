"""fabric.py TOPOLOGY: ibtop against ibqueryerrors and the floor, on ibsim with wire.c's timing."""
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import (BUILD, IBTOP, at_least, at_most, batch, key_latency_ms, live, memory_mib, note,
                       period, periods)

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
WIRE = ("env", f"LD_PRELOAD={BUILD}/tests/preload/wire.so", "on-fabric")
QUERY = (*WIRE, "ibqueryerrors", "--counters", "--skip-sl")
SWEEPS, SETTLING_SWEEPS, SILENT_ADAPTERS, HISTORY_LENGTH = 9, 3, 20, 120
A_RATE = rb"\d [kMGT]?b/s"


def floor_sweeps() -> list[float]:
    command = [*WIRE, str(BUILD / "tests/bench/floor"), "cache", str(SWEEPS)]
    return [float(word) for word in subprocess.check_output(command).split()]


def query_seconds(*options: str) -> float:
    """ibqueryerrors exits with 1 when it finds errors."""
    start = time.monotonic()
    output = subprocess.run([*QUERY, *options], stdout=subprocess.PIPE, check=False).stdout
    assert b"Summary" in output, "ibqueryerrors did not finish"
    return time.monotonic() - start


def drop_packets(adapters: list[str], percent: int) -> None:
    subprocess.run(["fabric-say", *(f'Error "{name}"[1] {percent}' for name in adapters)], check=True)


def spread_adapters(topology: str) -> list[str]:
    """Some from all over the fabric, but not the one that ibtop sends from."""
    origin = re.findall(r"Initiated from node (\w+)", topology)
    found = re.findall(r'^Ca\s+1 "(H-\w+)"(?!.*Aggregation)', topology, re.MULTILINE)
    adapters = [name for name in found if name[2:] not in origin]
    return adapters[::max(len(adapters) // SILENT_ADAPTERS, 1)][:SILENT_ADAPTERS]


def steady_sweeps(cached_query: float, topology: str) -> tuple[float, int]:
    """Returns the floor's seconds, and the requests of one sweep."""
    floors, silenced = floor_sweeps(), spread_adapters(topology)
    with batch("env", "WIRE_LOG=wire.log", *WIRE, IBTOP, "-d", "0") as run:
        healthy = run.take(SETTLING_SWEEPS + SWEEPS)[SETTLING_SWEEPS:]
        drop_packets(silenced, 100)
        hurt = run.take(SETTLING_SWEEPS + 2 * SWEEPS)[SETTLING_SWEEPS:]
        drop_packets(silenced, 0)
    floor = statistics.median(floors + floor_sweeps())
    last = healthy[-1].row
    assert last["ports_read"] == last["ports"] and hurt[-1].row["ports_read"] != last["ports"]
    requests = max(int(sweep.row["mads"]) for sweep in healthy)
    counts = dict(word.split("=") for word in Path("wire.log").read_text().split())

    note("The floor", floor, "s")
    note("ibtop's steady sweep", period(healthy), "s")
    at_most("Steady sweep / floor", period(healthy) / floor, 1.15)
    at_least("Cached ibqueryerrors / steady sweep", cached_query / period(healthy), 18)
    at_most(f"Mean sweep with {len(silenced)} silent adapters / healthy",
            statistics.mean(periods(hurt)) / statistics.mean(periods(healthy)), 1.1)
    at_most("Requests for a linked port", requests / int(last["ports"]), 2.05, "")
    at_most("Counter requests in flight to one node", int(counts["peak_perf_per_node"]), 4, "")
    at_most("Counter requests in flight in all", int(counts["peak_perf"]), 128, "")
    at_most("Sets sent", int(counts["sets"]), 0, "")
    return floor, requests


def capped_rate(floor: float, requests: int) -> None:
    cap = int(requests / floor / 3)
    with batch(*WIRE, IBTOP, "-d", "0", "--load-cache", "cache", "--max-rate", str(cap)) as run:
        sweeps = run.take(6)[1:]
    sent = sum(int(sweep.row["mads"]) for sweep in sweeps[1:])
    at_most(f"Requests a second / --max-rate {cap}", sent / sum(periods(sweeps)) / cap, 1.02)


def cold_start(query: float) -> None:
    start = time.monotonic()
    process = subprocess.Popen([*WIRE, IBTOP, "-b", "-d", "0"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    assert status == 0
    note("ibtop's cold start to a CSV snapshot", seconds, "s")
    at_least("ibqueryerrors without a cache / cold start", query / seconds, 3)
    at_most("Peak memory in batch", usage.ru_maxrss / 1024, 64, "MiB")


def live_view(floor: float) -> None:
    with live(*WIRE, IBTOP, "-d", "0") as screen:
        screen.await_text(A_RATE)
        screen.watch(1.3 * HISTORY_LENGTH * floor)
        at_most("Peak memory live, with full history", memory_mib(screen.pid, "VmHWM"), 128, "MiB")
    start = time.monotonic()
    with live(*WIRE, IBTOP) as screen:
        screen.await_text(A_RATE)
        at_most("Warm start to the first rates on screen / floor", (time.monotonic() - start) / floor, 3)
    at_most("A key to the finished screen, 99th percentile", key_latency_ms(*WIRE, IBTOP, "-d", "0"), 20, "ms")


def main() -> None:
    if "FABRIC_DIR" not in os.environ:
        os.execv(RIG, [str(RIG), sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)])
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("user-cache")
    topology = subprocess.check_output(["on-fabric", "ibnetdiscover", "--cache", "cache"]).decode(
        errors="replace")
    print(f"A simulated subnet of {topology.count(chr(10) + '[')} linked ports", flush=True)
    query, cached_query = query_seconds(), query_seconds("--load-cache", "cache")
    note("ibqueryerrors without a cache", query, "s")
    note("ibqueryerrors with a cache", cached_query, "s")
    floor, requests = steady_sweeps(cached_query, topology)
    capped_rate(floor, requests)
    cold_start(query)
    live_view(floor)


if __name__ == "__main__":
    main()
