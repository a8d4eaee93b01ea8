"""The small subnet as the fixture `net`. A file imports the one whose lifetime it needs."""
import pytest
from subnet import subnet


@pytest.fixture(name="net")
def net_for_each_test():
    with subnet() as net:
        yield net


@pytest.fixture(name="net", scope="module")
def net_for_the_file():
    with subnet() as net:
        yield net
