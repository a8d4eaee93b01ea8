"""Runs a script in the Soft-RoCE guest. Each script has a fresh guest to itself."""
import os
import shlex
from pathlib import Path

from program import BUILD, IBTOP, ROOT, rows, run

ADDRESS = "192.0.2.1"

# What every script starts with.
PRELUDE = r"""
# capture NAME COMMAND...: keeps the command's output, messages and exit status under that name.
capture() {
    local name=$1 status=0
    shift
    "$@" >"$TMPDIR/$name.out" 2>"$TMPDIR/$name.err" || status=$?
    cp "$TMPDIR/$name".{out,err} "$OUT"
    echo "$status" >"$OUT/$name.status"
}

# await COMMAND...: repeats the command until it succeeds, or gives up after two minutes.
await() {
    local deadline=$((SECONDS + 600))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.2
    done
}

# listening PORT: whether a TCP server has the port.
listening() { [[ $(ss -Hltn "sport = $1") ]]; }

# unprivileged COMMAND...: runs it as nobody, who reaches $BUILD wherever the checkout is.
unprivileged() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

mkdir /run/build
mount --bind "$BUILD" /run/build
chmod a+rw /dev/infiniband/{uverbs*,rdma_cm}
export BUILD=/run/build IBTOP=/run/build/ibtop PROGRAMS=/run/build/tests/programs
export PATH=$BUILD:$PATH
cd "$TMPDIR"
"""


class Outputs:
    """What a script printed, and what it left in $OUT."""

    def __init__(self, result, folder):
        self.stdout, self.stderr, self.folder = result.stdout, result.stderr, folder

    def file(self, name):
        path = self.folder / name
        assert path.exists(), f"the guest left no {name}:\n{self.stderr[-4000:]}"
        return path.read_text(errors="replace")

    def status(self, name):
        return int(self.file(f"{name}.status"))

    def err(self, name):
        return self.file(f"{name}.err")

    def out(self, name, status=0):
        """The output of `capture NAME`. Checks its exit status unless that is None."""
        assert status is None or self.status(name) == status, self.err(name)
        return self.file(f"{name}.out")

    def rows(self, name):
        return rows(self.out(name))


def run_in_guest(script, folder, timeout=1500):
    """Runs bash text as root, with `folder` as $OUT. It goes on after a command that fails."""
    assert IBTOP.exists()
    folder = Path(folder)
    passed = {"ROOT": ROOT, "BUILD": BUILD.resolve(), "ADDRESS": ADDRESS}
    passed.update((name, value) for name, value in os.environ.items()
                  if name.endswith("SAN_OPTIONS") or name in ("XDG_CONFIG_HOME", "LC_ALL"))
    if "IBTOP_GUEST_LIBRARIES" in os.environ:
        passed["LD_LIBRARY_PATH"] = os.environ["IBTOP_GUEST_LIBRARIES"]
    exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in passed.items())
    (folder / "script").write_text(f"{exports}{PRELUDE}\n{script}\ntrue\n")
    result = run(ROOT / "tests/rigs/roce-vm", folder / "script", folder, timeout=timeout + 600,
                 cwd=ROOT, env={**os.environ, "ROCE_VM_TIMEOUT": str(timeout)}, errors="replace")
    assert "gave up waiting" not in result.stderr, result.stderr[-4000:]
    return Outputs(result, folder)
