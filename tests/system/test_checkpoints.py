"""Totals in a checkpoint hold for every build. Its findings hold only for the rules that made them."""
import random
import re
import shutil
import struct
import subprocess

import pytest
from program import ROOT, ibtop, rows, run
from test_pruned_recording import RECORDING, time_of
from test_recording import DEMO, between, every_column, replay, times
from test_playback import playing


def rewrite(source, target, old, new):
    """Copies a file with these bytes replaced in each body: see docs/recording-format.md."""
    def zstd(content, *options):
        return subprocess.run(["zstd", *options], input=content, capture_output=True, check=True).stdout

    rest, frames, found = source.read_bytes(), b"", False
    while rest:
        end = 52 + struct.unpack_from("<I", rest, 16)[0]
        body = zstd(rest[52:end], "-d")
        found |= old in body
        body = zstd(body.replace(old, new), f"--stream-size={len(body)}")
        header, checksum = rest[:16] + struct.pack("<I", len(body)) + rest[20:48], 2166136261
        for byte in header:
            checksum = (checksum ^ byte) * 16777619 % 2**32
        frames, rest = frames + header + struct.pack("<I", checksum) + body, rest[end:]
    assert found
    target.write_bytes(frames)


def test_totals_do_not_depend_on_the_version_that_wrote_them(tmp_path):
    rewrite(RECORDING, tmp_path / "other", b"ibtop 0.1.0", b"ibtop 0.0.9")
    ports = rows(replay(tmp_path / "other", "-o", "node,errors_new", "--from", "end").stdout)
    assert {row["node"]: row["errors_new"] for row in ports}["alpha mlx5_0"] == "1110"


def test_totals_of_a_newer_schema_are_not_dropped_in_silence(tmp_path):
    ibtop("record", tmp_path / "run", *DEMO, "-n", 9, "--rotate-time", 5)
    rewrite(tmp_path / "run", tmp_path / "newer", b"model.schema\0\1\4", b"model.schema\0\1\x7e")
    for options in ([], ["--from", "end"]):
        assert "need a newer ibtop" in replay(tmp_path / "newer", *options).stderr


def test_findings_that_another_build_cached_are_not_trusted():
    """The flaps and the change of rate were before the first sample that is kept."""
    played = replay(RECORDING, *every_column("findings")).stdout
    jumped = rows(replay(RECORDING, *every_column("findings"), "--from", "end").stdout)
    assert jumped == between(played, time_of(38), time_of(38))
    assert min(row["since"] for row in jumped) >= time_of(20)
    assert "bad-cable" in {row["kind"] for row in jumped}


@pytest.mark.parametrize("source", ["src/diagnose/cables.c", "src/model/stats.c",
                                    "include/ibtop/diagnose/rules.h"])
def test_any_change_to_the_detectors_changes_the_key_of_the_cache(tmp_path, source):
    def key():
        run("make", "-s", "-f", "src/diagnose/diagnose.mk", "BUILD=.",
            "generated/diagnosis_source.h", cwd=tmp_path)
        return (tmp_path / "generated/diagnosis_source.h").read_text()

    for folder in ("src", "include"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    before = key()
    assert re.search("0x[0-9a-f]{16}$", before)
    with (tmp_path / source).open("a") as file:
        file.write("\n")
    shutil.rmtree(tmp_path / "generated")
    assert key() != before


def test_node_has_the_totals_and_events_of_a_pruned_start():
    node = ["--node", "alpha", "--from", "end"]
    [port] = rows(replay(RECORDING, *node, "-o", "errors_new").stdout)
    assert port["errors_new"] == "1110"
    with playing("--replay", RECORDING, "--node", "beta") as screen:
        assert screen.show("ports")[0]["errors_new"] == "3"


@pytest.mark.parametrize("other", ["rules", "scope"])
def test_a_jump_on_screen_is_exact_without_the_cache(tmp_path, other):
    path = tmp_path / "run"
    ibtop("record", path, *DEMO, "-n", 200)
    (tmp_path / "limits").write_text("LinkDownedCounter=0\n")
    options = ["--threshold-file", tmp_path / "limits"]
    if other == "scope":
        options = ["--node", rows(replay(path, "--view", "findings").stdout)[-1]["guid"]]
    views = {view: replay(path, *every_column(view), *options).stdout
             for view in ("findings", "ports")}
    stamps = times(path)
    assert between(views["findings"], stamps[-1], stamps[-1])
    with playing("--replay", path, *options) as screen:
        for stamp in [stamps[-1], stamps[-2], *random.Random(1).sample(stamps, 8)]:
            assert screen.move(f"to {stamp}").time == stamp
            for view, text in views.items():
                assert screen.show(view) == between(text, stamp, stamp)


def test_a_view_of_jobs_says_that_none_were_recorded():
    message = replay(RECORDING, "--view", "jobs", status=1).stderr
    assert "the recording holds no jobs" in message and "--jobs" not in message
