"""A real OpenSM that is killed, hung, failed over or never started; and addresses held twice."""
import pytest
from program import ibtop, rows, run
from subnet import adapter, guid_text, subnet, until

MAIN, SECOND = adapter(1, 0), adapter(4, 0)
KEY = "sm_key 0x5ec2e75ec2e7abcd\n"
QUICK_FAILOVER = "sminfo_polling_timeout 500\npolling_retry_number 2"
SM_INFO = 0x20


def rig(net, *command, env=None):
    run(*command, **net.options(env))


def at(guid):
    return {"SIM_HOST": f"H-{guid:016x}"}


def start_standby(net, key=KEY):
    rig(net, "sm-start", "second", "-p", "1", env=at(SECOND) | {"FABRIC_SM_CONF": key + QUICK_FAILOVER})


@pytest.fixture
def net(monkeypatch):
    """The master runs on the first host, and the tools on the third."""
    monkeypatch.setenv("FABRIC_SM", "none")
    with subnet() as net:
        rig(net, "sm-start", "main", "-p", "9", env=at(MAIN) | {"FABRIC_SM_CONF": KEY})
        net.environment |= at(adapter(3, 0))
        yield net


def states(batch):
    return {int(row["guid"], 16): row["state"] for row in batch}


def check(net, *arguments, status):
    return net.ibtop("check", "-d", "0.2", *arguments, status=status).stdout


def replayed(path, view):
    return rows(ibtop("-b", "--replay", path, "--view", view).stdout)


def test_the_view_agrees_with_sminfo(net):
    start_standby(net)
    found = net.view("managers")
    assert states(found) == {MAIN: "master", SECOND: "standby"}
    for row in found:
        told = net.run("sminfo", row["lid"]).stdout
        assert f"priority {row['priority']} " in told and row["state"].upper() in told
    assert "no-manager" not in check(net, status=0)
    metrics = net.ibtop("-b", "-d", "0", "--format", "prometheus").stdout
    assert "ibtop_manager_masters 1\n" in metrics and "ibtop_manager_standbys 1\n" in metrics


@pytest.mark.parametrize("scope", [[], ["--node", guid_text(adapter(2, 1))]])
def test_a_killed_manager_is_critical(net, scope):
    rig(net, "sm-signal", "main", "KILL")
    assert "critical no-manager" in (text := check(net, *scope, status=2)) and "has ended" in text


def test_a_hung_manager_is_critical_until_it_resumes(net):
    rig(net, "sm-signal", "main", "STOP")
    with net.watch("--view", "managers") as batches:
        assert "hangs" in check(net, status=2)
        until(batches, lambda batch: states(batch) == {MAIN: "hung"})
        rig(net, "sm-signal", "main", "CONT")
        until(batches, lambda batch: states(batch) == {MAIN: "master"})


def test_a_failover_is_an_event_even_to_a_standby_that_no_discovery_saw(net, tmp_path):
    with net.watch("--view", "managers", "--record", tmp_path / "run") as batches:
        until(batches, lambda batch: states(batch) == {MAIN: "master"})
        start_standby(net)
        rig(net, "sm-signal", "main", "KILL")
        rig(net, "sm-wait", "second", "SUBNET UP")
        until(batches, lambda batch: states(batch) == {MAIN: "gone", SECOND: "master"})
        next(batches)
    events = [row for row in replayed(tmp_path / "run", "events") if row["kind"] == "manager-change"]
    assert [row["guid"] for row in events] == [guid_text(SECOND)]


def test_losing_the_last_standby_is_a_warning_and_the_key_is_not_kept(net, tmp_path):
    start_standby(net)
    key = bytes.fromhex("5ec2e75ec2e7abcd")
    assert "5ec2 e75e c2e7 abcd" in net.run("smpdump", net.lid(MAIN), SM_INFO).stdout
    with net.watch("--view", "managers", "--record", tmp_path / "run") as batches:
        until(batches, lambda batch: states(batch).get(SECOND) == "standby")
        rig(net, "sm-signal", "second", "KILL")
        until(batches, lambda batch: states(batch)[SECOND] == "gone")
        next(batches)
    assert {(row["kind"], row["severity"]) for row in replayed(tmp_path / "run", "findings")} == {
        ("no-manager", "warning")}
    run("zstd", "-d", tmp_path / "run", "-o", tmp_path / "bodies")
    bodies = (tmp_path / "bodies").read_bytes()
    assert b"manager" in bodies and not any(form in bodies for form in (key, key[::-1], b"5ec2e7"))


