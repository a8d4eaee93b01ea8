"""What recording does to the files around it: copies, links, modes, removal and a full disk."""
import os
import resource
import shutil
import signal
import stat
import subprocess

import pytest
from program import BUILD, IBTOP, ROOT, ibtop, rows, run
from test_recording import await_that, replay, started, times

DEMO = ["--demo=healthy", "--demo-adapters", 8, "--demo-virtual-clock"]
LIVE = ["--demo=healthy", "--demo-adapters", 8, "-d", 0.02]
ROTATE = ["--rotate-time", 4.5]  # five intervals in each file


def names(folder):
    return sorted(os.listdir(folder))


def rotated(*numbers):
    return [f"fab.{number:06}" for number in numbers]


@pytest.mark.parametrize("name", ["fab.20261228", "fab.261228", "fab.000004", "fab.0000001"])
@pytest.mark.parametrize("original", ["fab", "fab.000002"])
def test_a_copy_is_neither_deleted_nor_replayed(tmp_path, name, original):
    fab, copy = tmp_path / "fab", tmp_path / name
    ibtop("record", fab, *DEMO, *ROTATE, "-n", 12)
    before = replay(fab).stdout
    shutil.copy(tmp_path / original, copy)
    content = copy.read_bytes()
    assert replay(fab).stdout == before
    for how in ("--append", "--append", "--overwrite"):
        ibtop("record", fab, *DEMO, *ROTATE, "-n", 22, "--keep", 2, how)
        assert copy.read_bytes() == content
        assert len(names(tmp_path)) == 4
    assert len(times(fab)) == 12


@pytest.mark.parametrize("how", [[], ["--overwrite"], ["--append"]])
def test_a_recording_that_was_moved_aside_stays(tmp_path, how):
    fab = tmp_path / "fab"
    ibtop("record", fab, *DEMO, "-n", 3)
    fab.rename(tmp_path / "fab.20261228")
    ibtop("record", fab, *DEMO, *ROTATE, "-n", 17, "--keep", 1, *how)
    assert names(tmp_path) == ["fab", *rotated(3), "fab.20261228"]


def test_overwrite_spares_a_hard_link(tmp_path):
    ibtop("record", tmp_path / "fab", *DEMO, "-n", 3)
    os.link(tmp_path / "fab", tmp_path / "backup")
    ibtop("record", tmp_path / "fab", *DEMO, "-n", 5, "--overwrite")
    assert (len(times(tmp_path / "backup")), len(times(tmp_path / "fab"))) == (3, 5)


def test_a_recording_can_be_renamed_with_its_rotated_files(tmp_path):
    ibtop("record", tmp_path / "fab", *DEMO, *ROTATE, "-n", 12)
    for name in names(tmp_path):
        (tmp_path / name).rename(tmp_path / name.replace("fab", "old"))
    assert len(times(tmp_path / "old")) == 12


def test_the_rotated_files_of_0_1_0_are_pruned_but_not_their_copies(tmp_path):
    for suffix, name in [("", "fab"), (".000003", "fab.000003"), (".000003", "fab.20261228")]:
        shutil.copy(ROOT / f"tests/recordings/pruned-0.1.0.ibtop{suffix}", tmp_path / name)
    ibtop("record", tmp_path / "fab", *DEMO, *ROTATE, "-n", 17, "--keep", 1, "--append")
    assert names(tmp_path) == ["fab", *rotated(6), "fab.20261228"]


@pytest.mark.parametrize("harm", ["removed", "emptied", "moved and made anew"])
def test_a_recording_goes_on_when_its_file_is_taken_away(tmp_path, harm):
    fab = tmp_path / "fab"
    with started("record", fab, *LIVE, stderr=subprocess.PIPE) as recorder:
        await_that(lambda: fab.exists() and fab.stat().st_size)
        fab.chmod(0o640)
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        if harm == "emptied":
            os.truncate(fab, 0)
        else:
            fab.rename(tmp_path / "moved") if harm != "removed" else fab.unlink()
        if harm == "moved and made anew":
            fab.touch(0o640)
        recorder.send_signal(signal.SIGCONT)
        await_that(lambda: len(rows(replay(fab, "--view", "summary", status=None).stdout)) > 2)
        recorder.terminate()
        assert recorder.wait() == 0
        assert "the recording goes on" in recorder.stderr.read()
    assert stat.S_IMODE(fab.stat().st_mode) == 0o640


def test_a_file_that_is_removed_after_the_last_sample_is_an_error(tmp_path):
    fab = tmp_path / "fab"
    with started("record", fab, *LIVE[:-1], 600, stderr=subprocess.PIPE) as recorder:
        await_that(lambda: fab.exists() and fab.stat().st_size)
        fab.unlink()
        recorder.terminate()
        assert recorder.wait() == 1
        assert "was removed" in recorder.stderr.read()


