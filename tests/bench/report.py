"""The time and memory of a report over a day of 2,000 busy ports at 10 s."""
import os
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import BUILD, IBTOP, at_most, note


def report(path: Path, *options: str) -> tuple[float, float, float]:
    """Seconds that passed, seconds of the processor, and the peak of memory in MiB."""
    start = time.monotonic()
    with subprocess.Popen([IBTOP, "report", "--replay", str(path), *options],
                          stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and "Busiest links\n" in process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        day = Path(folder) / "day"
        ports = subprocess.check_output([BUILD / "tests/bench/recording", "busy", "484", "10", "8640", day])
        assert int(ports) >= 2000
        seconds, processor, memory = report(day)
        at_most("report: a day of 2,000 ports", seconds, 30, "s")
        note("report: the same, of the processor", processor, "s")
        note("report: its memory", memory, "MiB")
        at_most("report: memory for a day, against that for 2 h", memory / report(day, "--to", "+2h")[2], 1.2)


main()
