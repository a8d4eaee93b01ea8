"""The size of a recording, and the time of a jump in a day of 2,000 ports at 10 s."""
import random
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import BUILD, IBTOP, at_most, note

PROGRAM = str(BUILD / "tests/bench/recording")
ADAPTERS = 484
DAY = 8640


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def bytes_a_port(traffic: str, samples: int, path: Path) -> float:
    ports = int(output(PROGRAM, traffic, ADAPTERS, 10, samples, path))
    assert ports >= 2000
    return path.stat().st_size / samples / ports


def demo_bytes_a_port(path: Path) -> float:
    output(IBTOP, "record", path, "--demo=healthy", "--demo-adapters", ADAPTERS,
           "--demo-virtual-clock", "-d", 10, "-n", 479)
    ports = output(IBTOP, "-b", "--replay", path, "-n", 1, "--view", "summary", "-o", "ports")
    return path.stat().st_size / 480 / int(ports.split()[1].split(",")[-1])


def batch_jump(path: Path, seconds: int) -> float:
    start = time.monotonic()
    rows = output(IBTOP, "-b", "--replay", path, "--from", f"+{seconds}", "-n", 1)
    took = time.monotonic() - start
    assert rows.count("\n") > 2000
    return took


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        day = folder / "day"
        at_most("recording: an idle port, each sample", bytes_a_port("idle", 960, folder / "idle"), 3, "B")
        at_most("recording: a busy port of the demo", demo_bytes_a_port(folder / "demo"), 16, "B")
        at_most("recording: a busy port whose rate swings by 20%", bytes_a_port("busy", DAY, day), 16, "B")
        note("recording: the same, swinging by 65%", bytes_a_port("erratic", 960, folder / "erratic"), "B")
        at_most("replay: the slowest of 40 jumps on screen", float(output(PROGRAM, "jump", day)), 0.3, "s")
        places = random.Random(1).sample(range(10 * DAY - 20), 40)
        at_most("replay: the slowest of 40 runs of -b --from TIME -n 1",
                max(batch_jump(day, seconds) for seconds in places), 0.3, "s")


main()
