"""What the commands say of a node that is asked less often."""
from program import ibtop, rows

DEMO = ("--demo=slow-agent", "--demo-adapters=40", "--demo-virtual-clock")


def test_batch_says_so_and_a_replay_agrees(tmp_path):
    live = ibtop("-b", *DEMO, "-n", 45, "--view", "nodes", "--record", tmp_path / "fabric")
    [message] = live.stderr.splitlines()
    assert "answers slowly, so it is asked less often" in message
    nodes = rows(live.stdout)
    assert {node["status"] for node in nodes} == {"ok", "paced"}
    [slow] = {node["guid"] for node in nodes if node["status"] == "paced"}
    statuses = [node["status"] for node in nodes if node["guid"] == slow]
    assert statuses[7:27].count("ok") == 5 and statuses[-5:] == ["ok"] * 5
    assert ibtop("-b", "--replay", tmp_path / "fabric", "--view", "nodes").stdout == live.stdout


def test_check_judges_it():
    answer = ibtop("check", *DEMO).stdout
    assert answer.startswith("OK") and "note paced: " in answer
    events = rows(ibtop("-b", *DEMO, "-n", 45, "--view", "events").stdout)
    assert {event["kind"] for event in events} <= {"xmit-wait"}
