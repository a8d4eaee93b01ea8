"""Hosts and jobs: from a file, from a squeue that misbehaves, and from a real Slurm controller."""
import getpass
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from fixtures import net_for_the_file
from program import TOOLS, ibtop, run
from subnet import LEAF1, adapter, until


def by(name, batch):
    return {row[name]: row for row in batch}


def with_squeue(folder, script):
    """An environment in which `squeue` is this shell script."""
    program = folder / "squeue"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def on(net, env):
    """The rig's own programs must stay on the path."""
    return env | {"PATH": env["PATH"].split(":")[0] + ":" + net.environment["PATH"]}


def test_jobs_sum_their_hosts_and_findings_name_them(net, tmp_path):
    jobs = tmp_path / "jobs"
    jobs.write_bytes(b"\xef\xbb\xbf# now\r\n1 ada node[1-2]\r\n2\tbob  NODE[2-999999999],login1")
    hosts = by("host", net.view("hosts", "--jobs", jobs))
    assert {name: (row["rails"], row["jobs"], row["shared"]) for name, row in hosts.items()} == {
        "node1": ("2", "1", ""), "node2": ("2", "1 2", "shared"), "node3": ("2", "2", ""),
        "node4": ("2", "2", ""), "store1": ("1", "", "")}

    with net.watch("--view", "jobs", "--jobs", jobs) as batches:
        next(batches)
        net.say(f"PerformanceSet {net.place(LEAF1, 2)} PortCounters.SymbolErrorCounter=77",
                f"PerformanceSet {net.place(adapter(4, 0), 1)} PortCounters.PortRcvErrors=5")
        errors = {"1": 0, "2": 0}

        def all_counted(batch):
            for row in batch:
                errors[row["job"]] += int(row["errors"])
            return all(errors.values())

        last = by("job", until(batches, all_counted))
    assert errors == {"1": 77, "2": 5}
    assert [last["2"][name] for name in ("user", "hosts", "hosts_found", "hosts_shared")] == [
        "bob", "999999999", "3", "1"]
    assert {row["port"]: row["jobs"] for row in net.view("findings", "--jobs", jobs)} == {"2": "1", "1": "2"}


def test_a_bad_jobs_file_is_refused_with_its_line(tmp_path):
    jobs = tmp_path / "jobs"
    jobs.write_text("1 ada n1\n2 bob n[3-1]\n")
    result = ibtop("-b", "--demo", "--view", "jobs", "--jobs", jobs, status=1)
    assert f"{jobs}:2: bad host list 'n[3-1]': the range 3-1 runs backwards" in result.stderr


def test_the_jobs_are_followed_as_they_change(net, tmp_path):
    queue = tmp_path / "queue"
    queue.write_text("1 ada node1\n")
    env = on(net, with_squeue(tmp_path, f"cat {queue}"))
    with net.watch("--view", "hosts", "--jobs-period", "1", env=env) as batches:
        until(batches, lambda batch: by("host", batch)["node1"]["jobs"] == "1")
        queue.write_text("2 bob node[3-4]\n")
        hosts = by("host", until(batches, lambda batch: by("host", batch)["node3"]["jobs"] == "2"))
    assert hosts["node1"]["jobs"] == ""


def test_squeue_starts_with_no_signal_blocked(net, tmp_path):
    env = on(net, with_squeue(tmp_path, r"exec sed -n 's/^SigBlk:\s*\(.*\)/1 \1 node1/p' /proc/self/status"))
    with net.watch("--view", "jobs", env=env) as batches:
        assert next(batches)[0]["user"] == "0" * 16


def test_a_hung_squeue_stalls_no_sweep_and_is_ended(net, tmp_path):
    env = on(net, with_squeue(tmp_path, f"echo $$ > {tmp_path}/pid; exec sleep 600"))
    with net.watch("--view", "hosts", "--jobs-timeout", "600", env=env) as batches:
        until(batches, lambda _: (tmp_path / "pid").exists())
        for _ in range(3):
            assert len(next(batches)) == 5
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


@pytest.mark.parametrize("script, options, message", [
    ("exec sleep 600", ["--jobs-timeout", "0.1"], "squeue did not answer within 0.1 s"),
    ("echo 'Unable to contact slurm controller' >&2; exit 1", [], "squeue failed: Unable to contact"),
    ("echo nonsense", [], "squeue's output:1: expected JOB USER HOSTLIST"),
])
def test_a_failing_squeue_is_not_an_empty_queue(net, tmp_path, script, options, message):
    env = on(net, with_squeue(tmp_path, script))
    result = net.ibtop("-b", "--view", "jobs", "-d", "0.3", "-n", "3", *options, env=env, status=1)
    assert message in result.stderr


def test_views_without_jobs_leave_the_scheduler_alone(net, tmp_path):
    env = on(net, with_squeue(tmp_path, f"touch {tmp_path}/asked"))
    net.view("ports", env=env)
    assert not (tmp_path / "asked").exists()


@contextmanager
def loopback_port():
    """Holds a port that nobody listens on."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def slurm(folder):
    """A controller on loopback. Its nodes have no daemons, so it allocates but starts nothing."""
    with loopback_port() as port, loopback_port() as node_port:
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().split(".")[0]}(127.0.0.1)
            SlurmctldPort={port}
            SlurmdPort={node_port}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser={getpass.getuser()}
            PluginDir={next(TOOLS.glob("slurm/usr/lib/*/slurm-wlm"))}
            AuthType=auth/none
            CredType=cred/none
            MailProg=/bin/true
            SlurmdTimeout=0
            StateSaveLocation={folder}
            SlurmctldPidFile={folder}/pid
            SlurmctldLogFile={folder}/log
            NodeName=node[1-4] NodeAddr={",".join(["127.0.0.1"] * 4)} Port={node_port} State=IDLE
            NodeName=gpu-[008-011] NodeAddr={",".join(["127.0.0.1"] * 4)} Port={node_port} State=IDLE
            PartitionName=all Nodes=ALL Default=YES
            """)
        env = {"SLURM_CONF": str(folder / "slurm.conf")}
        options = {"env": os.environ | env}
        with subprocess.Popen(["slurmctld-wlm", "-D", "-c"], stderr=subprocess.DEVNULL,
                              **options) as controller:
            try:
                while "UP" not in run("scontrol", "ping", status=None, **options).stdout:
                    assert controller.poll() is None, (folder / "log").read_text()
                    time.sleep(0.1)
                assert f"127.0.0.1:{port}" in run("ss", "-Hltn", f"sport = {port}").stdout
                yield env
            finally:
                controller.kill()


def test_a_real_squeue(net, tmp_path):
    with slurm(tmp_path) as env:
        options = {"env": os.environ | env, "timeout": 60}
        for nodes in ("node[1-2,4],gpu-[009-010]", "node3"):
            run("salloc", "--no-shell", "-w", nodes, **options)
        run("sbatch", "--hold", "-o", "/dev/null", "--wrap", "true", **options)
        expanded = run("scontrol", "show", "hostnames", "node[1-2,4],gpu-[009-010]", **options)
        with net.watch("--view", "jobs", env=env) as batches:
            jobs = by("job", next(batches))
    assert {job: (row["user"], int(row["hosts"]), row["hosts_found"]) for job, row in jobs.items()} == {
        "1": (getpass.getuser(), len(expanded.stdout.split()), "3"), "2": (getpass.getuser(), 1, "1")}
