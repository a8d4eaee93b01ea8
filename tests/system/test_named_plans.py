"""Plans by names, several plans at once, and iblinkinfo's output."""
import pytest

from program import ibtop, rows
from subnet import SMALL, subnet
from test_planes import healthy  # noqa: F401, a fixture

HEADER = "StartDevice,StartPort,EndDevice,EndPort\n"
HOSTS = "NODE1,NODE1 mlx5_0,LEAF1,Port 1\nnode1.site,mlx5_1/1,leaf1,2\nstore1,,leaf2,5\n"
TRUNKS = "leaf1,9,spine1,1\nspine1,1,leaf1,9\nleaf1,10,spine1,2\n"
SHEET = (",rack #,U height,#Fields:StartDevice,StartPort,EndDevice,EndPort,EndDeviceLocation,U height,Length\n"
         ',A1,U41,leaf1,Port 9,spine1,Port 1,B7,25,"3\nm"\n'
         ",,,,,,,,,total\n"
         ",A1,U41,leaf1,Port 7,node9,mlx5_0,C2,3,1\n")


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    """The small subnet, with leaf2 as a chip of a director's blade."""
    folder = tmp_path_factory.mktemp("captured")
    text = SMALL.read_text()
    (folder / "director.txt").write_text(text.replace("leaf2:MQM8700/U1", "core-A:MCS8500/L06/U2"))
    for name, topology in (("small", SMALL), ("director", folder / "director.txt")):
        with subnet(topology) as net:
            net.view("summary", "-n", 2, "--record", folder / name)
            for command in ("ibnetdiscover", "iblinkinfo", "iblinkinfo -l", "iblinkinfo --switches-only"):
                (folder / f"{name} {command}").write_text(net.run(*command.split()).stdout)
    return folder


@pytest.fixture
def against(captured, tmp_path):
    def run(command, *plans, fabric="small", status=0):
        options = []
        for number, plan in enumerate(plans):
            (tmp_path / f"plan{number}").write_text(plan, newline="")
            options += ["--expect", tmp_path / f"plan{number}"]
        result = ibtop(*command.split(), "--replay", captured / fabric, *options, status=status)
        return result.stdout + result.stderr
    return run


def findings(against, *plans, **options):
    return rows(against("-b -n 1 --view findings -o +label,advice", *plans, **options))


def test_plans_add_up_and_unlisted_cables_are_no_faults(against):
    assert "5 of 5 planned cables matched" in against("check", HEADER + HOSTS, HEADER + TRUNKS)


@pytest.mark.parametrize("plan", [
    "Switch,Port,Host,HCA\nleaf1,2,node1,mlx5_1\n", "Host,Switch,Port\nnode1,leaf1,2\n",
    "Device B,Port B,Device A,Port A\nleaf1,2,node1 mlx5_1,1\n",
    "To Port\tFrom Port\tTo Device\tFrom Device\n2\t\tleaf1\t0x000000000000b110\n"])
def test_other_headers(against, plan):
    assert "1 of 1 planned cable matched" in against("check", plan)


@pytest.mark.parametrize("change", [
    str, lambda text: text.replace(",", ";"), lambda text: "\ufeffPod 7, as built\n\n" + text,
    lambda text: text.replace("\n", "\r\n"), lambda text: text + text],
    ids=["plain", "semicolons", "mark and title", "windows", "twice"])
def test_a_sheet_gives_locations(against, change):
    [row] = findings(against, change(SHEET))
    assert [row[key] for key in ("kind", "label", "location", "peer_node", "peer_guid", "peer_location")] == [
        "missing", "leaf1/7", "A1 U41", "node9 mlx5_0", "", "C2 U3"]
    ports = {(row["node"], row["port"]): row for row in rows(against("-b -n 1 --view ports", change(SHEET)))}
    trunk = ports["MF0;spine1:MQM8700/U1", "1"]
    assert (trunk["location"], trunk["peer_location"]) == ("B7 U25", "A1 U41")


