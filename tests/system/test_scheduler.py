"""When Slurm is asked, how, and what follows when it does not answer."""
import os

import pytest

from program import ibtop
from test_local_ports import INFINIBAND, Sysfs


def fake_squeue(folder, script):
    program = folder / "squeue"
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
