"""Fabrics of other shapes and with other names, in ibsim: what `ibtop check` makes of them."""
from contextlib import contextmanager
from itertools import combinations

import pytest

from program import ibtop, rows
from subnet import subnet

FACTORY_NAME = "MT4123 ConnectX6   Mellanox Technologies"


class Cabling:
    """Writes what ibnetdiscover would. Switches are known by name, and made when first named."""

    def __init__(self):
        self.nodes = []
        self.switches = {}

    def add(self, kind, description):
        guid = 0x10000 + 0x10 * len(self.nodes)
        self.nodes.append({"kind": kind, "description": description, "guid": guid, "ports": [],
                           "id": f'"{"S" if kind == "Switch" else "H"}-{guid:016x}"'})
        return self.nodes[-1]

    def switch(self, name):
        if name not in self.switches:
            self.switches[name] = self.add("Switch", name)
        return self.switches[name]

    def join(self, near, far, rate="4xHDR"):
        near["ports"].append((far, len(far["ports"]) + 1, rate))
        far["ports"].append((near, len(near["ports"]), rate))

    def trunks(self, pairs, without=None):
        for pair in pairs:
            if pair != without:
                self.join(*map(self.switch, pair))

    def adapter(self, leaf, description, rate="4xHDR"):
        node = self.add("Ca", description)
        self.join(self.switch(leaf), node, rate)
        return f"0x{node['guid']:016x}"

    def hosts(self, leaves, count):
        for leaf in leaves:
            for _ in range(count):
                self.adapter(leaf, f"node{len(self.nodes)} mlx5_0")

    @contextmanager
    def running(self, folder):
        origin = next(node for node in self.nodes if node["kind"] == "Ca")["guid"]
        lines = [f"# Initiated from node {origin:016x} port {origin + 1:016x}"]
        for node in self.nodes:
            is_switch = node["kind"] == "Switch"
            lines += ["", "vendid=0x2c9", f"devid={0xd2f0 if is_switch else 0x101b:#x}",
                      f"sysimgguid={node['guid']:#x}",
                      f"{'switch' if is_switch else 'ca'}guid={node['guid']:#x}",
                      f"{node['kind']}\t{40 if is_switch else len(node['ports'])} {node['id']}\t\t"
                      f'# "{node["description"]}"']
            own = f'lid {node["lid"]} lmc 0 ' if "lid" in node else ""
            lines += [f'[{number}]\t{far["id"]}[{far_number}]\t\t# {own}"{far["description"]}" lid 0 {rate}'
                      for number, (far, far_number, rate) in enumerate(node["ports"], 1)]
        (folder / "net.txt").write_text("\n".join(lines) + "\n")
        with subnet(folder / "net.txt") as net:
            yield net

    def findings(self, folder):
        with self.running(folder) as net:
            return net.view("findings")


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def every(lower, upper):
    return [(one, other) for one in lower for other in upper]


def ends(findings):
    return [(row["kind"], {row["node"], row["peer_node"]}) for row in findings]


def two_tiers(leaves=4, spines=2):
    cabling = Cabling()
    cabling.trunks(every(names("leaf", leaves), names("spine", spines)))
    return cabling


def test_a_side_switch_leaves_nobody_short(tmp_path):
    cabling = two_tiers()
    cabling.hosts(names("leaf", 4), 6)
    cabling.trunks([("leaf1", "side"), ("leaf2", "side")])
    cabling.hosts(["side"], 2)
    assert cabling.findings(tmp_path) == []


def test_hosts_on_a_line_card_cost_its_leaves_no_uplinks(tmp_path):
    cabling = Cabling()
    for leaves, cards in (("AB", "12"), ("CD", "23"), ("EF", "34")):
        cabling.trunks(6 * every([f"leaf{x}" for x in leaves], [f"card{x}" for x in cards]))
    cabling.trunks(8 * every(names("card", 4), names("spine", 2)))
    cabling.hosts([f"leaf{x}" for x in "ABCDEF"], 12)
    cabling.hosts(["card1"], 6)
    assert cabling.findings(tmp_path) == []


def test_a_spine_that_lacks_a_core_names_it(tmp_path):
    cabling = Cabling()
    for pod in "ab":
        cabling.trunks(every(names(f"leaf-{pod}", 2), names(f"spine-{pod}", 2)))
        cabling.trunks(every(names(f"spine-{pod}", 2), names("core", 4)), ("spine-b1", "core3"))
        cabling.hosts(names(f"leaf-{pod}", 2), 2)
    [finding] = cabling.findings(tmp_path)
    assert (finding["kind"], finding["node"]) == ("uplinks-short", "spine-b1")
    assert finding["why"] == "3 uplinks, where 3 like it have 4: no cable to core3"


