"""Plans and lists of jobs as people really capture them."""
import pytest

from program import ibtop, rows
from subnet import LEAF1, SMALL, subnet


def as_logged(text):
    return ("=~=~=~= PuTTY log =~=~=~=\n[root@sm1 ~]# ibnetdiscover -s\n\x1b[?2004l\n"
            "ibwarn: [4711] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,7)\n"
            "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110\n"
            + text.replace("\t", "") + "sm1 [ standby ] (config) # ").replace("\n", "\r\n")


@pytest.fixture(scope="module")
def plans():
    """Of the small subnet, before two of its cables were swapped and one was pulled."""
    with subnet() as net:
        plain, shown, ports = (net.run("ibnetdiscover", *options).stdout for options in ([], ["-s"], ["-p"]))
    return {"plain": plain, "logged": as_logged(shown), "ports": ports,
            "ports sorted and logged": as_logged("".join(sorted(ports.splitlines(True))))}


@pytest.fixture(scope="module")
def recabled(tmp_path_factory):
    """node1's two cables are swapped, and node2's first is gone."""
    text = SMALL.read_text()
    for old, new in (('[1]\t"H-000000000000b100"', '[2]\t"H-000000000000b100"'),
                     ('[2]\t"H-000000000000b110"', '[1]\t"H-000000000000b110"'),
                     ('(b101) \t"S-000000000000a100"[1]', '(b101) \t"S-000000000000a100"[2]'),
                     ('(b111) \t"S-000000000000a100"[2]', '(b111) \t"S-000000000000a100"[1]')):
        assert old in text
        text = text.replace(old, new)
    path = tmp_path_factory.mktemp("fabric") / "recabled.txt"
    path.write_text(text)
    with subnet(path) as net:
        net.say(f"Unlink {net.place(LEAF1, 3)}")
        yield net


@pytest.mark.parametrize("form", ["plain", "logged", "ports", "ports sorted and logged"])
def test_every_form_of_a_plan_finds_the_same_faults(plans, recabled, tmp_path, form):
    (tmp_path / "plan").write_text(plans[form], newline="")
    found = [row for row in recabled.view("findings", "--expect", tmp_path / "plan", "-o", "+label")
             if row["kind"] in ("miscabled", "missing")]
    assert sorted((row["kind"], row["label"], row["why"].split(" should be plugged into ")[1]) for row in found) == [
        ("miscabled", "leaf1/1", "node1 mlx5_0"), ("miscabled", "leaf1/2", "node1 mlx5_1"),
        ("missing", "leaf1/3", "node2 mlx5_0, which is not on the fabric")]


def test_a_list_of_ports_joins_the_two_ports_of_an_adapter(tmp_path):
    text = SMALL.read_text().replace('Ca\t1 "H-000000000000c000"', 'Ca\t2 "H-000000000000c000"')
    text = text.replace('[5]\t"H-000000000000c000"', '[6]\t"H-000000000000c000"[2](c002)\t\t# "store1 mlx5_0" lid 13 4xEDR\n[5]\t"H-000000000000c000"')
    (tmp_path / "fabric").write_text(text + '[2](c002) \t"S-000000000000a200"[6]\t\t# lid 13 lmc 0 "leaf2" lid 3 4xEDR\n')
    with subnet(tmp_path / "fabric") as net:
        (tmp_path / "plan").write_text(net.run("ibnetdiscover", "-p").stdout)
        assert "0x000000000000c002" in (tmp_path / "plan").read_text()
        assert net.view("findings", "--expect", tmp_path / "plan") == []


PLAIN = """\
             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)
                13     batch    later      cyd PD       0:00      1 (Nodes required for job are DOWN, DRAINED)
                14     batch   ending      cyd CG       9:00      1 gpu-0004
                11     batch run #2 (b)    ada  R 1-02:03:04      2 gpu-[0001-0002]
              12_7     batch    train      bob  R       0:10      1 gpu-0003
"""
LONG = """\
Tue Dec 29 15:39:43 2026
 JOBID PARTITION  NAME USER    STATE  TIME TIME_LIMI NODES NODELIST(REASON)
    11     batch     a  ada  RUNNING  0:10 UNLIMITED     2 gpu-[0001-0002]
  12_7     batch     b  bob  RUNNING  0:10   1:00:00     1 gpu-0003
"""


def jobs_in(path, text, **options):
    path.write_text(text)
    return ibtop("-b", "--demo=quiet", "--demo-adapters", 64, "--demo-virtual-clock", "--view", "jobs",
                 "--jobs", path, **options)


@pytest.mark.parametrize("text", [
    PLAIN, LONG, "\x1b[1;32m" + LONG.replace("\n", "\x1b[0m\n").replace("  ", " \u00a0"),
    "JOBID USER NODELIST\n11 ada gpu-[0001-0002]\n13 cyd\n12_7 bob gpu-0003\n",
    "NODELIST USER JOBID\ngpu-[0001-0002] ada 11\ngpu-0003 bob 12_7\n"])
def test_squeues_tables_are_read_by_their_header(tmp_path, text):
    jobs = rows(jobs_in(tmp_path / "jobs", text).stdout)
    assert sorted((row["job"], row["user"], row["hosts_found"]) for row in jobs) == [("11", "ada", "2"), ("12_7", "bob", "1")]


@pytest.mark.parametrize("text, cause", [
    (PLAIN.splitlines()[-1], ":1: expected JOB USER HOSTLIST"),
    ("JOBID NAME NODELIST\n1 a gpu-0001\n", ":1: squeue's header lacks the column USER"),
    (PLAIN + "15 batch cut ada R", ":6: the line has 5 words, and the header 8")])
def test_a_table_that_cannot_be_read_is_refused_by_name(tmp_path, text, cause):
    assert cause in jobs_in(tmp_path / "jobs", text, status=1).stderr
