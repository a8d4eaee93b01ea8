"""Rules for the whole suite."""
import pytest


def pytest_sessionfinish(session):
    """A test that could not run proves nothing, so it fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
