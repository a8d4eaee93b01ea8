"""Commands other than batch, when their output or their messages cannot be written."""
import os
import resource
import subprocess

import pytest

from program import IBTOP

DEMO = ["--demo=bad-cable", "--demo-virtual-clock"]
CHECK, RESET = ["check", *DEMO], ["reset", "--all", "--yes", *DEMO]
TEXTS = [["--list-columns"], ["--help"], ["check", "--help"], ["--version"]]


def run_with(arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([IBTOP, *arguments], text=True, timeout=120, **streams | options)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("arguments", [CHECK, RESET, *TEXTS])
def test_a_reader_that_has_gone_changes_no_status(closed_pipe, arguments):
    whole, cut = run_with(arguments), run_with(arguments, stdout=closed_pipe)
    assert whole.stdout
    assert (cut.returncode, cut.stderr) == (whole.returncode, whole.stderr)


def test_the_server_outlives_the_reader_of_its_messages(closed_pipe):
    serve = ["serve", "--listen", "127.0.0.1:0", "-n", "1", *DEMO]
    assert run_with(serve, stderr=closed_pipe).returncode == 0


@pytest.mark.parametrize("arguments, status", [(CHECK, 3), (RESET, 1),
                                               *((text, 1) for text in TEXTS)])
def test_output_that_does_not_fit_is_a_failure(tmp_path, arguments, status):
    with open("/dev/full", "wb") as full, open(tmp_path / "out", "wb") as limited:
        results = {"No space left on device": run_with(arguments, stdout=full),
                   "File too large": run_with(
                       arguments, stdout=limited,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))}
    for cause, result in results.items():
        assert result.returncode == status
        assert result.stderr.endswith(f"ibtop: cannot write the output: {cause}\n")
