"""The tap enters programs in containers that are older than the host that built it."""
import re

import pytest

from program import BUILD, run

pytestmark = pytest.mark.uninstrumented

TAP = BUILD / "libibtop-tap.so"


def test_the_tap_asks_for_nothing_after_glibc_2_28():
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", TAP).stdout)
    assert max(int(minor) for minor in versions) <= 28


def test_the_tap_finds_the_loaders_calls_where_glibc_2_28_has_them():
    assert "[libdl.so.2]" in run("readelf", "--dynamic", TAP).stdout
    symbols = run("nm", "--dynamic", "--undefined-only", TAP).stdout
    assert " dlsym\n" in symbols and not re.search(r" dl\w+@", symbols)
