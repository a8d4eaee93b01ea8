"""An ibsim subnet that changes while ibtop watches."""
from pathlib import Path

from fixtures import net_for_each_test
from subnet import LEAF1, LEAF2, SPINE, adapter, guid_text, row_of, shows, until

HOST = adapter(3, 0)


def test_a_pulled_cable_keeps_its_row_and_comes_back(net):
    with net.watch() as batches:
        next(batches)
        net.say(f"Unlink {net.place(LEAF2, 1)}")
        batch = until(batches, shows(LEAF2, 1, state="down"))
        assert row_of(batch, LEAF2, 1)["peer_node"] == "node3 mlx5_0"
        gone = row_of(batch, HOST, 1)
        assert (gone["state"], gone["status"], gone["tx_bytes"]) == ("down", "stale", "")
        net.say(f"ReLink {net.place(LEAF2, 1)}")
        until(batches, shows(HOST, 1, state="active", status="ok"))


def test_a_cable_between_switches_is_followed_by_its_counter(net):
    with net.watch() as batches:
        next(batches)
        net.say(f"Unlink {net.place(LEAF2, 10)}")
        net.set(LEAF2, 10, LinkDownedCounter=1)
        until(batches, shows(SPINE, 4, state="down"))
        net.say(f"ReLink {net.place(LEAF2, 10)}")
        until(batches, shows(SPINE, 4, state="active"))


def test_a_cable_between_switches_that_counts_no_drop_is_found_by_its_silence(net):
    """The sweep's own packets are its traffic."""
    with net.watch("--recheck", 0) as batches:
        next(batches)
        batch = next(batches)
        busiest = max((9, 10), key=lambda port: int(row_of(batch, LEAF2, port)["rx_bytes"]))
        net.say(f"Unlink {net.place(LEAF2, busiest)}")
        until(batches, shows(LEAF2, busiest, state="down"), most=50)


def test_the_background_check_finds_a_node_that_joins(net):
    net.say(f"Unlink {net.place(LEAF1, 4)}")
    with net.watch("--recheck", "0.3") as batches:
        assert len(next(batches)) == 24
        net.say(f"ReLink {net.place(LEAF1, 4)}")
        until(batches, lambda batch: len(batch) == 26 and {row["status"] for row in batch} == {"ok"})


def test_a_silent_node_is_stale_and_the_others_are_not(net):
    with net.watch() as batches:
        next(batches)
        net.say(f"Error {net.place(HOST, 1)} 100")
        until(batches, shows(HOST, 1, status="stale"))
        for _ in range(8):
            batch = next(batches)
            assert [row["guid"] for row in batch if row["status"] != "ok"] == [guid_text(HOST)]
            assert row_of(batch, HOST, 1)["state"] == "active"
        net.say(f"Error {net.place(HOST, 1)} 0")
        until(batches, shows(HOST, 1, status="ok"))


def test_a_node_that_discovery_cannot_see_costs_one_line(net):
    net.say(f"Error {net.place(HOST, 1)} 100")
    assert "bad status" in net.run("ibnetdiscover").stderr

    def messages(*arguments, **options):
        lines = net.ibtop(*arguments, "-d", "0", **options).stderr.splitlines()
        return [line for line in lines if "sim_connect" not in line]

    assert messages("-b") == [
        "ibtop: discovery did not reach the far end of 1 link: see --view findings"]
    assert messages("check", status=None) == []


def test_a_reset_that_fails_on_one_port_fails(net):
    net.say(f"Error {net.place(HOST, 1)} 100 18")
    result = net.ibtop("reset", "--all", "--yes", status=1)
    assert "node3 mlx5_0: failed: the node does not answer\n" in result.stdout
    assert "1 of 26 ports" in result.stderr
    net.say(f"Error {net.place(HOST, 1)} 100")
    result = net.ibtop("reset", "--all", "--yes", status=1)
    assert "the far end of leaf2/1: failed: the node does not answer\n" in result.stdout
    assert "1 of 26 ports" in result.stderr


def test_history_follows_a_node_from_lid_to_lid(net):
    def moved(batch):
        net.say(f"Baselid {net.place(HOST, 1)} 500")
        return shows(HOST, 1, lid="500")(batch)

    lid = net.lid(HOST)
    net.set(HOST, 1, SymbolErrorCounter=5)
    with net.watch() as batches:
        next(batches)
        until(batches, moved)
        # A change of link makes OpenSM sweep, and give the node its old LID back.
        net.say(f"Unlink {net.place(LEAF1, 4)}")
        row = row_of(until(batches, shows(HOST, 1, lid=str(lid), status="ok", errors="0")), HOST, 1)
    # ibsim counts what was sent to the wrong LID meanwhile as errors too.
    held = net.perfquery(lid, 1)
    assert held["SymbolErrorCounter"] == 5
    assert 5 <= int(row["errors_total"]) <= sum(
        value for name, value in held.items() if "Error" in name)


def test_an_outside_clear_is_a_reset(net):
    net.set(LEAF2, 5, SymbolErrorCounter=5000)
    with net.watch() as batches:
        next(batches)
        net.run("perfquery", "-R", net.lid(LEAF2), 5, "0x1")
        row = row_of(until(batches, shows(LEAF2, 5, errors_total="0")), LEAF2, 5)
        assert (row["status"], row["errors"]) == ("reset", "0")


def test_sweeps_go_on_through_many_discoveries(net):
    with net.watch("-d", "0.01", "--recheck", "0.01") as batches:
        for errors in range(1, 101):
            net.set(HOST, 1, SymbolErrorCounter=errors)
            until(batches, shows(HOST, 1, errors_total=str(errors)), most=5000)
        net.say(f"Unlink {net.place(LEAF2, 10)}")
        until(batches, shows(SPINE, 4, state="down"), most=5000)


def test_a_node_keeps_its_name_when_a_discovery_does_not_get_it(net):
    node_description = 0x10
    net.say(f"Unlink {net.place(LEAF1, 4)}")
    with net.watch("--recheck", "0.3") as batches:
        next(batches)
        net.say(f"Error {net.place(HOST, 1)} 100 {node_description}", f"ReLink {net.place(LEAF1, 4)}")
        rediscovered = until(batches, lambda batch: len(batch) == 26)
    assert row_of(rediscovered, HOST, 1)["node"] == "node3 mlx5_0"


def test_a_stale_cache_does_not_hide_a_moved_cable_from_expect(net):
    (listing := Path(net.folder, "listing")).write_text(net.run("ibnetdiscover", "--cache", "old").stdout)
    net.say(f"Unlink {net.place(LEAF1, 4)}")
    found = net.view("findings", "--expect", listing, "--load-cache", "old")
    assert [row["kind"] for row in found] == ["missing"]
