"""`ibtop run` loses no file and no report, and repeats no signal."""
import json
import os
import pty
import select
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from program import BUILD, IBTOP, ROOT, ibtop, rows

MIXED = [str(BUILD / "tests/tap/load"), str(BUILD / "tests/tap/cases.so"), "mixed", "null", "0"]
OPCODES = 5

# Prints each signal's number as it takes it. Real-time signals are queued, so none is merged.
LISTENER = [sys.executable, "-uc", """
import signal
signal.alarm(60)
wanted = {signal.SIGRTMIN, signal.SIGRTMAX, signal.SIGUSR1, signal.SIGINT, signal.SIGIO}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready")
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(int(number))
"""]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IBTOP_TAP_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PMI", "OMPI_", "PBS_", "LSB_")) or name.endswith("RANK"):
            monkeypatch.delenv(name)


def launched(**variables):
    return {"env": {**os.environ, **variables}}


def report(name):
    return rows(Path(name).read_text())


@pytest.mark.parametrize("option", ["--report", "--trace"])
def test_a_program_that_does_not_start_touches_no_file(option):
    Path("old").write_text("kept")
    ibtop("run", option, "old", "--", "./absent", status=127)
    ibtop("run", option, "new", "--", "./absent", status=127)
    assert (os.listdir(), Path("old").read_text()) == (["old"], "kept")


@pytest.mark.parametrize("text, mode", [("exit 0\n", 0o755), ("#!/bin/sh\n", 0o644),
                                        ("\x7fELF", 0o644)])
@pytest.mark.parametrize("option", ["--report", "--trace"])
def test_a_program_is_never_taken_for_an_output(option, text, mode):
    Path("train").write_text(text)
    Path("train").chmod(mode)
    assert "./train is a program" in ibtop("run", option, "./train", "true", status=125).stderr
    assert Path("train").read_text() == text


def test_an_earlier_output_is_replaced_where_every_file_is_executable():
    for words in MIXED, ["true"]:
        ibtop("run", "--report", "r.csv", "--trace", "t.json", *words)
        for name in "r.csv", "t.json":
            os.chmod(name, 0o777)
    assert report("r.csv") == []
    assert json.loads(Path("t.json").read_text())["otherData"]["events"] == 0


def test_outputs_outlive_a_program_that_clears_their_folder():
    os.mkdir("out")
    script = f"until test -s out/t.json; do :; done; {shlex.join(MIXED)}; rm -r out; mkdir out"
    ibtop("run", "--report", "out/r.csv", "--trace", "out/t.json", "sh", "-c", script, timeout=20)
    assert len(report("out/r.csv")) == OPCODES
    assert json.loads(Path("out/t.json").read_text())["otherData"]["events"] > 100


def test_a_report_that_cannot_be_written_goes_to_standard_error():
    result = ibtop("run", "--report", "/dev/full", *MIXED, status=125)
    assert ",rdma_write,100,10,100,100000," in result.stderr


def test_a_report_on_standard_output_follows_the_programs_own():
    with open("log", "w") as log:
        subprocess.run([IBTOP, "run", "--report", "/dev/stdout", "echo", "own"], stdout=log, check=True)
    assert Path("log").read_text().startswith("own\npid,command,")


