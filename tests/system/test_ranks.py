"""Jobs and ranks without a device: folders of recordings, `run --record`, and the demo."""
import os
import resource
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from program import BUILD, IBTOP, ROOT, ibtop, rows, run
from screen import Screen
from subnet import SPINE, adapter, guid_text, subnet
from tapped import MIXED

PROGRAM = [BUILD / "tests/tap/load", BUILD / "tests/tap/cases.so", "mixed", "null", "0"]
HOST = socket.gethostname().split(".")[0]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IBTOP_TAP_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job").mkdir()
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PMI", "OMPI_", "PBS_", "LSB_")) or name.endswith("RANK"):
            monkeypatch.delenv(name)


def plant(fault="none", *more, ranks=6, pairs=2, samples=15, folder="job"):
    run(BUILD / "tests/programs/planted_job", folder, ranks, pairs, samples, fault, *more)


def replay(view, *options, **settings):
    return ibtop("--replay", "job", "-b", "--view", view, *options, **settings)


def table(view, *options):
    return [row for row in rows(replay(view, *options).stdout) if row.get("command") != "unattributed"]


def last(view, *options):
    found = table(view, *options)
    return [row for row in found if row["time"] == found[-1]["time"]]


def sent(rank):
    return (10 + int(rank) % 7) * 4096


def test_ranks_come_together_with_their_own_figures_and_the_laggard_first():
    plant(ranks=9, pairs=4)
    found = table("ranks")
    assert len(found) == 14 * 9
    for row in found:
        assert (row["host"], row["job"]) == (f"n{int(row['rank']) // 2}", "42")
        assert int(row["tx_bytes"]) == 2 * sent(row["rank"])
    assert [row["rank"] for row in found[-9:]] == list("071823456")
    assert table("findings") == []


def test_ends_with_the_same_numbers_everywhere_pair_by_their_addresses():
    plant()
    found = last("qps")
    assert len(found) == 12
    for row in found:
        peer = (int(row["rank"]) + (1 if row["qpn"] == "100" else -1)) % 6
        assert row["peer"] == f"n{peer // 2} rank {peer} #{int(row['qpn']) ^ 1}"


def test_ends_that_match_several_others_stay_unpaired():
    plant("no-addresses")
    assert {row["peer"] for row in last("qps")} == {"100", "101"}


@pytest.mark.parametrize("fault, evidence, cause", [
    ("stuck", "has stopped polling", "the program"),
    ("unreached", "has stopped polling", "the program, or a link on the path"),
    ("quiet", "has stopped polling", "the program"),
    ("exit", "has ended", "the peer"),
    ("silence", "fallen silent", "the peer"),
    ("port-down", "link is down", "a link"),
    ("path", "do not reach its peer", "a link on the path"),
])
def test_one_hang_is_one_finding_that_names_the_first_rank(fault, evidence, cause):
    plant(fault, samples=70)
    [finding] = last("findings")
    assert (finding["kind"], finding["node"]) == ("qp-stalled", "n1")
    assert finding["why"].startswith("n1 rank 2 of job 42 stopped first")
    assert evidence in finding["why"] and finding["why"].endswith(f"the cause is {cause}")
    assert [row["rank"] for row in last("ranks") if row["why"]] == ["2"] == [last("ranks")[0]["rank"]]
    # A jump gives the same verdict.
    assert last("findings", "--from", "+67s")[0]["why"] == finding["why"]


def test_a_rank_that_is_quiet_for_less_than_a_minute_is_no_hang():
    plant("quiet", samples=60)
    assert table("findings") == []


def test_a_jump_prints_what_playing_from_the_start_does():
    plant(samples=150)
    whole = table("qps")
    part = table("qps", "--from", whole[12 * 99]["time"], "--to", whole[12 * 104]["time"])
    assert part == whole[12 * 99:12 * 105]


