"""Where the built program is, and how to run it."""
import csv
import io
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IBTOP_BUILD", ROOT / "build"))
IBTOP = BUILD / "ibtop"
TOOLS = (ROOT / "build/tools").resolve()

# The user's own configuration and cache must not reach a test.
os.environ.update(XDG_CONFIG_HOME="/nonexistent", LC_ALL="C.UTF-8")
os.environ.pop("NO_COLOR", None)
# Prometheus, Slurm and systemd-analyze are those that scripts/unpack-packages gives.
os.environ["PATH"] = f"{TOOLS}/bin:{os.environ['PATH']}"
# squeue must not reach a real cluster, or look for one in the DNS.
os.environ["SLURM_CONF"] = "/dev/null"


def run(*command, status=0, timeout=120, **options):
    """Runs a command to its end, and checks its exit status unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=timeout, check=False, **options)
    assert status is None or result.returncode == status, result.stdout[-2000:] + result.stderr
    return result


def ibtop(*arguments, **options):
    return run(IBTOP, *arguments, **options)


def rows(text):
    """CSV text as a list of dictionaries."""
    return list(csv.DictReader(io.StringIO(text, newline="")))
