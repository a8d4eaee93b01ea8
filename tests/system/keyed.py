"""A subnet whose ports each have an M_Key, which tests/preload/m_keys.c enforces."""
import os
import random
import shutil
import time
from pathlib import Path

from program import BUILD


def manager_files(net):
    """OpenSM's cache folder. It writes `neighbors` and `guid2mkey` just after the subnet is up."""
    folder = Path(net.environment["FABRIC_DIR"]) / "sm-main"
    deadline = time.monotonic() + 60
    while not all((folder / name).exists() and (folder / name).stat().st_size
                  for name in ("guid2lid", "guid2mkey", "neighbors")):
        assert time.monotonic() < deadline, "OpenSM wrote no files"
        time.sleep(0.02)
    return folder


def write_keys(path, keys):
    """As OpenSM does: with blank lines, and by renaming."""
    temporary = path.with_suffix(".tmp")
    temporary.write_text("".join(f"0x{guid:016x} 0x{key:016x}\n\n" for guid, key in keys.items()))
    os.replace(temporary, path)


class Keyed:
    """`truth` is what the ports hold, and `given` the manager's folder as ibtop gets it."""

    def __init__(self, net, folder):
        self.net, self.truth, self.given = net, folder / "truth", folder / "given"
        self.random, self.every_key = random.Random(15), []
        for place in (self.truth, self.given):
            place.mkdir()
            for name in ("guid2lid", "neighbors"):
                shutil.copy(manager_files(net) / name, place)
        (self.truth / "origin").write_text(net.run("ibstat", "-p").stdout)
        self.guids = [int(word, 16) for word in (self.truth / "guid2lid").read_text().split()[::3]]
        self.rotate()
        self.env = {"LD_PRELOAD": str(BUILD / "tests/preload/m_keys.so"), "M_KEYS": str(self.truth),
                    "XDG_CACHE_HOME": str(folder / "cache")}
        self.option = f"--m_key-file={self.given}/guid2mkey"

    def rotate(self):
        self.keys = {guid: self.random.getrandbits(63) | 1 << 63 for guid in self.guids}
        self.every_key += self.keys.values()
        self.withhold()
        write_keys(self.truth / "guid2mkey", self.keys)

    def withhold(self, *guids):
        write_keys(self.given / "guid2mkey",
                   {guid: key for guid, key in self.keys.items() if guid not in guids})

    def ibtop(self, *arguments, **options):
        return self.net.ibtop(*arguments, self.option, env=self.env, **options)

    def violations(self):
        log = self.truth / "violations"
        return [int(word, 16) for word in log.read_text().split()] if log.exists() else []

    def leaks(self, data):
        """The keys that the bytes hold: in hexadecimal, in decimal, raw or as a varint."""
        def forms(key):
            varint = bytes(key >> shift & 0x7f | 0x80 for shift in range(0, 56, 7))
            return (b"%x" % key, b"%X" % key, b"%d" % key, key.to_bytes(8, "big"),
                    key.to_bytes(8, "little"), varint)
        return [key for key in self.every_key if any(form in data for form in forms(key))]
