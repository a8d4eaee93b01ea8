"""Event destinations get what an operator would be paged for, whole and in time."""
import json
import resource
from collections import Counter

from program import ibtop, rows
from subnet import LEAF1, guid_text, subnet, until

FAST = ("--demo-virtual-clock", "--demo-adapters", 128)


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def of_findings(events):
    return [event for event in events if event["kind"].startswith("finding-")]


def test_wait_stays_out_of_the_log_unless_asked_for(tmp_path):
    command = ("-b", "--demo=changing", *FAST, "-n", 10, "--view", "events", "--event-log")
    shown = Counter(row["kind"] for row in rows(ibtop(*command, tmp_path / "log").stdout))
    assert shown["xmit-wait"] > 100
    assert Counter(event["kind"] for event in logged(tmp_path / "log")) == shown - Counter({"xmit-wait": shown["xmit-wait"]})
    ibtop(*command, tmp_path / "all", "--wait-events")
    assert Counter(event["kind"] for event in logged(tmp_path / "all")) == shown


def test_a_healthy_busy_fabric_logs_nothing(tmp_path):
    assert "xmit-wait" in ibtop("-b", "--demo=healthy", *FAST, "-n", 60, "--view", "events", "--event-log", tmp_path / "log").stdout
    assert logged(tmp_path / "log") == []


def test_a_finding_opens_once_and_closes_once(tmp_path):
    with subnet() as net, net.watch("--view", "ports", "--event-log", tmp_path / "log") as batches:
        next(batches)
        for order, kind in (("Unlink", "finding-open"), ("ReLink", "finding-close")):
            net.say(f"{order} {net.place(LEAF1, 3)}")
            until(batches, lambda _, kind=kind: kind in (tmp_path / "log").read_text())
    assert [(event["kind"], event["finding"], event["severity"], event["guid"], event["port"])
            for event in of_findings(logged(tmp_path / "log"))] == [
        ("finding-open", "link-down", "critical", guid_text(LEAF1), 3),
        ("finding-close", "link-down", "note", guid_text(LEAF1), 3)]


def test_events_follow_the_findings_view_live_and_in_a_replay(tmp_path):
    """Those of the baseline too, which batch does not print."""
    common = ("-b", "--format", "json", "--view")
    live = ibtop(*common, "events", "--demo=changing", *FAST, "-n", 90, "--record", tmp_path / "fabric").stdout
    replay = ("--replay", tmp_path / "fabric", "-n", 0)
    assert ibtop(*common, "events", *replay).stdout == live
    findings = [json.loads(line) for line in ibtop(*common, "findings", *replay).stdout.splitlines()]
    events = of_findings(map(json.loads, live.splitlines()))
    assert {event["kind"] for event in events} == {"finding-open", "finding-close"}
    for time in {finding["time"] for finding in findings}:
        last = {(event["finding"], event["guid"], event["port"]): event for event in events if event["time"] <= time}
        assert {(*key, event["severity"]) for key, event in last.items() if event["kind"] == "finding-open"} == {
            (row["kind"], row["guid"], row["port"], row["severity"]) for row in findings
            if row["time"] == time and row["severity"] != "note" and row["guid"]}


def test_the_serious_events_of_an_interval_come_first():
    events = rows(ibtop("-b", "--demo=changing", *FAST, "-n", 40, "--view", "events").stdout)
    order = [(row["time"], ["critical", "warning", "note"].index(row["severity"]), row["kind"] == "xmit-wait") for row in events]
    assert order == sorted(order) and len({place[1:] for place in order}) == 4


def test_a_slow_command_gets_every_change_in_order(tmp_path):
    printed = ibtop("-b", "--demo=changing", *FAST, "-n", 40, "--view", "events", "--format", "json", "--wait-events",
                    "--on-event", 'while read -r line; do printf "%s\\n" "$line" >> fed; sleep 0.05; done', cwd=tmp_path)

    def changes(events):
        return [event for event in events if event["kind"].startswith(("link-", "node-", "finding-", "rate-"))]

    expected = changes(map(json.loads, printed.stdout.splitlines()))
    assert "link-down" in {event["kind"] for event in expected} and "dropped" in printed.stderr
    assert changes(logged(tmp_path / "fed")) == expected


def test_a_command_that_failed_is_started_again(tmp_path):
    script = 'if [ -e failed ]; then exec cat >> fed; fi; read -r line; printf "%s\\n" "$line" > fed; touch failed; exit 1'
    result = ibtop("-b", "--demo=changing", *FAST, "-n", 10, "--event-log", "log", "--on-event", script, cwd=tmp_path)
    assert "started again" in result.stderr and "dropped" not in result.stderr
    assert sorted((tmp_path / "fed").read_text().splitlines()) == sorted((tmp_path / "log").read_text().splitlines())


def test_a_write_that_fails_leaves_whole_lines_and_its_true_cause(tmp_path):
    result = ibtop("-b", "--demo=changing", *FAST, "-n", 40, "--event-log", tmp_path / "log",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "File too large" in result.stderr and "No space" not in result.stderr
    assert logged(tmp_path / "log") and (tmp_path / "log").read_text().endswith("}\n")


def test_a_line_torn_by_an_earlier_run_spoils_no_new_one(tmp_path):
    (tmp_path / "log").write_text('{"time":"20')
    ibtop("-b", "--demo=changing", *FAST, "-n", 10, "--event-log", tmp_path / "log")
    torn, *whole = (tmp_path / "log").read_text().splitlines()
    assert torn == '{"time":"20' and whole and all(json.loads(line)["kind"] for line in whole)
