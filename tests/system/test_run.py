"""`ibtop run` and the tap, on the real libibverbs with the null provider."""
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from program import BUILD, IBTOP, ibtop, rows, run
from tapped import (ALL_FIELDS, DIRECT, EXTENDED, MIXED, MIXED_SHARED, PLAIN, SHARED, SIGNAL_ALL,
                    THREADED, UNORDERED, Trace, by_opcode, check_access_error, counts, counts_by_opcode)

TAP = BUILD / "libibtop-tap.so"
LOAD = BUILD / "tests/tap/load"


@pytest.fixture(autouse=True, name="shared")
def shared_memory(tmp_path, monkeypatch):
    """Each test has its own, and must leave it empty."""
    folder = tmp_path / "shm"
    folder.mkdir()
    monkeypatch.setenv("IBTOP_TAP_DIR", str(folder))
    monkeypatch.chdir(tmp_path)
    yield folder
    assert not list(folder.iterdir())


def case(name, style=0, *more):
    return [str(word) for word in (LOAD, BUILD / "tests/tap/cases.so", name, "null", style, *more)]


def read(name):
    with open(name, encoding="utf-8", newline="") as file:
        return file.read()


def tapped(words, *options, **how):
    """The report's rows, and the result."""
    result = ibtop("run", "--report", "report.csv", *options, "--", *words, **how)
    return rows(read("report.csv")), result