def test_a_file_that_takes_the_recordings_place_is_not_touched(tmp_path):
    fab = tmp_path / "fab"
    (tmp_path / "notes").write_text("precious")
    with started("record", fab, *LIVE, stderr=subprocess.PIPE) as recorder:
        await_that(lambda: fab.exists() and fab.stat().st_size)
        (tmp_path / "notes").rename(fab)
        assert recorder.wait(30) == 1
    assert fab.read_text() == "precious"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_rotation_keeps_the_mode_and_the_group(tmp_path, mode):
    fab = tmp_path / "fab"
    group = 12345 if os.geteuid() == 0 else os.getgroups()[-1]
    fab.touch()
    fab.chmod(mode)
    os.chown(fab, -1, group)
    ibtop("record", fab, *DEMO, *ROTATE, "-n", 12, "--append", umask=0o022)
    fab.unlink()
    ibtop("record", fab, *DEMO, *ROTATE, "-n", 7, "--append", umask=0o022)
    assert names(tmp_path) == ["fab", *rotated(1, 2, 3)]
    assert {(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid)
            for path in tmp_path.iterdir()} == {(mode, group)}


@pytest.mark.parametrize("exists", [True, False])
def test_rotation_follows_a_symbolic_link(tmp_path, exists):
    link, disk = tmp_path / "link", tmp_path / "disk"
    disk.mkdir()
    link.symlink_to("disk/fab")
    if exists:
        (disk / "fab").touch()
    ibtop("record", link, *DEMO, *ROTATE, "-n", 17, "--keep", 2, "--append")
    assert (names(tmp_path), os.readlink(link)) == (["disk", "link"], "disk/fab")
    assert names(disk) == ["fab", *rotated(2, 3)]
    assert len(times(link)) == 12


def with_room(folder, size):
    """The words before a command for which the folder is a disk of this size."""
    return ["env", f"LD_PRELOAD={BUILD}/tests/preload/small_disk.so", f"DISK_FOLDER={folder}",
            f"DISK_BYTES={size}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]


def test_keep_frees_a_disk_that_the_recording_has_filled(tmp_path):
    fab = tmp_path / "fab"
    record = [*with_room(tmp_path, 100_000), IBTOP, "record", fab, *DEMO, *ROTATE]
    assert "No space left" in run(*record, status=1).stderr
    assert len(names(tmp_path)) > 5
    run(*record, "--append", "--keep", 2, "-n", 7)
    assert len(names(tmp_path)) == 3
    assert not replay(fab).stderr


def test_append_rotates_a_file_that_is_already_too_large(tmp_path):
    fab = tmp_path / "fab"
    ibtop("record", fab, *DEMO, "-n", 40)
    limit = fab.stat().st_size
    ibtop("record", fab, *DEMO, "-n", 2, "--append", "--rotate-size", limit,
          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert len(times(fab)) == 42


def test_a_file_keeps_its_age_when_the_recorder_restarts(tmp_path):
    record = ["record", tmp_path / "fab", *LIVE, "-n", 3, "--append", "--rotate-time", 0.3]
    for _ in range(8):  # each lasts at least 0.06 s
        ibtop(*record)
    assert "fab.000001" in names(tmp_path)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_recording_is_not_mixed_with_what_is_printed(tmp_path, stream):
    fab = tmp_path / "fab"
    with fab.open("w") as file:
        command = [str(word) for word in (IBTOP, "-b", *DEMO, "--record", fab, "--overwrite")]
        assert subprocess.run(command, **{stream: file}, check=False).returncode == 2
    assert b"IBTR" not in fab.read_bytes()


@pytest.mark.parametrize("log", ["fab", "./fab", "symbolic", "hard", "fab.000001"])
def test_the_event_log_is_never_a_recording(tmp_path, log):
    ibtop("record", tmp_path / "fab", *DEMO, *ROTATE, "-n", 7)
    (tmp_path / "symbolic").symlink_to("fab")
    os.link(tmp_path / "fab", tmp_path / "hard")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in (["record", "fab", "--append"], ["record", "fab", "--overwrite"], ["-b"]):
        result = ibtop(*command, *DEMO, "-n", 1, "--event-log", log, cwd=tmp_path, status=2)
        assert "a file of its own" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("log", ["fab", "symbolic"])
def test_a_new_file_is_not_shared_with_the_event_log(tmp_path, log):
    (tmp_path / "symbolic").symlink_to("fab")
    result = ibtop("record", "fab", *DEMO, "-n", 1, "--event-log", log, cwd=tmp_path, status=2)
    assert "both the recording and the event log" in result.stderr
    assert names(tmp_path) == ["symbolic"]


@pytest.mark.parametrize("mode, status", [("w", 2), ("a", 0)])
def test_rows_are_not_printed_over_the_event_log(tmp_path, mode, status):
    with (tmp_path / "out").open(mode) as out:
        command = [str(word) for word in (IBTOP, "-b", *DEMO, "--event-log", tmp_path / "out")]
        assert subprocess.run(command, stdout=out, check=False).returncode == status


def test_a_recording_can_go_down_a_pipe(tmp_path):
    command = [str(word) for word in (IBTOP, "record", "/dev/stdout", *DEMO, "-n", 3)]
    (tmp_path / "fab").write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert len(times(tmp_path / "fab")) == 3
