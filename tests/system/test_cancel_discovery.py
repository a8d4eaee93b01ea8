"""Quitting while libibnetdisc is at work, whose own way of failing frees memory twice."""
import subprocess
import time
from pathlib import Path

from program import IBTOP
from subnet import subnet


def naps_of_other_threads(pid):
    """The collector sleeps before each packet, to keep to --max-rate."""
    statuses = [(task / "status").read_text() for task in Path(f"/proc/{pid}/task").iterdir()
                if task.name != str(pid)]
    return sum(int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for status in statuses)


def test_a_signal_during_discovery_ends_ibtop_cleanly():
    with subnet() as fabric:
        command = ["on-fabric", str(IBTOP), "-b", "--max-rate", "5"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                              **fabric.options()) as process:
            while naps_of_other_threads(process.pid) < 12:
                assert process.poll() is None
                time.sleep(0.05)
            process.terminate()
            output, messages = process.communicate(timeout=60)
    assert process.returncode in (0, 143, -15), messages
    assert "0x" not in output, "discovery had already ended"
    assert "free" not in messages and "Sanitizer" not in messages
