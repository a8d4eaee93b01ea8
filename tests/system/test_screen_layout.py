"""Long names, empty columns and many findings on screen, on a subnet named as real ones are."""
import re
from itertools import takewhile

import pytest

from program import ibtop, rows
from screen import Screen
from subnet import subnet

LEAVES, SPINES, HOSTS, SHORT_LEAVES = 16, 4, 2, 5


def leaf_name(leaf):
    return f"R07-POD2-IBLEAF-{leaf // 4 + 1:02}-{leaf % 4 + 1:02}"


def topology():
    """Each leaf has two links to each spine, but the first few lack one."""
    names = {f"S-{0xa00 + spine:016x}": "Quantum Mellanox Technologies" for spine in range(SPINES)}
    ports = {node: {} for node in names}

    def connect(one, port, other, other_port):
        ports.setdefault(one, {})[port] = other, other_port
        ports.setdefault(other, {})[other_port] = one, port

    for leaf in range(LEAVES):
        switch = f"S-{0xb00 + leaf:016x}"
        names[switch] = leaf_name(leaf)
        for host in range(HOSTS):
            adapter = f"H-{0xc000 + (leaf * HOSTS + host) * 16:016x}"
            names[adapter] = f"r07-pod2-dgx-{leaf + 1:02}-c{host + 1:02} HCA-1"
            connect(adapter, 1, switch, host + 1)
        for link in range(2 * SPINES):
            if leaf >= SHORT_LEAVES or link not in (leaf, -1 if leaf else 7):
                connect(switch, 11 + link, f"S-{0xa00 + link // 2:016x}", 2 * leaf + link % 2 + 1)
    lids = {node: lid for lid, node in enumerate(sorted(names), 1)}
    lines = []
    for node in sorted(names):
        guid, own = f"0x{node[2:]}", f'"{node}"\t\t# "{names[node]}"'
        if node[0] == "S":
            lines += [f"switchguid={guid}", f"Switch\t40 {own} enhanced port 0 lid {lids[node]} lmc 0"]
        else:
            lines += [f"caguid={guid}", f"Ca\t1 {own}"]
        for port, (peer, peer_port) in sorted(ports[node].items()):
            lid = f"lid {lids[node]} lmc 0 " if node[0] == "H" else ""
            lines.append(f'[{port}]\t"{peer}"[{peer_port}]\t\t# {lid}"{names[peer]}" lid {lids[peer]} 4xHDR')
        lines.append("")
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module", name="recording")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layout")
    (folder / "pod.txt").write_text(topology())
    with subnet(folder / "pod.txt") as fabric:
        fabric.ibtop("record", "-n", "2", "-d", "0.1", folder / "pod.ibtop")
    return folder / "pod.ibtop"


def start(screen, recording):
    screen.start("--replay", recording)
    screen.wait_for("the end of the recording", "uplinks-short")


def table(screen, heading, count):
    """The heading's line, and each row's cells."""
    lines = screen.wait_for(heading, f"1 of {count}").splitlines()
    top = next(number for number, line in enumerate(lines) if heading in line)
    body = takewhile(re.compile(r"[› ][ ▲●◆] \S").match, lines[top + 1:-2])
    return lines[top], [re.split(r"  +", line[3:]) for line in body]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_every_row_keeps_its_port_and_what_tells_it_apart(recording, size):
    cables = LEAVES * (HOSTS + 2 * SPINES) - SHORT_LEAVES - 1
    with Screen(*size) as screen:
        start(screen, recording)
        screen.press("2")
        _, links = table(screen, "FROM", cables)
        ends = [end for cells in links for end in cells[:2]]
        assert len(set(ends)) == len(ends) > 30
        for end in ends:
            assert re.search(r"#000a0\d/\d+$|0\d-0\d/\d+$|\d\d-c0\d HCA-1$", end), end
            assert size[0] == 80 or "…" not in end
        screen.press("9")
        headings, hosts = table(screen, "RAILS", LEAVES * HOSTS)
        assert len({cells[0] for cells in hosts}) == len(hosts) > 10
        assert "JOBS" not in headings and "SHARED" not in headings


def test_findings_with_one_cause_fold_into_a_row_that_opens(recording):
    listed = rows(ibtop("-b", "--view", "findings", "-n", "1", "--replay", recording).stdout)
    assert sorted(row["node"] for row in listed) == [leaf_name(leaf) for leaf in range(SHORT_LEAVES)]
    with Screen() as screen:
        start(screen, recording)
        headings, (folded,) = table(screen, "WHERE", 1)
        assert f"+ {SHORT_LEAVES} switches" in folded and "JOBS" not in headings
        assert screen.text().count("Next ") == 1

        screen.press("S")
        screen.wait_for(f"Saved {SHORT_LEAVES} rows")
        screen.press("Enter")
        assert len(table(screen, "WHERE", SHORT_LEAVES)[1]) == SHORT_LEAVES

        screen.press("1", "/", *"02-01", "Enter")
        screen.wait_until(lambda _: "02-01" in screen.selected())
        screen.press("Escape")
        screen.wait_for("+ 5 switches")
        screen.press("a")
        screen.wait_for("Nothing is wrong, apart from what is acknowledged")


@pytest.mark.parametrize("key, heading", [("2", "FROM"), ("7", "USER"), ("9", "RAILS")])
def test_why_outlasts_ticks_and_shared(key, heading):
    with Screen() as screen:
        screen.start("--demo", "-d", "0.1")
        screen.wait_for("bad-cable", "slow-receiver")
        screen.press(key)
        (line,) = [line for line in screen.wait_for(heading).splitlines() if heading in line]
        assert "WHY" in line and "TICKS" not in line and "SHARED" not in line