@pytest.mark.parametrize("ranks", [({}, {}), ({"SLURM_PROCID": "0"}, {"SLURM_PROCID": "1"})])
def test_ranks_that_share_a_file_at_once_lose_nothing(ranks):
    files = ["--report", "r.csv", "--trace", "t.json"]
    script = f"until test -s t.json; do :; done; echo; read line; {shlex.join(MIXED)}"
    with subprocess.Popen([IBTOP, "run", *files, "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, **launched(**ranks[0])) as first:
        assert select.select([first.stdout], [], [], 20)[0] or first.terminate()
        second = ibtop("run", *files, *MIXED, **launched(**ranks[1]))
    reports, traces = sorted(Path().glob("r*.csv")), sorted(Path().glob("t*.json"))
    assert [len(report(path)) for path in reports] == [OPCODES, OPCODES]
    assert len({report(path)[0]["pid"] for path in reports}) == 2
    assert [json.loads(path.read_text())["otherData"]["events"] > 100 for path in traces] == 2 * [True]
    assert all(path.name in second.stderr for path in reports + traces)


def test_a_later_rank_keeps_an_earlier_ones_files_and_a_later_job_does_not():
    def run(job, rank):
        ibtop("run", "--report", "r.csv", "--trace", "t.json", *MIXED,
              **launched(SLURM_JOB_ID=job, SLURM_PROCID=rank))
        return {path.name: report(path)[0].get("rank") for path in Path().glob("*.csv")}

    assert len(run("7", "0")) == 1
    assert run("7", "1") == {"r.csv": "0", "r.rank-1.csv": "1"}
    assert json.loads(Path("t.rank-1.json").read_text())["metadata"]["rank"] == "1"
    assert run("8", "2") == {"r.csv": "2", "r.rank-1.csv": "1"}


@pytest.mark.parametrize("variables, name", [
    ({}, "none-0"),
    ({"SLURM_JOB_ID": "77", "SLURM_PROCID": "3"}, "77-3"),
    ({"SLURM_JOB_ID": "77", "SLURM_PROCID": "3", "RANK": "0"}, "77-3"),
    ({"SLURM_JOB_ID": "77", "SLURM_PROCID": "1", "OMPI_COMM_WORLD_RANK": "9"}, "77-9"),
    ({"SLURM_PROCID": "1", "PMI_RANK": "5"}, "none-5"),
    ({"SLURM_PROCID": "1", "RANK": "12", "LOCAL_RANK": "4", "TORCHELASTIC_RUN_ID": "a/b"}, "a_b-12"),
])
def test_names_with_the_host_job_rank_and_pid(variables, name):
    pid = ibtop("run", "--report", "%j-%r.%h.%p.100%%.%x", "--trace", "%r.json", "sh", "-c",
                "echo $$", **launched(**variables)).stdout.strip()
    host = socket.gethostname().split(".")[0]
    assert set(os.listdir()) == {f"{name}.{host}.{pid}.100%.%x", f"{name.split('-')[1]}.json"}


@contextmanager
def listening(*words):
    with subprocess.Popen([IBTOP, "run", *words], stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        try:
            yield process
        finally:
            process.send_signal(signal.SIGRTMAX)


def rest(process):
    """ibtop passes the lowest number on first, so a repeat would come before this last one."""
    process.send_signal(signal.SIGRTMAX)
    return [int(line) for line in process.stdout]


def test_a_signal_to_the_group_arrives_once_and_one_to_ibtop_too():
    with listening(*LISTENER) as process:
        for send in os.killpg, os.kill, os.killpg, os.killpg, os.kill:
            send(process.pid, signal.SIGRTMIN)
        assert rest(process) == 5 * [signal.SIGRTMIN]


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGINT, signal.SIGIO])
def test_a_standard_signal_to_the_group_arrives_once(number):
    with listening(*LISTENER) as process:
        process.send_signal(signal.SIGSTOP)
        os.killpg(process.pid, number)
        assert int(process.stdout.readline()) == number
        process.send_signal(signal.SIGCONT)
        assert rest(process) == []
    assert process.returncode == 0


def test_a_program_in_a_group_of_its_own_gets_the_groups_signal():
    with listening("setsid", *LISTENER) as process:
        os.killpg(process.pid, signal.SIGRTMIN)
        assert rest(process) == [signal.SIGRTMIN]


def test_only_one_process_bears_ibtops_name():
    with listening(*LISTENER) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert children
        for child in children:
            assert "ibtop" not in Path(f"/proc/{child}/comm").read_text()
            assert "ibtop\0run" not in Path(f"/proc/{child}/cmdline").read_text()


def test_a_terminals_key_arrives_once_and_its_hangup_too():
    outer, inner = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", IBTOP, "run", *LISTENER], stdin=inner,
                          stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(outer, b"\x03")
        assert int(process.stdout.readline()) == signal.SIGINT
        process.send_signal(signal.SIGRTMIN)
        assert int(process.stdout.readline()) == signal.SIGRTMIN
        os.close(outer)
        assert process.wait(60) == -signal.SIGHUP
    os.close(inner)


def test_the_advice_for_ucx_keeps_the_gpus_transports():
    text = (ROOT / "docs/queue-pairs.md").read_text()
    assert "UCX_TLS=rc_verbs,ud_verbs,sm,self,cuda" in text and "rocm" in text
