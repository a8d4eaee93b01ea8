"""A local port that may not read counters."""
import pytest

from program import BUILD, IBTOP
from subnet import WIRE, subnet


@pytest.fixture(scope="module")
def small():
    with subnet() as running:
        yield running


@pytest.mark.parametrize("command, status", [(["-b"], 1), (["check"], 3), (["reset", "--all", "--yes"], 1)])
def test_a_limited_member_says_so_once_and_sends_nothing(small, tmp_path, command, status):
    log = tmp_path / "wire"
    preload = f"{BUILD}/tests/preload/limited_member.so:{WIRE}"
    result = small.ibtop(*command, status=status, env={"LD_PRELOAD": preload, "WIRE_LOG": str(log)})
    assert (result.stdout + result.stderr).count("only a limited member of the default partition") == 1
    assert not log.exists()