MESHES = {"five": list(combinations(range(5), 2)),
          "hypercube": [(one, one | bit) for one in range(16) for bit in (1, 2, 4, 8) if not one & bit]}


@pytest.mark.parametrize("shape", MESHES)
def test_a_cable_missing_from_a_mesh_is_named_by_both_ends(tmp_path, shape):
    cabling = Cabling()
    cabling.trunks([(f"sw{one}", f"sw{other}") for one, other in MESHES[shape]], ("sw1", "sw3"))
    cabling.hosts(list(cabling.switches), 2)
    assert ends(cabling.findings(tmp_path)) == [("uplinks-short", {"sw1", "sw3"})]


@pytest.mark.parametrize("shape", MESHES)
def test_a_whole_mesh_with_hosts_powered_off_is_sound(tmp_path, shape):
    cabling = Cabling()
    cabling.trunks([(f"sw{one}", f"sw{other}") for one, other in MESHES[shape]])
    cabling.hosts([name for name in cabling.switches if name not in ("sw1", "sw2", "sw4")], 2)
    assert cabling.findings(tmp_path) == []


def railed(short):
    """Twelve hosts, with a leaf for each of four rails. Those named lack mlx5_2."""
    cabling = two_tiers()
    for host in names("gpu", 12):
        for rail in range(4):
            if rail != 2 or host not in short:
                cabling.adapter(f"leaf{rail + 1}", f"{host} mlx5_{rail}")
    return cabling


def test_a_host_with_fewer_rails_than_its_namesakes(tmp_path):
    with railed(["gpu7"]).running(tmp_path) as net:
        verdict = net.ibtop("check", "-d", "0", status=1).stdout
    assert "warning rail-missing: gpu7 mlx5_0" in verdict
    assert "gpu7 has 3 rails, where 11 of its namesakes have 4: it lacks mlx5_2" in verdict


def test_a_rail_that_is_known_to_be_down_stays_silenced_in_later_runs(tmp_path):
    with railed([]).running(tmp_path) as net:
        (tmp_path / "plan.txt").write_text(net.run("ibnetdiscover").stdout)
        [port] = [row for row in net.view("ports") if row["node"] == "gpu12 mlx5_2"]
        net.say(f"Unlink {net.place(int(port['guid'], 16), 1)}")
        for rail, status in ("gpu12 mlx5_2", 0), ("gpu12 mlx5_1", 1), ("gpu11 mlx5_2", 1):
            (tmp_path / "quiet.ini").write_text(f"[silence]\nlink-down = {rail}\n")
            for plan in [], ["--expect", tmp_path / "plan.txt"]:
                net.ibtop("check", "-d", "0", "--config", tmp_path / "quiet.ini", *plan, status=status)


def test_many_that_lack_one_rail_are_one_finding_which_each_still_has(tmp_path):
    (tmp_path / "jobs").write_text("1 ada gpu[1-2]\n2 bob gpu11\n")
    (tmp_path / "quiet.ini").write_text("[silence]\nrail-missing = gpu3\n")
    with railed(["gpu3", "gpu4", "gpu9", "gpu11"]).running(tmp_path) as net:
        [finding] = net.view("findings", "--jobs", tmp_path / "jobs")
        assert finding["why"].startswith("4 hosts lack mlx5_2")
        assert finding["why"].endswith(": gpu3, gpu4, gpu9, gpu11")
        assert finding["jobs"] == "2"
        marked = {row["host"] for row in net.view("hosts") if "rail-missing" in row["why"]}
        assert marked == {"gpu3", "gpu4", "gpu9", "gpu11"}
        assert "gpu9 has 3 rails" in net.ibtop("check", "-d", "0", "--node", "gpu9", status=1).stdout
        net.ibtop("check", "-d", "0", "--node", "gpu8")
        [finding] = net.view("findings", "--config", tmp_path / "quiet.ini")
        assert finding["why"].endswith(": gpu4, gpu9, gpu11")