def test_bad_files_are_named_and_the_rest_show():
    plant(samples=30)
    os.remove("job/n0-1.ibtop")
    os.truncate("job/n2-4.ibtop", os.path.getsize("job/n2-4.ibtop") * 2 // 3)
    Path("job/notes.txt").write_text("not a recording\n")
    Path("job/empty.ibtop").touch()
    os.mkfifo("job/pipe")
    result = replay("ranks")
    for words in ("job 42 has no recording of rank 1", "n2-4.ibtop is cut short",
                  "n2-4.ibtop has no sample since", "notes.txt is left out: it is not a recording",
                  "empty.ibtop is left out", "pipe is left out"):
        assert result.stderr.count(words) == 1, result.stderr
    final = {row["rank"]: row for row in rows(result.stdout)}
    assert sorted(final) == list("02345")
    assert (final["4"]["state"], final["4"]["status"], final["4"]["tx_bytes"]) == ("silent", "stale", "")
    assert int(final["5"]["tx_bytes"]) == sent(5)


def test_a_file_that_begins_late_does_not_count_its_past_in_one_interval():
    plant(samples=20)
    os.mkdir("later")
    plant("none", 1767225605, samples=15, folder="later")
    shutil.copy("later/n0-0.ibtop", "job")
    assert {row["tx_bytes"] for row in table("ranks") if row["rank"] == "0"} == {"", str(sent(0))}


def test_a_copy_of_a_file_counts_once():
    plant()
    shutil.copy("job/n0-0.ibtop", "job/copy.ibtop")
    assert [int(row["tx_bytes"]) for row in last("ranks") if row["rank"] == "0"] == [sent(0)]


def test_a_folder_without_recordings_is_an_error():
    Path("job/notes.txt").write_text("words\n")
    message = replay("ranks", status=1).stderr
    assert "notes.txt" in message and "holds no sample" in message


def test_a_recording_of_the_first_release_takes_its_host_from_its_name():
    shutil.copy(ROOT / "tests/recordings/version-1.ibtop", "job/gpu9.ibtop")
    assert {row["host"] for row in table("qps")} == {"gpu9"}


def test_more_files_than_descriptors_and_more_queue_pairs_than_keep_their_detail():
    plant(ranks=160, pairs=64, samples=3)
    result = replay("ranks", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    found = rows(result.stdout)
    assert len(found) == 2 * 160
    assert all(int(row["tx_bytes"]) == 32 * sent(row["rank"]) for row in found)


@pytest.mark.parametrize("fault", ["stuck", "unreached", "exit", "silence"])
def test_a_hang_drains_no_host(fault):
    demo = ("--demo=healthy", "--demo-virtual-clock")
    ports = rows(ibtop(*demo, "-b", "--view", "ports", "-o", "guid,lid,node").stdout)
    plant(fault, int(time.time()) - 15,
          *[f"{port['guid']}:{port['lid']}" for port in ports if "mlx5_0" in port["node"]][:6], samples=60)
    assert "qp-stalled" in ibtop("check", *demo, "--merge", "job", status=1).stdout
    assert ibtop("check", *demo, "--merge", "job", "--drain-list", status=1).stdout == ""


def test_a_dead_port_on_the_way_to_an_idle_rank_is_not_blamed_on_the_program(tmp_path):
    def cause():
        found = net.view("findings", "--merge", tmp_path / "job", "-d", "0.2", "-n", "3")
        return [row for row in found if row["kind"] == "qp-stalled"][-1]

    with subnet() as net:
        ends = [(guid, net.lid(guid)) for guid in (adapter(1, 0), adapter(3, 0))]
        plant("unreached", int(time.time()) - 15, "1:60001", *(f"{guid:x}:{lid}" for guid, lid in ends),
              "2:60002", ranks=4, samples=120)
        assert cause()["why"].endswith("the cause is the program")
        net.run(BUILD / "tests/programs/plant_route", "0,1,9", ends[1][1], 7)
        hang = cause()
    assert (hang["peer_guid"], hang["peer_port"]) == (guid_text(SPINE), "7")
    assert "the cause is a link: spine1/7 is down" in hang["why"]


def test_a_link_on_the_path_is_named_beside_the_live_fabric():
    demo = ("--demo=bad-cable", "--demo-virtual-clock")
    cable = rows(ibtop(*demo, "-b", "--view", "findings", "-n", 5).stdout)[-1]
    ports = rows(ibtop(*demo, "-b", "--view", "ports", "-o", "guid,lid,node").stdout)
    adapters = [port for port in ports if "mlx5" in port["node"]]
    ends = {(cable["guid"], cable["port"]), (cable["peer_guid"], cable["peer_port"])}
    near = {port["guid"] for port in rows(ibtop(*demo, "-b", "--view", "ports").stdout)
            if port["peer_guid"] in (cable["guid"], cable["peer_guid"])} | {guid for guid, _ in ends}
    sender = next(port for port in adapters if port["guid"] in near)
    receiver = next(port for port in reversed(adapters) if port is not sender and ends & {
        (hop["guid"], hop["port"])
        for hop in rows(ibtop("path", *demo, "--format", "csv", sender["guid"], port["guid"]).stdout)})
    plant("path", int(time.time()) - 15, "1:60001", "2:60002",
          *(f"{port['guid']}:{port['lid']}" for port in (sender, receiver)), samples=60)
    found = rows(ibtop(*demo, "--merge", "job", "-b", "--view", "findings", "-n", 8).stdout)
    hang = [row for row in found if row["kind"] == "qp-stalled"][-1]
    assert (hang["peer_guid"], hang["peer_port"]) in ends
    assert "the cause is a link on the path" in hang["why"]


def test_the_screen_moves_in_a_folder(tmp_path):
    plant("stuck", samples=100)
    with Screen() as screen:
        screen.start("--replay", tmp_path / "job")
        screen.wait_for("STATE", "working")
        screen.press("t")
        screen.type("end")
        screen.wait_for("qp-stalled", "n1 rank 2", "95 s ago")
        screen.press(",")
        screen.wait_for("94 s ago")
        screen.press("[")
        screen.wait_for("34 s ago")
        screen.press("[")
        screen.wait_until(lambda text: "qp-stalled" not in text)
        screen.press("F")
        screen.wait_for("qp-stalled", " 4 s ago")


def test_the_demos_hang_is_on_the_first_screen_and_leads_to_the_peer_and_the_path():
    with Screen() as screen:
        screen.start("--demo")
        screen.wait_for("qp-stalled", "rank 2", "congestion-root")
        screen.press("/")
        screen.type("qp-")
        screen.wait_until(lambda _: "qp-stalled" in screen.selected())
        screen.press("Enter")
        screen.wait_for("this rank is idle", "the cause is the program")
        screen.press("O")
        screen.wait_for("gpu-0048 rank 3", "peer gpu-0047 rank 2")
        screen.press("P")
        screen.wait_for("leaf", "out", "back")


def record(*command, rank=0, status=0, **variables):
    launcher = {"SLURM_JOB_ID": "77", "SLURM_PROCID": str(rank), **variables}
    return ibtop("run", "--record", "job/%h-%r.ibtop", "--", *command, status=status,
                 env={**os.environ, **launcher})


def test_run_records_all_that_a_short_program_did():
    os.rmdir("job")
    for rank in range(2):
        assert "rdma_write: 100 messages" in record(*PROGRAM, rank=rank).stderr
    assert sorted(os.listdir("job")) == [f"{HOST}-0.ibtop", f"{HOST}-1.ibtop"]
    found = table("qps")
    for rank in "01":
        own = [row for row in found if (row["host"], row["job"], row["rank"]) == (HOST, "77", rank)]
        assert sum(int(row["tx_bytes"] or 0) for row in own) == sum(
            MIXED[opcode][3] for opcode in ("rdma_write", "send", "atomic"))
    assert [row["state"] for row in last("ranks")] == ["exited"] * 2


def test_a_rank_that_fails_says_so_and_a_second_run_loses_nothing():
    record("false", status=1)
    first = Path(f"job/{HOST}-0.ibtop").read_bytes()
    assert [row["state"] for row in last("ranks")] == ["failed"]
    record("true")
    assert Path(f"job/{HOST}-0.ibtop").read_bytes().startswith(first)


@pytest.mark.parametrize("target", ["/dev/full", "/proc/none/file", "precious"])
def test_a_recording_that_cannot_be_written_never_stops_the_program(target):
    Path("precious").write_text("kept")
    result = ibtop("run", "--record", target, "--", "sh", "-c", "echo done")
    assert (result.stdout, Path("precious").read_text()) == ("done\n", "kept")
    assert result.stderr.count("the program goes on") == 1 and target in result.stderr


def test_a_follower_takes_in_ranks_that_start_later():
    started = [subprocess.Popen([IBTOP, "--replay", "job", "--follow", "-b", "--view", "ranks",
                                 "-o", "rank"], stdout=subprocess.PIPE, text=True)]
    deadline = time.monotonic() + 60
    try:
        for rank in "01":
            started.append(subprocess.Popen(
                [IBTOP, "run", "--record", "job/%r.ibtop", "--", "sleep", "60"],
                env={**os.environ, "PMI_RANK": rank}))
            while started[0].stdout.readline().strip().split(",")[-1] != rank:
                assert time.monotonic() < deadline and started[0].poll() is None
    finally:
        for process in started:
            process.terminate()
            process.wait()


def test_record_puts_the_host_in_its_file_name():
    ibtop("record", "--local", "--demo", "--demo-virtual-clock", "-n", 3, "job/%h.ibtop")
    assert os.listdir("job") == [f"{HOST}.ibtop"]
    assert {row["host"] for row in table("local")} == {"gpu-0001"}


def test_merge_does_not_go_with_a_replay():
    assert "--merge" in replay("ranks", "--merge", "job", status=2).stderr


def test_a_hosts_rotated_files_are_one_recording():
    ibtop("record", "--local", "--demo=healthy", "--demo-virtual-clock", "-n", 30, "--rotate-time", 7,
          "job/host.ibtop")
    assert len(os.listdir("job")) > 3
    alone = rows(ibtop("--replay", "job/host.ibtop", "-b", "--view", "local").stdout)
    assert sum(int(row["tx_bytes"] or 0) for row in table("local")) == sum(
        int(row["tx_bytes"]) for row in alone) > 0
