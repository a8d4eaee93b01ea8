"""Runs each cmocka program of tests/unit."""
import pytest

from program import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(name):
    result = run(BUILD / "tests/unit" / name, cwd=ROOT, timeout=600)
    assert "[  PASSED  ]" in result.stderr
    assert "SKIPPED" not in result.stdout + result.stderr
