"""A job's verdict, the night's report, and the hosts to drain."""
import json
import re
from datetime import datetime, timezone

import pytest

from program import BUILD, ibtop, rows, run

DEMO = ("--demo-virtual-clock", "--demo-adapters", 200)


def at(sample):
    """The time of one of planted_night's samples."""
    moment = datetime.fromtimestamp(1700000000 + 10 * sample, timezone.utc)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    path = tmp_path_factory.mktemp("night") / "night.ibtop"
    run(BUILD / "tests/programs/planted_night", path)
    return "--replay", path


def test_each_incident_is_one_row_and_so_is_a_reboot(night):
    found = rows(ibtop("report", *night, "--format", "csv").stdout)
    assert [(r["kind"], r["node"], r["port"], r["start"], r["end"], r["jobs"]) for r in found] == [
        ("link-down", "leaf2", "1", at(20), at(26), "11"),
        ("unreachable", "leaf3", "", at(60), at(70), "13"),
        ("link-down", "leaf3", "2", at(70), "", ""),  # it did not come back with its switch
        ("link-down", "leaf2", "2", at(120), at(121), ""),  # only its counter saw it
        ("not-recorded", "", "", at(149), at(180), ""),
    ]


def test_the_page_has_gaps_links_and_cables(night):
    page = ibtop("report", *night).stdout
    assert re.search(r"Gaps.*\n.*nothing was recorded", page)
    assert "nothing since is known" in page
    assert re.search(r"Busiest links\n  leaf1/1 -> gpu1 mlx5_0 +100.0 Gb/s on average, 25%", page)
    assert re.search(r"declined\n  leaf1/1 <- gpu1 mlx5_0 +2 errors\n$", page)


def test_time_beyond_the_recording_is_a_gap(night):
    found = objects(ibtop("report", *night, "--from", at(-100), "--to", at(900), "--format", "json").stdout)
    assert [(r["start"], r["end"]) for r in found if r["kind"] == "not-recorded"] == [
        (at(-100), at(0)), (at(149), at(180)), (at(199), at(900))]


def test_a_job_that_has_ended_is_judged_over_its_own_time(night):
    hit = ibtop("check", *night, "--job", 11, status=2).stdout
    assert "fabric? yes" in hit and "leaf2/1" in hit and "leaf3" not in hit
    assert f"From {at(20)} to {at(26)}" in hit
    assert "fabric? no" in ibtop("check", *night, "--job", 12, status=0).stdout
    assert "no job 99" in ibtop("check", *night, "--job", 99, status=3).stdout
    assert [r["node"] for r in rows(ibtop("report", *night, "--job", 11, "--format", "csv").stdout)] == ["leaf2"]


def test_batch_has_a_jobs_links_while_it_runs(night):
    found = rows(ibtop("-b", *night, "--job", 12).stdout)
    assert {(r["node"], r["port"]) for r in found} == {
        ("leaf1", "1"), ("leaf1", "2"), ("gpu1 mlx5_0", "1"), ("gpu2 mlx5_0", "1")}
    assert {r["time"] for r in found} == {at(n) for n in range(10, 40)}
    assert "no job 99" in ibtop("-b", *night, "--job", 99, status=1).stderr


def test_a_jobs_links_are_those_of_its_paths(tmp_path):
    (tmp_path / "jobs").write_text("7 ada gpu-0001,gpu-0040\n")
    demo = ("--demo=quiet", "--demo-virtual-clock", "--jobs", tmp_path / "jobs")
    ports = {(r["guid"], r["port"]) for r in rows(ibtop("-b", *demo, "--job", 7).stdout)}
    hops = rows(ibtop("path", "gpu-0001", "gpu-0040", *demo, "--format", "csv").stdout)
    assert any("spine" in r["node"] for r in hops)
    assert {(r["guid"], r["port"]) for r in hops} <= ports
    assert len(ports) < len(rows(ibtop("-b", *demo).stdout)) / 4


def test_hosts_behind_a_dead_switch_are_not_drained(night):
    assert ibtop("check", *night, "--to", at(65), "--drain-list", status=2).stdout == ""
    listed = ibtop("check", *night, "--to", at(100), "--drain-list", status=1).stdout
    assert re.fullmatch(r"gpu6\tibtop: link-down at gpu6 mlx5_0: .*\n", listed)


def test_a_slow_receiver_is_drained_and_its_victims_are_not():
    verdict, *findings = objects(ibtop("check", "--demo=slow-receiver", *DEMO, "--format", "json", status=1).stdout)
    assert (verdict["verdict"], verdict["status"], verdict["warnings"]) == ("WARNING", 1, len(findings))
    hosts = [f["peer_node"].split()[0] for f in findings if f["kind"] == "slow-receiver"]
    listed = ibtop("check", "--demo=slow-receiver", *DEMO, "--drain-list", status=1).stdout
    assert [line.split("\t")[0] for line in listed.splitlines()] == hosts != []
    assert ibtop("check", "--demo=congestion-root", *DEMO, "--drain-list", status=1).stdout == ""


@pytest.mark.parametrize("name", ["MT4129 ConnectX7 Mellanox Technologies", "ALL mlx5_0", "gpu[1-9] mlx5_0"])
def test_a_name_that_is_not_one_hosts_is_left_out(tmp_path, name):
    demo = ("check", "--demo=slow-receiver", *DEMO)
    finding = objects(ibtop(*demo, "--format", "json", status=1).stdout)[1]
    (tmp_path / "map").write_text(f'{finding["peer_guid"]} "{name}"\n')
    listed = ibtop(*demo, "--node-name-map", tmp_path / "map", "--drain-list", status=1).stdout
    assert name.split()[0] not in [line.split("\t")[0] for line in listed.splitlines()]


def test_a_failure_keeps_the_format(tmp_path):
    absent = ("check", "--replay", tmp_path / "absent")
    assert objects(ibtop(*absent, "--format", "json", status=3).stdout)[0]["verdict"] == "UNKNOWN"
    assert ibtop(*absent, "--drain-list", status=3).stdout == ""


def test_a_silenced_fault_still_slows_a_job(tmp_path):
    demo = ("check", "--demo=slow-receiver", *DEMO, "--format", "json")
    job = objects(ibtop(*demo, status=1).stdout)[1]["jobs"].split()[0]
    verdict, cause = objects(ibtop(*demo, "--job", job, status=1).stdout)
    assert (verdict["slows_job"], cause["kind"]) == ("yes", "slow-receiver")
    (tmp_path / "ini").write_text("[silence]\nslow-receiver = *\n")
    verdict, = objects(ibtop(*demo, "--job", job, "--config", tmp_path / "ini", status=0).stdout)
    assert verdict["slows_job"] == "yes" and "slow-receiver" in verdict["remarks"][0]


def test_old_faults_stand_apart_from_the_news(night):
    news, old = ibtop("report", *night, "--from", at(100)).stdout.split("Open from start to end")
    assert "leaf2/2" in news and "leaf3/2" not in news and "leaf3/2" in old