def test_a_swap_is_one_instruction(against):
    plan = HEADER + "node1,mlx5_0,leaf1,3.0\nnode2,mlx5_0,leaf1,1\n"
    found = findings(against, plan)
    assert [row["kind"] for row in found] == ["miscabled"] * 2
    assert {row["advice"] for row in found} == {"Swap the two cables at leaf1/1 and leaf1/3."}
    assert against("check", plan, status=1).count("Swap") == 1


def test_a_ticket_says_where_both_ends_are(against, captured):
    faster = (captured / "small ibnetdiscover").read_text().replace("4xEDR", "4xHDR")
    output = against("check", faster, "Rack,U,Switch,Port,Rack,U,Host\nA1,40,leaf2,5,C7,2,store1\n", status=1)
    ticket = output[output.index("Ticket"):]
    assert "at A1 U40" in ticket and "at C7 U2" in ticket


def test_three_cables_in_a_ring_are_no_swap(against):
    found = findings(against, HEADER + "node1,mlx5_0,leaf1,2\nnode1,mlx5_1,leaf1,3\nnode2,mlx5_0,leaf1,1\n")
    assert [row["advice"].split()[0] for row in found] == ["Move"] * 3


def test_blades(against):
    plan = HEADER + "spine1,3,CORE-a,Blade 06_Port 2/9\nspine1,4,core-A,L6/2/10\nspine1,5,core-A,Blade 7_Port 1/3\n"
    output = against("check", plan, fabric="director", status=1)
    assert "2 of 3 planned cables matched" in output
    assert "spine1/5 has no link, and should be plugged into core-A/L07/U1/3" in output


def test_a_row_stands_for_all_planes(healthy, tmp_path):
    cables = healthy.view("links", "-o", "label,peer_label")
    host = next(row["peer_label"] for row in cables if row["label"] == "leaf2/3")
    (tmp_path / "plan").write_text(f"{HEADER}LEAF2,12,spine2,2/2\nleaf2,3,{host},\n")
    result = healthy.ibtop("check", "-d", 0, "--expect", tmp_path / "plan", status=None)
    assert "2 of 2 planned cables matched" in result.stdout


def test_an_absent_switch_is_one_finding(against):
    [row] = findings(against, HEADER + "leaf3,9/1,spine1,5\nleaf3,9/2,spine1,6\nleaf3,1/1,node7,mlx5_0\n")
    assert (row["severity"], row["label"], row["guid"]) == ("critical", "leaf3", "")


@pytest.mark.parametrize("row, cause", [
    ("leaf1,3,,", "does not name a device"), ("leaf1,99,node2,mlx5_0", "leaf1 has no port '99'"),
    ("leaf1,tbd,node2,mlx5_0", "leaf1 has no port 'tbd'"), ("leaf1,1,node2,mlx5_0", "two different cables"),
    ('leaf1,3,"node2,mlx5_0', "quotation mark"), ("node2,,leaf1,7", "means several ports"),
    ("x,1,y,1", "neither x nor y")])
def test_a_row_that_cannot_be_compared_prevents_ok(against, row, cause):
    output = against("check", HEADER + HOSTS + row + "\n", status=3)
    assert "plan0:5: " in output and cause in output and "3 of 3 planned" in output


@pytest.mark.parametrize("command", ["ibnetdiscover", "iblinkinfo", "iblinkinfo -l"])
def test_lists_by_guid(against, captured, command):
    plan = (captured / f"small {command}").read_text()
    assert "13 of 13 planned cables matched" in against("check", plan, plan, HEADER + HOSTS)
    faster = plan.replace("25.78125", "53.125").replace("4xEDR", "4xHDR")
    assert "4x HDR is expected" in against("check", faster, status=1)


@pytest.mark.parametrize("plan, named", [
    ("START_NODES\nNodeDesc,NumPorts\n", "db_csv"), ("MQM8700 leaf1\n   P1 -4x-50G-> HCA node1 P1\n", ".topo"),
    ('{"links": []}', "JSON"), (HOSTS, "without a header"), (HEADER, "no cable")])
def test_a_refused_format_is_named(against, plan, named):
    assert named in against("check", plan, status=3)


def test_iblinkinfo_without_the_far_ends_guids_is_refused(against, captured):
    assert "iblinkinfo -l" in against("check", (captured / "small iblinkinfo --switches-only").read_text(), status=3)
