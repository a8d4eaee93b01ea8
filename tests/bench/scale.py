"""ibtop on the demo fabric: at the largest size, over a long run, and at rest."""
import os
import statistics
import sys
import tempfile
from typing import NamedTuple

from measuring import (BUILD, IBTOP, at_most, batch, cpu_seconds, key_latency_ms, live, median_at_most,
                       memory_mib, note)

LARGEST, LONG_RUN, SWEEPS, ROUNDS = 44000, 100_000, 12, 5
DEMO = (IBTOP, "--demo-virtual-clock", "--demo-adapters")


class Cost(NamedTuple):
    ports: int
    seconds: float
    mib: float


def sweep_cost(adapters: int) -> Cost:
    """ibtop's processor time for a sweep, less what metered.c sees the simulation take of it."""
    with tempfile.NamedTemporaryFile() as meter:
        command = ("env", f"SIMULATION_TIME={meter.name}", str(BUILD / "tests/bench/metered"), *DEMO[1:])
        with batch(*command, str(adapters), "--demo") as run:
            def own_seconds() -> float:
                simulated = int.from_bytes(os.pread(meter.fileno(), 8, 0), sys.byteorder)
                return cpu_seconds(run.pid) - simulated / 1e9
            run.take(3)
            start = own_seconds()
            sweeps = run.take(SWEEPS * LARGEST // adapters)
            seconds = (own_seconds() - start) / len(sweeps)
            return Cost(int(sweeps[-1].row["ports"]), seconds, memory_mib(run.pid, "VmHWM"))


def largest_subnet() -> None:
    """The sizes take turns, so that a slow spell of the machine falls on both."""
    rounds = [(sweep_cost(LARGEST // 10), sweep_cost(LARGEST)) for _ in range(ROUNDS)]
    small, large = rounds[-1]
    to_tenfold = 10 * small.ports / large.ports
    seconds = [more.seconds for _, more in rounds]
    ratios = [more.seconds / fewer.seconds * to_tenfold for fewer, more in rounds]
    print(f"The demo with {LARGEST} adapters: {large.ports} linked ports; medians of {ROUNDS} runs")
    at_most("ibtop's own processor time for a sweep", statistics.median(seconds), 0.5, "s")
    note("  in the slowest run", max(seconds), "s")
    at_most("Peak memory, with the simulation's", large.mib, 1024, "MiB")
    median_at_most("Time for ten times the ports", ratios, 12)
    at_most("Memory for ten times the ports", large.mib / small.mib * to_tenfold, 12)


def requests_with_wide_errors() -> None:
    """Both ends of a spine's cables are read, and are switches."""
    with batch(*DEMO, "400", "--demo=quiet", "--node", "spine01", "--quality-period", "0",
               "--route-period", "0") as run:
        row = run.take(5)[-1].row
    at_most("Requests for a port whose agent has 64-bit errors",
            int(row["mads"]) / (2 * int(row["ports"])), 1.05, "")


def long_run() -> None:
    with batch(*DEMO, "32", "--demo=changing") as run:
        def after(sweeps: int) -> tuple[float, int]:
            run.take(sweeps)
            return memory_mib(run.pid, "VmRSS"), len(os.listdir(f"/proc/{run.pid}/fd"))
        early, late = after(LONG_RUN // 10), after(LONG_RUN - LONG_RUN // 10)
    at_most(f"Memory after {LONG_RUN} changing sweeps / after a tenth", late[0] / early[0], 1.05)
    at_most("Descriptors gained meanwhile", late[1] - early[1], 0, "")


def at_rest() -> None:
    with live(IBTOP, "--demo", "-d", "600") as screen:
        screen.watch(4)
        start = cpu_seconds(screen.pid)
        screen.watch(5)
        at_most("Processor time in 5 s between sweeps", (cpu_seconds(screen.pid) - start) * 1e3, 1, "ms")
    with live(IBTOP, "--demo") as screen:
        screen.watch(5)
        note("Sent to a 160x50 terminal in a second", screen.watch(10) / 10 / 1024, "KiB")


def keys_on_the_largest_subnet() -> None:
    latency = key_latency_ms(IBTOP, "--demo", "--demo-adapters", str(LARGEST))
    at_most(f"A key to the screen at {LARGEST} adapters, 99th percentile", latency, 50, "ms")


if __name__ == "__main__":
    largest_subnet()
    requests_with_wide_errors()
    long_run()
    at_rest()
    keys_on_the_largest_subnet()