def test_two_masters_are_critical(net):
    start_standby(net, key="")  # with another key, it does not stand by
    assert "2 subnet managers are master" in check(net, status=2)


def test_a_lossy_path_is_not_a_death(net, tmp_path):
    with net.watch("--view", "managers", "--record", tmp_path / "run") as batches:
        next(batches)
        net.say(f"Error {net.place(MAIN, 1)} 50")
        assert {states(batch)[MAIN] for _, batch in zip(range(60), batches)} == {"master"}
    assert "no-manager" not in {row["kind"] for row in replayed(tmp_path / "run", "findings")}


def test_a_subnet_that_never_had_a_manager_shows_its_cabling(monkeypatch):
    monkeypatch.setenv("FABRIC_SM", "none")
    with subnet() as net:
        result = net.ibtop("-b", "-d", "0", "--view", "links", status=None)
        ends = net.run("ibnetdiscover", "--ports").stdout.count("' - '")
        assert [row["state"] for row in rows(result.stdout)] == ["init"] * (ends // 2)
        assert result.returncode and "no subnet manager" in result.stderr
        assert "1 critical, 0 warnings" in (text := check(net, status=2)) and "no-manager" in text
        with net.watch("--view", "summary") as batches:
            next(batches)
            rig(net, "sm-start", "main")
            until(batches, lambda batch: batch[0]["ports_read"] == str(ends))


def test_a_lid_that_two_ports_hold(net):
    lid = net.lid(adapter(2, 0))
    rig(net, "sm-signal", "main", "KILL")
    net.say(f"Baselid {net.place(adapter(4, 1), 1)} {lid}")
    [row] = [row for row in net.view("findings") if row["kind"] != "no-manager"]
    assert row["kind"] == "duplicate-lid" and f"LID {lid} " in row["why"]
    assert {row["guid"], row["peer_guid"]} == {guid_text(adapter(2, 0)), guid_text(adapter(4, 1))}


def test_a_guid_that_two_nodes_hold(net):
    rig(net, "sm-signal", "main", "KILL")
    net.say(f'Guid "H-{adapter(4, 1):016x}" {adapter(2, 0):#x}')
    found = {row["kind"]: row for row in net.view("findings")}
    row = found["duplicate-guid"]
    assert "unreachable" not in found and guid_text(adapter(2, 0)) in row["why"]
    assert "leaf1/3" in row["why"] and "leaf2/4" in row["why"]
    assert "duplicate-guid" in check(net, "--node", guid_text(adapter(2, 0)), status=2)


@pytest.mark.parametrize("scenario, kind, words", [
    ("no-manager", "no-manager", "has ended"), ("two-masters", "no-manager", "2 subnet managers"),
    ("duplicate-lid", "duplicate-lid", "held twice"), ("duplicate-guid", "duplicate-guid", "twice")])
def test_the_demo_has_each_kind(scenario, kind, words):
    text = ibtop("check", f"--demo={scenario}", "--demo-virtual-clock", status=2).stdout
    assert "1 critical, 0 warnings" in text and f"critical {kind}" in text and words in text


def test_a_failover_is_told_within_ten_seconds():
    """The standby takes over in the tenth second."""
    events = rows(ibtop("-b", "--demo=failover", "--demo-virtual-clock", "-d1", "-n20", "--view",
                        "events").stdout)
    [time] = [row["time"] for row in events if row["kind"] == "manager-change"]
    assert "2026-01-01T00:00:10" <= time < "2026-01-01T00:00:20"


def test_a_twin_on_another_leaf_is_found_from_a_cache(net):
    check(net, status=0)
    assert "from a cache" in check(net, "--node", "node4", status=0)
    net.say(f'Guid "H-{adapter(2, 1):016x}" {adapter(4, 0):#x}')
    assert "duplicate-guid" in check(net, "--node", "node4", status=2)
