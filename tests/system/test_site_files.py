"""The name map, ibdiag.conf, the topology cache and ibtop.ini."""
import subprocess
from pathlib import Path

import pytest

from fixtures import net_for_the_file
from program import IBTOP, ibtop, rows
from subnet import LEAF1, LEAF2, adapter, row_of

NAMES = '# racks\n0xa100 "rack 1, left"\n0x000000000000b300 gpu3 # spare\n0xa100 "second"\n'
STYLES = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "loose": lambda text: "\n\n".join(f"\t{line}  " for line in text.splitlines()),
}


def write(folder, text):
    path = folder / "file"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def demo(*arguments, **options):
    return ibtop("-b", "--demo=quiet", "--demo-adapters", "8", "--demo-virtual-clock", *arguments,
                 **options)


@pytest.mark.parametrize("style", STYLES)
def test_the_name_map_names_nodes_as_iblinkinfo_does(net, tmp_path, style):
    theirs = net.run("iblinkinfo", "--node-name-map", write(tmp_path, NAMES)).stdout
    assert "rack 1, left" in theirs and "gpu3" in theirs and "second" not in theirs
    path = write(tmp_path, STYLES[style](NAMES.replace("0xa1", "0XA1")))
    shown = net.view("ports", "--node-name-map", path, "--node", "gpu3", "--node", "rack 1, left")
    assert row_of(shown, LEAF1, 1)["node"] == "rack 1, left"
    assert row_of(shown, adapter(3, 0), 1)["node"] == "gpu3"


@pytest.mark.parametrize("option, text, cause", [
    ("--node-name-map", '0x1 "a"\n\nleaf "b"\n', ":3: 'leaf' is not a GUID"),
    ("--node-name-map", '0002903007780 "b"\n', ":1: '0002903007780' is not a GUID"),
    ("--node-name-map", '0x1 "a\n', ":1: the name's closing quote"),
    ("--node-name-map", "0x1\n", ":1: a name must follow"),
    ("--node-name-map", '0x1 "a"\n'.encode("utf-16"), "UTF-16"),
    ("--config", "[defaults]\ndelai = 2\n", ":2: unknown setting 'delai'"),
    ("--config", "[defaults]\ndelay = soon\n", ":2: --delay needs a time"),
    ("--config", "[defaults]\ndelay\n", ":2: expected [SECTION] or NAME = VALUE"),
    ("--config", "[default]\ndelay = 2\n", "unknown section [default]"),
    ("--config", "clear-full = yes\n", ":1: --clear-full can be given only on the command line"),
    ("--diags-config", "#\nPort=one\n", ":2: --Port needs a whole number"),
])
def test_a_bad_line_is_reported_with_its_number(tmp_path, option, text, cause):
    path = write(tmp_path, text)
    result = demo(option, path, status=None)
    assert result.returncode == 1 and str(path) in result.stderr and cause in result.stderr


@pytest.mark.parametrize("style", STYLES)
def test_the_configuration_gives_way_to_the_command_line(tmp_path, style, monkeypatch):
    (tmp_path / "ibtop").mkdir()
    (tmp_path / "ibtop/ibtop.ini").write_bytes(
        STYLES[style]("; mine\n[Defaults]\nsl = 1\nDELAY = 7 # slow link\n").encode())
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert round(float(rows(demo().stdout)[0]["interval_s"])) == 7
    assert round(float(rows(demo("-d", "3").stdout)[0]["interval_s"])) == 3


@pytest.mark.parametrize("style", STYLES)
def test_ibdiag_conf_chooses_the_adapter(net, tmp_path, style):
    path = write(tmp_path, STYLES[style]("# site\nsa_key=0x01\nCA=mlx4_7\ntimeout=50\n"))
    assert "(mlx4_7/any)" in net.ibtop("-b", "--diags-config", path, status=1).stderr
    assert len(net.view("ports", "--diags-config", path, "-C", "ibsim0")) == 26


def test_a_topology_cache_stands_in_for_discovery(net, tmp_path):
    cache = tmp_path / "cache"
    net.run("ibnetdiscover", "--cache", cache)
    net.set(LEAF2, 2, PortRcvErrors=6)
    net.say(f"Error {net.place(LEAF2, 9)} 100 16", f"Error {net.place(LEAF2, 10)} 100 16")
    shown = net.view("ports", "--load-cache", cache)
    net.say(f"Error {net.place(LEAF2, 9)} 0", f"Error {net.place(LEAF2, 10)} 0")
    assert len(shown) == 26
    assert (row_of(shown, LEAF2, 2)["errors_total"], row_of(shown, LEAF2, 2)["peer_node"]) == (
        "6", "node3 mlx5_1")
    wrong = net.ibtop("-b", "--load-cache", write(tmp_path, "not a cache"), status=1)
    assert "ibnetdiscover --cache" in wrong.stderr


def test_an_m_key_is_never_repeated(net, tmp_path):
    key = "0x5ec2e75ec2e7"
    good = net.ibtop("-b", "-d", "0", "--m_key-file", write(tmp_path, f"{key}\r\n"))
    results = [good, net.ibtop("-b", "--m_key-file", write(tmp_path, f"{key}z\n"), status=1),
               net.ibtop("-b", "--diags-config", write(tmp_path, f"m_key={key}z\n"), status=1),
               ibtop("-b", "-y", f"{key}z", status=2), ibtop("-b", f"--mkey={key}", status=2)]
    for result in results:
        assert key[2:] not in result.stdout + result.stderr


@pytest.mark.parametrize("words", [["-y", "0x5ec2e7"], ["-y0x5ec2e7"], ["--m_key=0x5ec2e7"]])
def test_an_m_key_leaves_the_list_of_processes(words):
    with subprocess.Popen([IBTOP, "-b", "--demo", "-n", "0", "-d", "0", *words],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        listed = Path(f"/proc/{process.pid}/cmdline").read_text()
        process.stdout.close()
    assert "--demo" in listed and "5ec2e7" not in listed
