"""An adapter whose subnet management has a device of its own, through the real rdma-core."""
import pytest

from program import BUILD, IBTOP, rows
from subnet import LEAF1, row_of, subnet


@pytest.fixture(scope="module")
def small():
    with subnet() as running:
        running.set(LEAF1, 3, SymbolErrorCounter=77)
        yield running


@pytest.mark.parametrize("choice", [[], ["-C", "ibsim0"], ["-C", "smi0"]])
def test_each_class_goes_through_its_own_half(small, choice):
    split = f'LD_PRELOAD={BUILD}/tests/preload/split_adapter.so:$LD_PRELOAD exec "$@"'
    result = small.run("sh", "-c", split, "sh", IBTOP, "-b", "-d", "0", *choice)
    ports = rows(result.stdout)
    assert len(ports) == sum(line.startswith("[") for line in small.text.splitlines())
    assert {row["status"] for row in ports} == {"ok"}
    assert row_of(ports, LEAF1, 3)["errors_total"] == "77"
