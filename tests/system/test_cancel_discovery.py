"""Quitting while libibnetdisc is at work, whose own way of failing frees memory twice."""
import subprocess
import time
from pathlib import Path

from program import IBTOP
from subnet import subnet

PORTS = 200


def naps_of_other_threads(pid):
    """The collector sleeps before each packet, to keep to --max-rate."""
    statuses = [(task / "status").read_text() for task in Path(f"/proc/{pid}/task").iterdir()
                if task.name != str(pid)]
    return sum(int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for status in statuses)


def one_big_switch():
    """The library takes that way only while it has packets queued, as it has for these ports."""
    hosts = range(1, PORTS + 1)
    return "".join([f'Switch\t{PORTS} "S-1"\n', *(f'[{i}]\t"H-{i}"[1]\n' for i in hosts),
                    *(f'\nCa\t1 "H-{i}"\n[1]\t"S-1"[{i}]\n' for i in hosts)])


def test_a_signal_during_discovery_ends_ibtop_cleanly(tmp_path):
    (tmp_path / "net").write_text(one_big_switch())
    with subnet(tmp_path / "net") as fabric:
        command = ["on-fabric", str(IBTOP), "-b", "--max-rate", "40"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                              **fabric.options()) as process:
            while naps_of_other_threads(process.pid) < 60:
                assert process.poll() is None
                time.sleep(0.05)
            process.terminate()
            output, messages = process.communicate(timeout=60)
    assert process.returncode == 1 and "stopped by a signal" in messages
    assert "0x" not in output, "discovery had already ended"
    assert "Sanitizer" not in messages
