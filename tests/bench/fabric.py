"""fabric.py TOPOLOGY: ibtop against ibqueryerrors and the floor, on ibsim with wire.c's timing and firmware.c.

ROUNDS in the environment sets how often the ratios of sweeps are measured.
"""
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from measuring import (BUILD, IBTOP, PRELOADS, at_least, at_most, batch, key_latency_ms, live, median_at_most,
                       memory_mib, note, period, periods)

RIG = Path(__file__).resolve().parents[1] / "rigs" / "ib-fabric"
WIRE = ("env", PRELOADS, "on-fabric")
QUERY = (*WIRE, "ibqueryerrors", "--counters", "--skip-sl")
ROUNDS, SWEEPS, SETTLING_SWEEPS, SEARCHING_SWEEPS = int(os.environ.get("ROUNDS", 7)), 9, 3, 30
SILENT_ADAPTERS, HISTORY_LENGTH, FIRST_PASSES_S = 20, 120, 100
A_RATE = rb"\d [kMGT]?b/s"


def floor_sweeps() -> list[float]:
    command = [*WIRE, str(BUILD / "tests/bench/floor"), "cache", str(SWEEPS)]
    return [float(word) for word in subprocess.check_output(command).split()]


def floor_seconds() -> float:
    return median(floor_sweeps())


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


class Round(NamedTuple):
    """Seconds, measured one right after another, since a shared machine's speed drifts."""
    floor: float
    healthy: float
    falling_silent: float
    silent: float
    searching: float
    requests: int
    ports: int


def sweep_round(silenced: list[str], searching_sweeps: int) -> Round:
    with batch("env", "WIRE_LOG=wire.log", *WIRE, IBTOP, "-d", "0") as run:
        healthy = run.take(SETTLING_SWEEPS + SWEEPS)[SETTLING_SWEEPS:]
        drop_packets(silenced, 100)
        falling = healthy[-1:] + run.take(SETTLING_SWEEPS)
        silent = run.take(SWEEPS)
        searching = silent + run.take(searching_sweeps)
        drop_packets(silenced, 0)
    last = healthy[-1].row
    assert last["ports_read"] == last["ports"] and silent[-1].row["ports_read"] != last["ports"]
    return Round(floor_seconds(), period(healthy), max(periods(falling)), period(silent),
                 mean(periods(searching)),
                 max(int(sweep.row["mads"]) for sweep in healthy), int(last["ports"]))


def most_on_the_wire(name: str) -> int:
    return max(int(count) for count in re.findall(rf"\b{name}=(\d+)", Path("wire.log").read_text()))


def steady_sweeps(cached_query: float) -> None:
    """Once routes and link quality have had their first pass. Means, since not every sweep has a turn."""
    ours, floors, requests = [], [], []
    with batch(*WIRE, IBTOP, "-d", "0") as run:
        settled = run.take(1)[0].arrived + FIRST_PASSES_S
        while run.take(1)[0].arrived < settled:
            pass
        for _ in range(2 * ROUNDS):
            sweeps = run.take(SETTLING_SWEEPS + SWEEPS)[SETTLING_SWEEPS - 1:]
            os.kill(run.pid, signal.SIGSTOP)
            try:
                floors.append(mean(floor_sweeps()))
            finally:
                os.kill(run.pid, signal.SIGCONT)
            ours.append(mean(periods(sweeps)))
            requests += [int(sweep.row["mads"]) / int(sweep.row["ports"]) for sweep in sweeps]
    note("The floor", median(floors), "s")
    note("ibtop's steady sweep", median(ours), "s")
    median_at_most("Steady sweep / floor", [own / floor for own, floor in zip(ours, floors)], 1.15)
    at_least("Cached ibqueryerrors / steady sweep", cached_query / median(ours), 18)
    note("Requests for a linked port", mean(requests), "")


def first_sweeps(topology: str) -> tuple[float, int]:
    """Returns the floor's seconds, and the requests of one sweep."""
    silenced = spread_adapters(topology)
    rounds = [sweep_round(silenced, 0) for _ in range(ROUNDS - 1)]
    rounds.append(last := sweep_round(silenced, SEARCHING_SWEEPS))
    floor, sweep = median(each.floor for each in rounds), median(each.healthy for each in rounds)

    note("A sweep during the first passes / floor", median(each.healthy / each.floor for each in rounds), "x")
    median_at_most(f"A sweep with {len(silenced)} silent adapters / healthy",
                   [each.silent / each.healthy for each in rounds], 1.1)
    note("The sweep in which they fall silent", median(each.falling_silent for each in rounds), "s")
    note("Mean sweep after it, with a discovery for them / healthy", last.searching / sweep, "x")
    at_most("Most requests for a linked port", last.requests / last.ports, 2.1, "")
    at_most("Counter requests in flight to one node", most_on_the_wire("peak_perf_per_node"), 4, "")
    at_most("Counter requests in flight in all", most_on_the_wire("peak_perf"), 128, "")
    at_most("Subnet management packets in flight", most_on_the_wire("peak_smps"), 8, "")
    at_most("Sets sent", most_on_the_wire("sets"), 0, "")
    return floor, last.requests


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
    at_least("ibqueryerrors without a cache / cold start", query / seconds, 4.5)
    at_most("Peak memory in batch", usage.ru_maxrss / 1024, 96, "MiB")
    start = time.monotonic()
    verdict = subprocess.run([*WIRE, IBTOP, "check"], stdout=subprocess.PIPE, check=False).stdout
    assert b"link quality of" in verdict
    at_most("A whole check / ibqueryerrors", (time.monotonic() - start) / query, 1)


def warm_start_seconds() -> float:
    start = time.monotonic()
    with live(*WIRE, IBTOP) as screen:
        screen.await_text(A_RATE)
        return time.monotonic() - start


def live_view(floor: float) -> None:
    with live(*WIRE, IBTOP, "-d", "0") as screen:
        screen.await_text(A_RATE)
        screen.watch(1.3 * HISTORY_LENGTH * floor)
        at_most("Peak memory live, with full history", memory_mib(screen.pid, "VmHWM"), 256, "MiB")
    median_at_most("Warm start to the first rates on screen / floor",
                   [warm_start_seconds() / floor_seconds() for _ in range(ROUNDS)], 3)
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
    steady_sweeps(cached_query)
    floor, requests = first_sweeps(topology)
    capped_rate(floor, requests)
    cold_start(query)
    live_view(floor)


if __name__ == "__main__":
    main()
