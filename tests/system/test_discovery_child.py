"""libibnetdisc runs in a child, which ends with ibtop and takes nothing down with it."""
import contextlib
import os
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from program import BUILD, IBTOP
from subnet import subnet

PORTS = 200
WIRE = BUILD / "tests/preload/wire.so"
KEY = "0x1234abcd5678"


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    """One big switch: the library fails worst while it has packets queued, as for these ports."""
    hosts = range(1, PORTS + 1)
    path = tmp_path_factory.mktemp("fabric") / "net"
    path.write_text("".join([f'Switch\t{PORTS} "S-1"\n', *(f'[{i}]\t"H-{i}"[1]\n' for i in hosts),
                             *(f'\nCa\t1 "H-{i}"\n[1]\t"S-1"[{i}]\n' for i in hosts)]))
    with subnet(path) as running:
        yield running


def busy_child_of(pid):
    """The child sleeps before each packet, to keep to --max-rate."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
            if (int(fields["PPid"]) == pid and fields["Name"].strip() == "ibtop-discovery"
                    and int(fields["voluntary_ctxt_switches"]) > 30):
                return int(status.parent.name)
    return None


@contextlib.contextmanager
def discovering(fabric, *options, env=None):
    """Gives ibtop's process and its child's id, and checks that the child ends."""
    command = ["on-fabric", str(IBTOP), "-b", "--max-rate", "20", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          **fabric.options(env)) as process:
        try:
            deadline = time.monotonic() + 30
            while not (child := busy_child_of(process.pid)):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            with os.fdopen(os.pidfd_open(child)) as ended:
                yield process, child
                assert select.select([ended], [], [], 15)[0], "the child lives on"
        finally:
            process.kill()


def test_a_signal_during_discovery_ends_ibtop_cleanly(fabric):
    with discovering(fabric) as (process, _):
        process.terminate()
        output, messages = process.communicate(timeout=60)
    assert process.returncode == 1 and "stopped by a signal" in messages
    assert "0x" not in output, "discovery had already ended"
    assert "Sanitizer" not in messages


def test_a_cancelled_child_closes_its_port(fabric, tmp_path):
    """wire.c writes its counts only when a process exits by itself."""
    log = tmp_path / "wire"
    for _ in range(3):  # on a loaded machine it may be too slow, and be killed
        with discovering(fabric, env={"LD_PRELOAD": str(WIRE), "WIRE_LOG": str(log)}) as (process, _):
            process.terminate()
            process.wait(60)
        if log.exists():
            break
    assert "smps=" in log.read_text()


def test_the_child_shows_no_key_and_dies_with_its_parent(fabric, tmp_path):
    (tmp_path / "key").write_text(KEY)
    with discovering(fabric, "--m_key-file", str(tmp_path / "key")) as (process, child):
        shown = (Path(f"/proc/{child}/cmdline").read_bytes() + Path(f"/proc/{child}/environ").read_bytes())
        assert KEY[2:].encode() not in shown and str(int(KEY, 16)).encode() not in shown
        os.kill(child, signal.SIGSTOP)  # so that only the kernel can end it, and no failed write
        process.kill()


def test_a_crash_of_the_library_is_an_error_of_discovery(fabric):
    with discovering(fabric) as (process, child):
        os.kill(child, signal.SIGABRT)
        _, messages = process.communicate(timeout=60)
    assert process.returncode == 1 and "broke off: Aborted" in messages


def test_a_port_that_fails_during_discovery_is_named(fabric):
    result = fabric.ibtop("-b", status=1, env={"LD_PRELOAD": str(BUILD / "tests/preload/failing_port.so")})
    assert "broke off: cannot send a packet: No such device" in result.stderr


def test_lost_packets_print_nothing(fabric):
    fabric.say('Error "H-7"[1] 100')
    try:
        assert "bad status" in fabric.run("ibnetdiscover").stderr
        assert "bad status" not in fabric.ibtop("-b", "-d", 0, "--view", "summary").stderr
    finally:
        fabric.say('Error "H-7"[1] 0')


def test_a_port_whose_own_state_is_lost_has_that_of_its_far_end(fabric):
    """Attribute 21 is PortInfo. The adapter answers NodeInfo through the same cable."""
    fabric.say('Error "H-7"[1] 100 21')
    try:
        states = [row["state"] for row in fabric.view("ports", "-d", 0)]
    finally:
        fabric.say('Error "H-7"[1] 0')
    assert states == ["active"] * 2 * PORTS


def test_a_damaged_cache_cannot_crash_ibtop(fabric, tmp_path):
    cache = tmp_path / "cache"
    fabric.run("ibnetdiscover", "--cache", cache)
    whole = cache.read_bytes()
    for seed in range(8):
        chance = random.Random(seed)
        cache.write_bytes(whole[:28] + bytes(chance.randrange(256) if chance.random() < 0.002 else byte
                                             for byte in whole[28:]))
        result = fabric.ibtop("-b", "-d", 0, "--view", "summary", "--load-cache", cache, status=None)
        assert result.returncode == 0 or "is not a topology cache" in result.stderr
