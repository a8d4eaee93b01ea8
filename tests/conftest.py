"""Rules for the whole suite."""
import signal
import subprocess

import pytest

from program import ROOT

# A shell's background job and nohup ignore signals, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP):
    signal.signal(number, signal.SIG_DFL)


def pytest_sessionstart():
    subprocess.run([ROOT / "scripts/unpack-packages", "prometheus", "slurm", "systemd"], check=True)


def pytest_collection_modifyitems(items):
    """The longest files start first, so that none runs alone at the end."""
    items.sort(key=lambda item: not hasattr(item.module, "run_in_guest"))


def pytest_sessionfinish(session):
    """A test that could not run proves nothing, so it fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
