"""With --node the last discovery's topology saves time, and changes no result."""
import re
import shutil

import pytest

from fixtures import net_for_the_file
from subnet import WIRE, adapter, subnet
from test_structure import FACTORY_NAME, Cabling, every, names

HOSTS, RAILS, HOST = 12, 2, "gpu07"


def fabric(change=lambda plan: None):
    """Each rail has a leaf for every four hosts. `plan` has each adapter's leaf, name and rate."""
    plan = {(host, rail): [f"leaf{rail}{host // 4}", f"gpu{host:02} mlx5_{rail}", "4xHDR"]
            for host in range(HOSTS) for rail in range(RAILS + 1)}
    for host in range(HOSTS):
        plan[host, RAILS][0] = None
    change(plan)
    cabling = Cabling()
    adapters = {key: cabling.add("Ca", name) for key, (_, name, _) in plan.items()}
    for lid, node in enumerate(adapters.values(), 100):
        node["lid"] = lid
    cabling.trunks(every([f"leaf{rail}{row}" for rail in range(RAILS + 1) for row in range(3)],
                         names("spine", 2)))
    for key, (leaf, _, rate) in plan.items():
        if leaf:
            cabling.join(cabling.switch(leaf), adapters[key], rate)
        else:
            adapters[key]["kind"] = None
    cabling.nodes = [node for node in cabling.nodes if node["kind"]]
    return cabling


def edit(field, value, *keys):
    def change(plan):
        for key in keys:
            plan[key][field] = value
    return change


def same(_):
    pass


def on_leaf(rate):
    return edit(2, rate, *((host, 1) for host in range(4, 8)))


def both(*changes):
    return lambda plan: [change(plan) for change in changes]


LEAF, NAME, RATE = range(3)
THIRD_RAILS = [edit(LEAF, f"leaf2{host // 4}", (host, 2)) for host in range(HOSTS) if host != 7]

# What the cache saw, what is there now, the findings on HOST, and whether the cache still serves.
CASES = {
    "nothing changed": (same, same, [], True),
    "another host left": (same, edit(LEAF, None, (11, 1), (11, 0)), [], True),
    "another host came": (edit(LEAF, None, (11, 1), (11, 0)), same, [], True),
    "a rail came back": (edit(LEAF, None, (7, 1)), same, [], False),
    "a rail went": (same, edit(LEAF, None, (7, 1)), ["rail-missing"], False),
    "a rail moved": (same, edit(LEAF, "leaf12", (7, 1)), [], False),
    "a rail was added": (same, edit(LEAF, "leaf22", (7, 2)), [], False),
    "the others got a rail": (same, both(*THIRD_RAILS), ["rail-missing"], False),
    "a rail got its name": (both(edit(LEAF, "leaf22", (7, 2)), edit(NAME, FACTORY_NAME, (7, 2))),
                            edit(LEAF, "leaf22", (7, 2)), [], False),
    "it swapped names": (same, both(*(edit(NAME, f"gpu{name:02} mlx5_{rail}", (host, rail))
                                      for host, name in ((7, 9), (9, 7)) for rail in (0, 1))),
                         [], False),
    "its link slowed": (same, edit(RATE, "4xEDR", (7, 1)), ["degraded"], False),
    "its link recovered": (edit(RATE, "4xEDR", (7, 1)), same, [], True),
    "its siblings sped up": (on_leaf("4xEDR"), edit(RATE, "4xEDR", (7, 1)), ["degraded"], False),
    "its siblings slowed too": (edit(RATE, "4xEDR", (7, 1)), on_leaf("4xEDR"), [], True),
}


@pytest.mark.parametrize("before, now, kinds, serves", CASES.values(), ids=CASES)
def test_a_stale_cache_changes_no_result(tmp_path, before, now, kinds, serves):
    def result(net, cache):
        env = {"XDG_CACHE_HOME": str(tmp_path / cache)}
        return net.ibtop("check", "-d", "0.02", "--node", HOST, env=env, status=None)

    with fabric(before).running(tmp_path) as net:
        net.view("summary", env={"XDG_CACHE_HOME": str(tmp_path / "old")})
    with fabric(now).running(tmp_path) as net:
        warm, cold = result(net, "old"), result(net, "none")
    assert ("from a cache" in warm.stdout) == serves
    assert warm.returncode == cold.returncode == bool(kinds)
    assert all(kind in warm.stdout for kind in kinds)
    varies = r"T[\d:.]+Z| for [\d.]+ s|(?<=\d) of \d+(?= nodes)|, with the cabling from a cache"
    assert re.sub(varies, "", warm.stdout) == re.sub(varies, "", cold.stdout)