def test_a_lone_slow_link_is_degraded_whatever_its_name(tmp_path):
    cabling = two_tiers(1, 1)
    for number in range(11):
        cabling.adapter("leaf1", f"vm{(number + 3) * 0x9e3779b1 % 0x1000000:06x} mlx5_0")
    cabling.adapter("leaf1", "vm3779b1 mlx5_0", "4xSDR")
    cabling.adapter("leaf1", "store1 mlx5_0", "4xEDR")
    cabling.adapter("leaf1", "store2 mlx5_0", "4xEDR")
    assert ends(cabling.findings(tmp_path)) == [("degraded", {"leaf1", "vm3779b1 mlx5_0"})]


def hosts_of(net, *options):
    return {row["host"]: int(row["rails"]) for row in net.view("hosts", *options)}


def test_hosts_go_by_their_own_descriptions_whatever_the_name_map_says(tmp_path):
    cabling = two_tiers(1, 1)
    mapped = {cabling.adapter("leaf1", f"cn{host} mlx5_{rail}", "1xHDR" if host and rail else "4xHDR"):
              f"gpu{host}_mlx5_{rail}" for host in range(2) for rail in range(2)}
    mapped |= {cabling.adapter("leaf1", FACTORY_NAME): f"cn2 mlx5_{rail}" for rail in range(2)}
    (tmp_path / "map").write_text("".join(f'{guid} "{name}"\n' for guid, name in mapped.items()))
    (tmp_path / "jobs").write_text("7 ada cn[0-2]\n")
    (tmp_path / "quiet.ini").write_text("[silence]\ndegraded = cn1\n")
    options = ["--node-name-map", tmp_path / "map", "--jobs", tmp_path / "jobs"]
    with cabling.running(tmp_path) as net:
        assert hosts_of(net, *options) == {"cn0": 2, "cn1": 2, "cn2": 2}
        ports = net.view("ports", "--node", "cn0", *options)
        assert {row["node"] for row in ports} == {"gpu0_mlx5_0", "gpu0_mlx5_1"}
        assert len(net.view("findings", *options)) == 1
        assert net.view("findings", "--config", tmp_path / "quiet.ini", *options) == []
        net.ibtop("record", "-d", "0", "-n", "1", *options, tmp_path / "recording")
    [job] = rows(ibtop("-b", "--view", "jobs", "--replay", tmp_path / "recording").stdout)
    assert job["hosts_found"] == "3"


def test_a_domain_makes_no_second_host(tmp_path):
    cabling = two_tiers(1, 1)
    for description in ("gpu-3.site mlx5_0", "GPU-3 mlx5_1", "io.east mlx5_0", "io.west mlx5_0"):
        cabling.adapter("leaf1", description)
    with cabling.running(tmp_path) as net:
        assert hosts_of(net) == {"GPU-3": 2, "io.east": 1, "io.west": 1}
        for name, count in (("gpu-3", 2), ("gpu-3.site", 2), ("io.west", 1)):
            assert len(net.view("ports", "--node", name)) == count


def test_a_makers_name_is_no_host(tmp_path):
    cabling = two_tiers(1, 1)
    for description in ("Login mlx5_0", "Login mlx5_1", "Obsidian Longbow A", "Obsidian Longbow B"):
        cabling.adapter("leaf1", description)
    with cabling.running(tmp_path) as net:
        assert hosts_of(net) == {"Login": 2, "Obsidian Longbow A": 1, "Obsidian Longbow B": 1}


def test_hosts_that_the_scheduler_spells_otherwise_can_be_mapped(tmp_path):
    cabling = two_tiers(1, 1)
    for host in ("cn-001-p", "cn-002-p.site"):
        cabling.adapter("leaf1", f"{host} mlx5_0")
    (tmp_path / "jobs").write_text("7 ada cn-[001-002]\n")
    (tmp_path / "site.ini").write_text("[defaults]\nhost-map = ib-*=*, *-p=*\n")
    jobs = ["-b", "-d", "0", "--view", "jobs", "--jobs", tmp_path / "jobs"]
    with cabling.running(tmp_path) as net:
        for command in (jobs, ["check", "-d", "0", "--jobs", tmp_path / "jobs"]):
            message = net.ibtop(*command).stderr
            assert message.count("no host of any job matched") == 1 and "--host-map" in message
        mapped = net.ibtop(*jobs, "--config", tmp_path / "site.ini")
        assert (rows(mapped.stdout)[0]["hosts_found"], mapped.stderr) == ("2", "")
        for name in ("cn-001", "cn-001-p"):
            assert len(net.view("ports", "--node", name, "--host-map", "*-p=*")) == 1
        assert "one * on each side" in net.ibtop(*jobs, "--host-map", "cn-p=cn", status=2).stderr