@contextmanager
def holding(*options):
    """Yields ibtop, and the pid of its program, which waits for lines."""
    with subprocess.Popen([IBTOP, "run", *options, *case("hold")], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        yield process, int(process.stdout.readline().split()[0])


def write_a_hundred(process):
    process.stdin.write("\n")
    assert process.stdout.readline() == "written\n"


@pytest.mark.parametrize("style", [0, EXTENDED, DIRECT, DIRECT | EXTENDED | ALL_FIELDS, PLAIN])
def test_every_opcode_is_counted(style):
    report, result = tapped(case("mixed", style))
    assert counts_by_opcode(report) == MIXED
    send = by_opcode(report)["send"]
    assert (send["sizes"], send["depth_max"], send["destroyed"]) == ("64:15 2048:5", "20", "yes")
    assert "rdma_write: 100 messages x 1000 B = 100000 bytes" in result.stderr
    assert "send: 20 messages x 798.0 B on average" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("style", [SHARED, SHARED | EXTENDED])
def test_shared_receive_queue(style):
    report, _ = tapped(case("mixed", style))
    assert counts_by_opcode(report) == MIXED_SHARED
    assert by_opcode(report)["recv"]["srq_requests"] == "22"


@pytest.mark.parametrize("style", [0, EXTENDED, DIRECT])
def test_signalling_all_and_empty_polls(style):
    (row,), _ = tapped(case("signal-all", SIGNAL_ALL | style))
    assert counts(row) == (3, 3, 3, 30)
    assert (row["polls"], row["empty_polls"]) == ("8", "5")


@pytest.mark.parametrize("style", [0, EXTENDED])
def test_a_failure_and_its_flushes(style):
    report, result = tapped(case("access-error", style))
    check_access_error(report, result.stderr)


@pytest.mark.parametrize("words, expected", [
    (case("refused"), (3, 1, 3, 200 + 200 + 1)),
    (case("refused-alone"), (33, 3, 33, 33000)),
    (case("refused-alone", EXTENDED), (33, 3, 33, 33000)),
    (case("batches", EXTENDED), (4, 3, 3, 3 * 50)),
    (case("long-transfer"), (1000, 1, 1000, 10000)),
    (case("long-transfer", EXTENDED), (1000, 1, 1000, 10000)),
    (case("errno"), (10, 1, 10, 10000)),
    (case("no-system-calls"), (10000, 1000, 10000, 10**7)),
    (case("no-system-calls", EXTENDED), (10000, 1000, 10000, 10**7)),
    (case("contended", EXTENDED), (11, 1, 11, 11000)),
    (case("growing"), (1000, 40, 1000, sum(n // 7 for n in range(1001)))),
    (case("growing", EXTENDED), (1000, 40, 1000, sum(n // 7 for n in range(1001)))),
    (case("migrating", EXTENDED), (110, 10, 110, 110000)),
    (case("threads", THREADED, 50000), (400000, 200000, 400000, 10**8)),
    (case("threads", THREADED | EXTENDED, 50000), (400000, 200000, 400000, 10**8)),
], ids=lambda value: "-".join(value[2:5:2]) if isinstance(value, list) else "")
def test_writes(words, expected):
    (row,), _ = tapped(words)
    assert counts(row) == expected
    assert (row["transfer_count"], row["outstanding"]) == (str(expected[1]), "0")


def test_odd_batches_amid_steady_traffic():
    report, _ = tapped(case("odd-batches", EXTENDED))
    assert counts_by_opcode(report) == {"rdma_write": (35, 3, 35, 33000 + 20 + 3),
                                        "rdma_read": (1, 0, 1, 512)}


def test_interleaved_batches_on_queue_pairs_that_come_and_go():
    report, _ = tapped(case("interleaved", EXTENDED))
    assert [counts(row) for row in report] == 20 * [(2, 1, 2, 20), (2, 1, 2, 1400), (10, 1, 10, 10000)]


@pytest.mark.parametrize("style", [EXTENDED, DIRECT | EXTENDED | ALL_FIELDS])
def test_an_atomic_write_is_counted(style):
    report, _ = tapped(case("atomic-write", style))
    assert counts_by_opcode(report) == {"rdma_write": (1, 0, 1, 300), "atomic": (1, 1, 1, 8)}


def test_an_unseen_post_is_not_taken_for_another_kind_with_its_id():
    (row,), _ = tapped(case("bypassed-twin"))
    assert (counts(row), row["unmatched"]) == ((1, 1, 0, 0), "1")


def test_the_failure_of_an_unseen_post_is_unmatched():
    report, _ = tapped(case("bypassed-failure"))
    write, other = (by_opcode(report)[opcode] for opcode in ("rdma_write", "other"))
    assert (counts(write), write["failed"], write["flushed"]) == ((2, 1, 1, 10), "0", "1")
    assert (other["failures"], other["unmatched"]) == ("10:1", "1")


def test_a_completion_of_an_unseen_post_finishes_nothing():
    (row,), result = tapped(case("bypassed", EXTENDED))
    assert (counts(row), row["unmatched"]) == ((11, 2, 10, 10000), "1")
    assert "not counted: 1 completion whose post" in result.stderr


def test_timings_agree_with_the_programs_own_clock():
    (row,), result = tapped(case("timed"))
    bounds = list(zip(*(map(float, line.split()) for line in result.stdout.splitlines())))
    for name, least, most in (("request", *bounds[:2]), ("transfer", *bounds[2:])):
        assert row[f"{name}_count"] == "21"
        for column, of, slack in (("min", min, 0.002), ("max", max, 0.002), ("total", sum, 0.002),
                                  ("avg", lambda times: sum(times) / 21, 0.002),
                                  ("p50", lambda times: sorted(times)[10], 0.065),
                                  ("p99", max, 0.065)):
            assert of(least) * (1 - slack) <= float(row[f"{name}_{column}_us"]) <= of(most) * (1 + slack)
        assert float(row[f"{name}_elapsed_us"]) >= float(row[f"{name}_total_us"])
    total = float(row["total_us"])
    assert total == float(row["transfer_elapsed_us"])
    assert float(row["mb_per_s"]) == pytest.approx(420 / total, rel=1e-4)
    assert float(row["us_per_request"]) == pytest.approx(total / 42)


def test_a_forked_child_has_its_own_figures():
    report, _ = tapped(case("fork"))
    assert sorted(counts(row) for row in report) == [(30, 3, 30, 30000), (50, 5, 50, 50000)]
    assert len({row["pid"] for row in report}) == 2


def test_figures_from_before_an_exec_are_kept():
    report, _ = tapped(case("exec"))
    assert sorted(map(counts, report)) == sorted([(30, 3, 30, 30000), *MIXED.values()])
    assert len({row["pid"] for row in report}) == 1


def test_children_of_a_script():
    mixed = " ".join(case("mixed"))
    report, _ = tapped(["sh", "-c", f"cd /; {mixed} & {mixed}; wait"])
    assert sorted(map(counts, report)) == sorted(2 * [*MIXED.values()])


def test_destroyed_queue_pairs_are_reported():
    report, result = tapped(case("crowd", 0, 300))
    assert [counts(row) for row in report] == 300 * [(10, 1, 10, 10000)]
    assert len({row["qpn"] for row in report}) == 300
    assert "236 more are not shown" in result.stderr


def limit_files(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_out_of_room_it_steps_aside():
    report, result = tapped(case("crowd", EXTENDED, 300), **limit_files(6 << 20))
    assert 0 < len(report) < 300
    assert {counts(row) for row in report} == {(10, 1, 10, 10000)}
    assert "stepped aside from queue pairs of load" in result.stderr
    assert "ran out of room" in result.stderr


def test_without_any_room_it_steps_aside():
    report, result = tapped(case("mixed", EXTENDED), **limit_files(1 << 16))
    assert not report
    assert result.stderr.count("the tap steps aside") == 1
    assert "File too large" in result.stderr


def test_an_unknown_libibverbs_is_left_alone():
    _, result = tapped([LOAD, BUILD / "tests/tap/strange_verbs.so"])
    assert result.stdout == "42\n"
    assert "unknown libibverbs" in result.stderr


@pytest.mark.parametrize("words", [case("polled-unseen"), case("mixed", DIRECT | EXTENDED)])
def test_hidden_completions_give_no_figures(words):
    report, result = tapped(words)
    assert report
    for row in report:
        assert (row["requests"], row["bytes"]) == ("", "")
        assert "cannot follow" in row["stepped_aside"]
    assert "the tap stepped aside: completions" in result.stderr


@pytest.mark.parametrize("status", [0, 10])
def test_requests_that_overtake_each_other_give_no_figures(status):
    (row,), _ = tapped(case("overtaken", UNORDERED, status))
    assert (row["bytes"], row["stepped_aside"]) == ("", "requests complete out of order")


def test_a_drivers_own_type_is_counted_while_it_keeps_order():
    assert counts_by_opcode(tapped(case("mixed", UNORDERED))[0]) == MIXED


@pytest.mark.parametrize("name, style, failed", [
    ("access-error", 0, True), ("reconnected", 0, False), ("access-error", UNORDERED, False)])
def test_a_failure_is_not_held_against_a_queue_pair_that_goes_on(name, style, failed):
    ibtop("run", "--record", "run.ibtop", "--", *case(name, style))
    pairs = rows(ibtop("-b", "--replay", "run.ibtop", "--view", "qps", "-o", "condition,failures").stdout)
    assert sum(int(pair["failures"] or 0) for pair in pairs) == 1
    assert any("failed" in pair["condition"] for pair in pairs) == failed


def test_a_batch_that_ends_unseen_gives_no_figures():
    (row,), _ = tapped(case("ended-unseen", EXTENDED))
    assert (row["requests"], row["bytes"]) == ("", "")
    assert "requests are posted in a way" in row["stepped_aside"]


def test_a_killed_program_is_reported():
    with holding("--report", "report.csv") as (process, pid):
        write_a_hundred(process)
        os.kill(pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert counts_by_opcode(rows(read("report.csv"))) == {"rdma_write": (100, 10, 100, 100000)}


def test_segments_are_private_and_go_after_a_crash(shared):
    with holding() as (process, pid):
        assert [path.stat().st_mode & 0o777 for path in shared.iterdir()] == [0o600, 0o600]
        process.kill()
        process.wait()
        ibtop("run", "true")
        assert [path.name.split(".")[2] for path in shared.iterdir()] == [str(pid)]
        write_a_hundred(process)
        os.kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while list(shared.iterdir()) and time.monotonic() < deadline:
        ibtop("run", "true")


def test_the_tap_alone_cleans_up_after_itself():
    assert run(*case("mixed"), env={**os.environ, "LD_PRELOAD": str(TAP)}).stderr == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP])
def test_signals_are_passed_on(number):
    script = f"trap 'exit 7' {int(number)}; echo; while :; do sleep 0.05; done"
    with subprocess.Popen(["env", "--default-signal", IBTOP, "run", "sh", "-c", script],
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 7


def test_the_program_inherits_what_ibtop_did():
    def unusual():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    for words in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        _, result = tapped(words, "--trace", "trace.json", preexec_fn=unusual)
        assert result.stdout == run(*words, preexec_fn=unusual).stdout
    assert ibtop("run", "cat", input="text").stdout == "text"


def test_other_preloads_are_kept():
    env = {**os.environ, "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert ibtop("run", "printenv", "LD_PRELOAD", env=env).stdout == f"libm.so.6:{TAP.resolve()}\n"


@pytest.mark.parametrize("words, status, message", [
    (["sh", "-c", "exit 42"], 42, "saw no queue pair"),
    ([IBTOP, "--version"], 0, "saw no queue pair"),
    (["./absent"], 127, "cannot run './absent': No such file"),
    (["/etc/passwd"], 126, "Permission denied"),
    ([], 125, "name the program"),
    (["--bogus", "true"], 125, "unknown option"),
    (["--report", "/dev/full", "true"], 125, "cannot write /dev/full: No space"),
    (["--trace", "/dev/full", "sh", "-c", "exit 3"], 3, "cannot write /dev/full"),
    (["--report", "absent/file", "touch", "ran"], 125, "cannot write absent/file"),
    (["--trace", "absent/file", "touch", "ran"], 125, "cannot write absent/file"),
    (["--report", "same", "--trace", "./same", "touch", "ran"], 125, "the same file"),
])
def test_exit_status(words, status, message):
    assert message in ibtop("run", *words, status=status).stderr
    assert not os.path.exists("ran")


def test_an_installed_program_finds_its_tap(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib/ibtop").mkdir(parents=True)
    program = shutil.copy(IBTOP, tmp_path / "bin")
    assert "cannot find libibtop-tap.so" in run(program, "run", "true", status=125).stderr
    tap = shutil.copy(TAP, tmp_path / "lib/ibtop")
    assert run(program, "run", "printenv", "LD_PRELOAD").stdout == f"{tap}\n"


def test_the_tap_needs_only_libc_and_exports_one_name():
    needed = [line.split()[1] for line in run("objdump", "-p", TAP).stdout.splitlines()
              if "NEEDED" in line]
    assert [name for name in needed if not name.startswith("ld-")] == ["libdl.so.2", "libc.so.6"]
    assert run("nm", "-D", "--defined-only", TAP).stdout.split()[2::3] == ["verbs_set_ops"]


def test_a_commands_name_stays_text():
    os.symlink(LOAD, '=a,"b\x1b\\')
    report, result = tapped(['./=a,"b\x1b\\', *case("mixed")[1:]], "--trace", "trace.json")
    assert report[0]["command"] == "'=a,\"b?\\"
    assert Trace(read("trace.json")).named("process_name")[0]["args"]["name"] == '=a,"b?\\'
    assert "\x1b" not in result.stderr


@pytest.mark.parametrize("style", [0, EXTENDED | SHARED])
def test_trace(style):
    _, result = tapped(case("mixed", style), "--trace", "trace.json")
    trace = Trace(read("trace.json"))
    expected = {"posted": 130 + 22, "completed": 21 + 20, "created": 2, "state": 6, "destroyed": 2,
                "registered": 1, "released": 1}
    assert {name: len(trace.named(name)) for name in expected} == expected
    assert {"null0 QP 1", "null0 QP 2"} < {e["args"]["name"] for e in trace.named("thread_name")}
    assert [(each["args"]["requests"], each["args"]["bytes"]) for each in trace.transfers()] == (
        10 * [(10, 10000)] + 7 * [(1, 512)] + [(20, 15960)] + 3 * [(1, 8)])
    assert trace.named("registered")[0]["args"]["length"] == 65536
    assert trace.lost == 0
    assert f"traced {sum(expected.values()) + 21} events and lost 0" in result.stderr


def test_a_full_ring_loses_events_and_never_blocks():
    with holding("--trace", "trace.json", "--trace-events", "4096") as (process, _):
        process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(100):
                write_a_hundred(process)
        finally:
            process.send_signal(signal.SIGCONT)
    trace = Trace(read("trace.json"))
    kept = len(trace.named("posted") + trace.named("completed") + trace.transfers() +
               trace.named("registered") + trace.named("released"))
    assert trace.lost > 0
    assert kept + trace.lost == 10000 + 1000 + 1000 + 2
    assert sum(event["args"]["events"] for event in trace.named("lost")) == trace.lost