def is_cached(net, env, *options):
    return "from a cache" in net.ibtop("check", "-d", "0.02", "--node", "node3", *options, env=env).stdout


@pytest.mark.parametrize("command", [["-b", "-d", "0"], ["check", "-d", "0.02"],
                                     ["check", "-d", "0.02", "--node", "node1"],
                                     ["reset", "--all", "--yes"]])
def test_every_whole_discovery_leaves_the_cache(net, tmp_path, command):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    net.ibtop(*command, env=env)
    [cache] = (tmp_path / "ibtop").iterdir()
    written = cache.stat().st_mtime_ns
    assert is_cached(net, env)
    assert cache.stat().st_mtime_ns == written


def test_a_damaged_cache_costs_one_discovery(net, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    assert not is_cached(net, env)
    [cache] = (tmp_path / "ibtop").iterdir()
    cache.write_bytes(cache.read_bytes()[:200])
    assert [is_cached(net, env), is_cached(net, env)] == [False, True]


@pytest.mark.parametrize("guid, lid", [(adapter(3, 0), 6), (adapter(4, 0), 8)])
def test_a_lid_that_is_now_held_twice_is_found(guid, lid):
    with subnet() as net:
        assert not is_cached(net, {})
        net.say(f"Baselid {net.place(guid, 1)} {lid}")
        assert "duplicate-lid" in net.ibtop("check", "-d", "0.05", "--node", "node3", status=2).stdout


def test_a_guid_that_is_now_held_twice_calls_for_a_discovery():
    with subnet() as net:
        assert not is_cached(net, {})
        net.say(f'Guid "H-{adapter(4, 0):016x}" {adapter(3, 0):#x}')
        verdict = net.ibtop("check", "-d", "0.05", "--node", "node3", status=None).stdout
        assert "2 of 11 nodes" in verdict and "from a cache" not in verdict


def test_a_new_lid_and_a_broken_route_are_followed(tmp_path):
    with subnet() as net:
        assert not is_cached(net, {})
        net.say(f"Baselid {net.place(adapter(3, 0), 1)} 40")
        net.run("sm-signal", "main", "HUP")
        net.run("sm-wait", "main", "SUBNET UP", "2")
        net.set(adapter(3, 0), 1, PortRcvErrors=9)
        ports = net.view("ports", "--node", "node3", "-o", "node,lid,errors_total")
        assert {"node": "node3 mlx5_0", "lid": str(net.lid(adapter(3, 0))),
                "errors_total": "9"} in [{key: port[key] for key in ("node", "lid", "errors_total")}
                                         for port in ports]
        net.say(f"Unlink {net.place(0xA000, 3)}")
        net.run("sm-wait", "main", "SUBNET UP", "3")
        assert "from a cache" not in net.ibtop("check", "-d", "0.02", "--node", "node3",
                                               status=None).stdout


def test_a_path_starts_from_the_cache_and_is_the_same_whatever_has_changed(tmp_path):
    columns = "rail,direction,hop,node,port,peer_node,peer_port,rate,why"

    def trace(net, cache):
        log = tmp_path / "wire.log"
        log.write_text("")
        env = {"XDG_CACHE_HOME": str(tmp_path / cache), "LD_PRELOAD": str(WIRE), "WIRE_US": "0",
               "WIRE_LOG": str(log)}
        path = net.ibtop("path", "gpu01", HOST, "-d", "0.02", "-t", "20", "--format", "csv",
                         "-o", columns, env=env).stdout
        path = re.sub(r"(?m)^[^,]*,", "", path)  # the time
        return path, len(log.read_text().splitlines()) > 1  # a discovery's child logs too

    def check(cabling, discovers):
        with cabling.running(tmp_path) as net:
            shutil.rmtree(tmp_path / "none", ignore_errors=True)
            shutil.rmtree(tmp_path / "copy", ignore_errors=True)
            shutil.copytree(tmp_path / "old", tmp_path / "copy")
            assert trace(net, "copy") == (trace(net, "none")[0], discovers)

    with fabric().running(tmp_path) as net:
        assert "spine" in trace(net, "old")[0]
    check(fabric(), discovers=False)
    slowed = fabric()
    for node in slowed.nodes:
        node["ports"] = [(far, number, "4xEDR" if "leaf11" in (node["description"], far["description"])
                          and node["kind"] == far["kind"] else rate)
                         for far, number, rate in node["ports"]]
    check(slowed, discovers=True)
    check(fabric(edit(LEAF, "leaf12", (7, 1))), discovers=True)
