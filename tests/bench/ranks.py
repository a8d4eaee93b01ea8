"""ranks.py BUILD: what it costs to open the recordings of a large job, and of a tenth of it."""
import os
import subprocess
import sys
import tempfile
import time

PAIRS, SAMPLES = 64, 16


def measure(build: str, folder: str, *options: str) -> tuple[float, float, float]:
    """Seconds, seconds of processor time and MiB, until the first interval has been printed."""
    start = time.monotonic()
    process = subprocess.Popen([f"{build}/ibtop", "--replay", folder, "-b", "--view", "ranks", "-n",
                                "1", *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(build: str) -> None:
    opened = []
    for ranks in (410, 4096):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([f"{build}/tests/programs/planted_job", folder, str(ranks), str(PAIRS),
                            str(SAMPLES), "stuck"], check=True)
            opened.append(measure(build, folder))
            for name, figures in (("opens", opened[-1]),
                                  ("opens at the end", measure(build, folder, "--from", "end"))):
                print(f"{ranks} ranks x {PAIRS} queue pairs {name} in " +
                      "%.2f s (%.2f s of processor) and %.0f MiB" % figures)
    print(f"a tenth costs {opened[0][1] / opened[1][1]:.2f} of the processor time and "
          f"{opened[0][2] / opened[1][2]:.2f} of the memory; the targets are 10 s and 1024 MiB")


main(sys.argv[1])
