"""Which files ibtop obeys, with an /etc of the test's own, and as a root that file modes bind."""
import configparser
import os

import pytest

from fixtures import net_for_the_file
from program import IBTOP, ROOT, rows, run
from test_local_ports import INFINIBAND, Sysfs

SITE = "ibtop/ibtop.ini"
DEMO = ["--demo=quiet", "--demo-adapters", 8]
BATCH = ["-b", *DEMO, "--demo-virtual-clock"]
RESET = ["reset", *DEMO, "--all", "--yes"]


class Host:
    def __init__(self, folder):
        self.etc, self.home = folder / "etc", folder / "home"
        self.etc.mkdir()
        self.user_file = self.home / ".config/ibtop/ibtop.ini"
        self.environment = {"HOME": str(self.home), "XDG_CONFIG_HOME": ""}
        self.enter = ["unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c",
                      'mount --bind "$0" /etc && exec "$@"', self.etc,
                      "setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]

    def write(self, name, text, mode=0o644):
        path = self.etc / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def ibtop(self, *arguments, **options):
        return run(*self.enter, IBTOP, *arguments, env=os.environ | self.environment, **options)

    def on(self, net, *arguments, **options):
        return run(*self.enter, "on-fabric", IBTOP, *arguments, **net.options(self.environment), **options)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def interval(result):
    return round(float(rows(result.stdout)[0]["interval_s"]))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("theirs", ["", ".config", ".config/ibtop/ibtop.ini"])
def test_root_ignores_a_file_that_another_user_can_change(host, theirs):
    host.write(host.user_file, "delay = 7\n")
    assert interval(host.ibtop(*BATCH)) == 7
    os.chown(host.home / theirs, 4711, 4711)
    result = host.ibtop(*BATCH)
    assert interval(result) == 1 and f"root ignores {host.user_file}" in result.stderr
    assert interval(host.ibtop(*BATCH, "--config", host.user_file)) == 7


def test_root_ignores_a_file_that_anyone_can_write(host):
    host.write(host.user_file, "delay = 7\n", 0o666)
    assert interval(host.ibtop(*BATCH)) == 1


def test_nothing_lifts_the_sites_readonly(host):
    host.write(host.user_file, "readonly = no\n")
    assert "cleared" in host.ibtop(*RESET).stdout
    host.write(SITE, "[defaults]\nreadonly = yes\n")
    for options in ([], ["--config", host.user_file], ["--config", "/dev/null"]):
        assert "--readonly forbids" in host.ibtop(*RESET, *options, status=1).stderr
    host.write(SITE, "", 0)
    assert "--readonly forbids" in host.ibtop(*RESET, "--config", "/dev/null", status=1).stderr


@pytest.mark.parametrize("name", [SITE, "infiniband-diags/error_thresholds", "rdma/ib-node-name-map"])
def test_a_sites_file_that_cannot_be_read_is_an_error(host, net, name):
    path = host.write(name, "", 0)
    assert f"/etc/{name}: Permission denied" in host.on(net, "-b", status=1).stderr
    path.unlink()
    path.symlink_to("/unmounted/file")
    assert f"/etc/{name}: No such file" in host.on(net, "-b", status=1).stderr


def test_a_users_file_that_cannot_be_read_is_an_error_and_a_closed_home_is_none(host):
    host.write(host.user_file, "", 0)
    assert f"{host.user_file}: Permission denied" in host.ibtop(*BATCH, status=1).stderr
    host.home.chmod(0)
    assert host.ibtop(*BATCH).stderr == ""
    host.home.chmod(0o700)


def test_a_closed_ibdiag_conf_gets_a_message(host, net):
    host.write("infiniband-diags/ibdiag.conf", "m_key=1\n", 0)
    assert "cannot read /etc/infiniband-diags/ibdiag.conf" in host.on(net, "-b", "-d", 0).stderr


@pytest.mark.parametrize("option", ["--load-cache", "--m_key-file", "--expect", "--jobs", "--diags-config"])
def test_a_named_file_that_cannot_be_read_gives_the_cause(host, net, option):
    path = host.write("closed", "", 0)
    assert f"{path}: Permission denied" in host.on(net, "-b", option, path, status=1).stderr


def test_only_the_group_ibtop_can_replay_the_services_recording():
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(ROOT / "scripts/packaging/systemd/ibtop-record.service")
    service = unit["Service"]
    assert service["Group"] == "ibtop"
    assert int(service["StateDirectoryMode"], 8) == 0o750 and int(service["UMask"], 8) == 0o027
    assert "g ibtop -" in (ROOT / "scripts/packaging/sysusers/ibtop.conf").read_text()


@pytest.mark.parametrize("quote", "\"'")
def test_a_value_may_be_quoted_in_every_section(host, quote):
    path = host.write("mine", "delay = '7'\n[limits]\nconfirm = '2' # soon\n[silence]\nall = '*'\n".replace("'", quote))
    options = ["-b", "--demo=bad-cable", "--demo-adapters", 8, "--demo-virtual-clock", "-n", 5, "--view", "findings"]
    assert rows(host.ibtop(*options).stdout) and not rows(host.ibtop(*options, "--config", path).stdout)


def test_a_run_without_a_fabric_needs_none_of_its_files(host, tmp_path):
    sysfs = Sysfs(tmp_path)
    sysfs.put("mlx5_0", INFINIBAND)
    host.environment["SYSFS_PATH"] = str(tmp_path)
    for name in ("key", "infiniband-diags/ibdiag.conf", "rdma/ib-node-name-map"):
        host.write(name, "", 0)
    host.write(SITE, "m_key-file = /etc/key\nload-cache = /etc/key\n")
    result = host.ibtop("-b", "-d", 0, "--view", "local")
    assert [row["device"] for row in rows(result.stdout)] == ["mlx5_0"] and "/etc" not in result.stderr
