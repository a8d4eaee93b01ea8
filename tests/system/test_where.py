"""--where and the patterns of --node, against the same choice made here over all the rows."""
import fnmatch

import pytest
from program import ibtop, rows
from screen import Screen

DEMO = ("-b", "--demo", "--demo-adapters", 64, "--demo-virtual-clock")


@pytest.fixture(scope="module")
def everything():
    return rows(ibtop(*DEMO).stdout)


def known(test):
    """Like a comparison, which no empty cell passes."""
    return lambda text: text != "" and test(float(text))


@pytest.mark.parametrize("condition, holds", [
    ("errors > 0", lambda row: known(lambda n: n > 0)(row["errors"])),
    ("port>=3 AND port<5 or node = 'GPU-0001 mlx5_0' and port == 0x1",
     lambda row: 3 <= int(row["port"]) < 5 or (row["node"] == "gpu-0001 mlx5_0" and row["port"] == "1")),
    ("(port = 1 or port = 2) and node != 'gpu* mlx5_?'",
     lambda row: row["port"] in ("1", "2") and not fnmatch.fnmatch(row["node"], "gpu* mlx5_?")),
    ("tx_gbps >= 1e2 and not width = 2x",
     lambda row: known(lambda n: n >= 100)(row["tx_gbps"]) and row["width"] not in ("2x", "")),
])
def test_rows_are_those_for_which_it_holds(everything, condition, holds):
    expected = [row for row in everything if holds(row)]
    assert 0 < len(expected) < len(everything)
    assert rows(ibtop(*DEMO, "--where", condition).stdout) == expected


def test_a_printed_number_finds_its_row(everything):
    row = max(everything, key=lambda row: float(row["tx_gbps"] or 0))
    assert row in rows(ibtop(*DEMO, "--where", f"tx_gbps = {row['tx_gbps']}").stdout)


def test_the_screen_takes_a_condition_and_names_its_fault():
    with Screen() as screen:
        screen.start("--demo", "--demo-adapters", 64)
        screen.press("2", "\\", *"erors>0")
        screen.wait_for("unknown column 'erors'")
        screen.press("C-u", *"port>200", "Enter")
        screen.wait_for("No row passes the filter")


def test_times_compare_as_printed():
    view = (*DEMO, "--view", "findings", "-n", 6)
    found = rows(ibtop(*view).stdout)
    second = max(row["since"] for row in found)[:19]
    expected = [row for row in found if row["since"][:19] < second]
    assert expected and rows(ibtop(*view, "--where", f"since < {second}Z").stdout) == expected


def test_an_unknown_value_matches_neither_a_comparison_nor_its_opposite():
    full = ("-b", "--demo=counter-full", *DEMO[2:])
    every = rows(ibtop(*full).stdout)
    expected = [row for row in every if row["errors"]]
    assert 0 < len(expected) < len(every)
    assert rows(ibtop(*full, "--where", "errors > 0 or not errors > 0").stdout) == expected


@pytest.mark.parametrize("condition, named", [
    ("erors > 0", "unknown column 'erors'"), ("errors => 0", "not '=>'"), ("errors > 5k", "not '5k'"),
    ("errors > 0 && port = 1", "not by '&&'"), ("speed < NDR", "speed is text"), ("errors >", "needs a value"),
    ("node = gpu-0001 mlx5_0", "quote a value"), ("(errors > 0", "bracket is not closed"),
    ("node = 'gpu", "quote is not closed"), ("", "missing"), ("(" * 40, "nested"), ("a" * 5000, "at most 4096"),
], ids=lambda value: value[:20])
def test_a_fault_is_named(condition, named):
    result = ibtop(*DEMO, "--where", condition, status=2)
    assert named in result.stderr and not result.stdout


@pytest.mark.parametrize("pattern, chosen", [
    ("gpu-[0001-0002,0004]", ["gpu-000[124] *"]),
    ("GPU-000[2-3],leaf01", ["gpu-000[23] *", "*leaf01*"]),
    ("gpu-000? mlx5_1", ["gpu-000? mlx5_1"]),
    ("spine*", ["*spine*"]),
])
def test_node_takes_host_lists_and_patterns(everything, pattern, chosen):
    expected = [(row["guid"], row["port"]) for row in everything if any(fnmatch.fnmatch(row["node"], one) for one in chosen)]
    assert expected and [(row["guid"], row["port"]) for row in rows(ibtop(*DEMO, "--node", pattern).stdout)] == expected


@pytest.mark.parametrize("pattern, named", [
    ("gpu-[0001,9999]", "'gpu-9999'"), ("gpu-0001,nosuch*", "'nosuch*'"), ("gpu-[1-99999999]", "at most 65536"), (",", "")])
def test_a_name_or_pattern_that_matches_nothing_is_an_error(pattern, named):
    result = ibtop(*DEMO, "--node", pattern, status=None)
    assert result.returncode in (1, 2) and named in result.stderr and not result.stdout
