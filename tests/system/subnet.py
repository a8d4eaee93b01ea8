"""A subnet in ibsim under OpenSM, and ibtop or the independent tools run on it."""
import csv
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from program import BUILD, IBTOP, ROOT, rows, run

SMALL = ROOT / "tests/topologies/small.txt"
WIRE = BUILD / "tests/preload/wire.so"

# The nodes of SMALL. Hosts 1 and 2 hang on leaf1's ports 1 to 4, and hosts 3 and 4 on leaf2's.
SPINE, LEAF1, LEAF2 = 0xA000, 0xA100, 0xA200


def adapter(host, rail):
    return 0xB000 + host * 0x100 + rail * 0x10


def guid_text(guid):
    return f"0x{guid:016x}"


class Subnet:
    """Use it through `subnet`. Nodes are named by GUID."""

    def __init__(self, topology, environment, folder):
        self.text = Path(topology).read_text()
        self.folder = folder
        self.environment = environment | {
            "ASAN_OPTIONS": f"verify_asan_link_order=0:suppressions={ROOT}/tests/rigs/asan.supp",
            "LSAN_OPTIONS": f"print_suppressions=0:suppressions={ROOT}/tests/rigs/lsan.supp",
            "XDG_CACHE_HOME": f"{folder}/cache"}

    def options(self, env=None):
        """For subprocess, to run a command that starts with "on-fabric"."""
        return {"env": self.environment | (env or {}), "cwd": self.folder}

    def run(self, *command, env=None, **options):
        return run("on-fabric", *command, **self.options(env), **options)

    def ibtop(self, *arguments, **options):
        return self.run(IBTOP, *arguments, **options)

    def view(self, name, *arguments, **options):
        return rows(self.ibtop("-b", "-d", "0", "--view", name, *arguments, **options).stdout)

    @contextmanager
    def watch(self, *arguments, env=None):
        """Runs `ibtop -b` without end, and yields its intervals, each a list of rows."""
        command = ["on-fabric", IBTOP, "-b", "-n", "0", "-d", "0.2", *arguments]
        with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True,
                              stdin=subprocess.DEVNULL, **self.options(env)) as process:
            try:
                yield intervals(process.stdout)
            finally:
                process.terminate()
                process.communicate()
        assert process.returncode in (0, 143, -15)

    def say(self, *lines):
        run("fabric-say", *lines, **self.options())

    def place(self, guid, port):
        """A port as ibsim's console names it."""
        return re.search(f'"[SH]-{guid:016x}"', self.text)[0] + f"[{port}]"

    def set(self, guid, port, **values):
        """Sets counters: `PortXmitWait=5` for PortCounters, or `Attribute__Field=5`."""
        names = {name: name.replace("__", ".") if "__" in name else f"PortCounters.{name}"
                 for name in values}
        self.say(*(f"PerformanceSet {self.place(guid, port)} {names[name]}={value}"
                   for name, value in values.items()))

    def lid(self, guid):
        """As ibnetdiscover finds it. ibsim gives an adapter's port the node's GUID plus one."""
        ports = self.run("ibnetdiscover", "--ports").stdout
        return int(re.search(rf"^\w+ +(\d+) +\d+ (0x{guid:016x}|0x{guid + 1:016x})", ports, re.M)[1])

    def perfquery(self, lid, port, *options):
        text = self.run("perfquery", *options, lid, port).stdout
        return {name: int(value) for name, value in re.findall(r"^(\w+):\.*(\d+)$", text, re.M)}


def intervals(stream):
    """An interval is known to be whole once the next has begun."""
    batch = []
    for row in csv.DictReader(stream):
        if batch and row["time"] != batch[0]["time"]:
            yield batch
            batch = []
        batch.append(row)
    raise AssertionError("ibtop ended")


def until(batches, condition, most=300):
    """The first interval for which the condition holds."""
    for _, batch in zip(range(most), batches):
        if condition(batch):
            return batch
    raise AssertionError(f"not within {most} intervals")


def row_of(batch, guid, port):
    found = [row for row in batch if (row["guid"], row["port"]) == (guid_text(guid), str(port))]
    assert len(found) == 1, found
    return found[0]


def shows(guid, port, **columns):
    return lambda batch: columns.items() <= row_of(batch, guid, port).items()


@contextmanager
def subnet(topology=SMALL):
    """The rig lives until its shell's input ends."""
    command = [ROOT / "tests/rigs/ib-fabric", topology, "bash", "-c", "env -0; echo; echo .; read -r"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rig:
        try:
            text = ""
            while (line := rig.stdout.readline()) != ".\n":
                assert line, "the rig did not start"
                text += line
            pairs = (entry.split("=", 1) for entry in text.split("\0") if "=" in entry)
            yield Subnet(topology, os.environ | dict(pairs), folder)
        finally:
            rig.stdin.close()
