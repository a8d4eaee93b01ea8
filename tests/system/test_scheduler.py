"""When Slurm is asked, how, and what follows when it does not answer."""
import os

import pytest

from fixtures import net_for_the_file
from program import ibtop
from test_local_ports import INFINIBAND, Sysfs


def fake_squeue(folder, script, name="squeue"):
    program = folder / name
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("command", [
    ["serve", "--local", "--listen", "127.0.0.1:0"],
    ["record", "--local", "local.ibtop"],
    ["-b", "--view", "local", "--format", "prometheus"]])
def test_a_run_without_a_fabric_leaves_the_scheduler_alone(tmp_path, command):
    sysfs = Sysfs(tmp_path)
    sysfs.put("mlx5_0", INFINIBAND)
    fake_squeue(tmp_path, f"touch {tmp_path}/asked")
    ibtop(*command, "-n", 2, "-d", 0, cwd=tmp_path,
          env=sysfs.environment | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert not (tmp_path / "asked").exists()


def first_on_path(net, folder, **more):
    return {"PATH": f"{folder}:{net.environment['PATH']}", **more}


def metrics(net, folder, *options):
    return net.ibtop("-b", "-d", 0, "--format", "prometheus", *options, env=first_on_path(net, folder)).stdout


def test_the_users_filters_do_not_reach_squeue(net, tmp_path):
    fake_squeue(tmp_path, '[ -n "$SQUEUE_PARTITION$SQUEUE_USERS$SLURM_CLUSTERS" ] || echo 1 $KEPT node1')
    env = first_on_path(net, tmp_path, SQUEUE_PARTITION="debug", SQUEUE_USERS="me", SLURM_CLUSTERS="other", KEPT="ada")
    assert [(row["job"], row["user"]) for row in net.view("jobs", env=env)] == [("1", "ada")]


@pytest.mark.parametrize("view", ["findings", "hosts"])
def test_a_failing_squeue_is_told_of_once(net, tmp_path, view):
    fake_squeue(tmp_path, "echo 'warning: slow' >&2; echo 'Unable to contact slurm controller' >&2; exit 1")
    result = net.ibtop("-b", "-d", 0, "-n", 3, "--view", view, env=first_on_path(net, tmp_path))
    assert result.stderr.count("the jobs are not known: squeue failed: Unable to contact") == 1
    assert "ibtop_scheduler_up 0\n" in metrics(net, tmp_path)


def test_slurms_programs_without_a_cluster_are_no_doubt(net, tmp_path):
    fake_squeue(tmp_path, "echo 'squeue: fatal: Could not establish a configuration source' >&2; exit 1")
    assert "jobs" not in net.ibtop("-b", "-d", 0, "--view", "hosts", env=first_on_path(net, tmp_path)).stderr
    assert "\nibtop_scheduler_up " not in metrics(net, tmp_path)
    (tmp_path / "slurm.conf").write_text("ClusterName=test\n")
    env = first_on_path(net, tmp_path, SLURM_CONF=str(tmp_path / "slurm.conf"))
    assert "the jobs are not known" in net.ibtop("-b", "-d", 0, "--view", "hosts", env=env).stderr


def test_a_squeue_off_the_path_can_be_named(net, tmp_path):
    program = fake_squeue(tmp_path, "echo 7 ada node1")
    assert [row["job"] for row in net.view("jobs", "--squeue", program)] == ["7"]
    assert f"cannot run {tmp_path}/absent" in net.ibtop("-b", "--view", "hosts", "-d", 0, "--squeue", tmp_path / "absent").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_runs_no_squeue_of_another_user(net, tmp_path):
    fake_squeue(tmp_path, f"touch {tmp_path}/ran")
    os.chown(tmp_path / "squeue", 4711, 4711)
    result = net.ibtop("-b", "-d", 0, "--view", "hosts", env=first_on_path(net, tmp_path))
    assert not (tmp_path / "ran").exists() and "the jobs are not known" in result.stderr


def everyone_may_read_new_files(folder):
    (folder / "new").touch()
    return (folder / "new").stat().st_mode & 0o004


@pytest.mark.parametrize("scontrol, published", [
    (r"printf 'Configuration\nPrivateData = none\nX = jobs\n'", True),
    (r"printf 'Configuration\nPrivateData = accounts,jobs\n'", False),
    ("exit 1", False)])
def test_metrics_keep_private_jobs_private(net, tmp_path, scontrol, published):
    fake_squeue(tmp_path, "echo 7 ada node1")
    fake_squeue(tmp_path, scontrol, "scontrol")
    assert ('user="ada"' in metrics(net, tmp_path, "--record", tmp_path / "fabric")) == published
    assert bool((tmp_path / "fabric").stat().st_mode & 0o004) == bool(published and everyone_may_read_new_files(tmp_path))
    replayed = ibtop("-b", "--replay", tmp_path / "fabric", "--format", "prometheus").stdout
    assert ('user="ada"' in replayed) == published
    assert 'user="ada"' in metrics(net, tmp_path, "--publish-jobs")
