"""No script installs a service, and the rig starts OpenSM only on the simulator."""
import os
import shutil
from hashlib import sha256

import pytest

from program import BUILD, ROOT, TOOLS, run
from subnet import SMALL

pytestmark = pytest.mark.uninstrumented


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def install_pictures_packages(folder, file):
    """With the real apt-get on a private repository, in which a dependency holds `file`.

    Gives the result, and what dpkg was asked to do.
    """
    index = ""
    for name in ("tmux", "python3-pil", "fonts-dejavu-core", "helper"):
        control = (f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
                   + "Depends: helper\n" * (name == "tmux"))
        put(folder / name / "DEBIAN/control", control)
        (folder / name / "DEBIAN").chmod(0o755)
        if name == "helper":
            put(folder / name / file, "")
        run("dpkg-deb", "-Znone", "--build", folder / name, folder / f"{name}.deb")
        archive = (folder / f"{name}.deb").read_bytes()
        index += f"{control}Filename: ./{name}.deb\nSize: {len(archive)}\nSHA256: {sha256(archive).hexdigest()}\n\n"
    put(folder / "Packages", index)
    root = folder / "root"
    for name in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/log/apt"):
        (root / name).mkdir(parents=True)
    for name in ("var/lib/apt/lists", "var/cache/apt/archives"):
        (root / name / "partial").mkdir(parents=True)
    put(root / "etc/apt/sources.list", f"deb [trusted=yes] file:{folder} ./\n")
    put(root / "var/lib/dpkg/status", "")
    put(folder / "asked", "")
    put(folder / "bin/private-dpkg", f'#!/bin/sh\necho "$@" >> {folder}/asked\n')
    put(folder / "bin/sudo", '#!/bin/sh\nexec "$@"\n')
    put(folder / "apt.conf", f'Dir "{root}"; Dir::State::status "{root}/var/lib/dpkg/status";\n'
        f'Dir::Bin::dpkg "{folder}/bin/private-dpkg"; APT::Sandbox::User "root";\n')
    result = run(ROOT / "scripts/install-packages", "picture", status=None, env=os.environ | {
        "APT_CONFIG": f"{folder}/apt.conf", "DPKG_ADMINDIR": f"{root}/var/lib/dpkg",
        "PATH": f"{folder}/bin:{os.environ['PATH']}"})
    return result, (folder / "asked").read_text()


@pytest.mark.parametrize("file", [
    "etc/init.d/helper", "lib/systemd/system/helper.service", "usr/lib/systemd/system/helper.timer",
    "etc/cron.d/helper"])
def test_nothing_is_installed_if_a_dependency_holds_a_service(tmp_path, file):
    result, asked = install_pictures_packages(tmp_path, file)
    assert "--unpack" not in asked and result.returncode != 0
    assert f"helper would bring a service: /{file}" in result.stderr


def test_packages_without_a_service_are_installed(tmp_path):
    result, asked = install_pictures_packages(tmp_path, "usr/share/doc/helper/example.service")
    assert "--unpack" in asked and result.returncode == 0, result.stderr


@pytest.mark.parametrize("program", ["prometheus", "promtool", "slurmctld-wlm", "squeue", "systemd-analyze"])
def test_the_tests_use_the_unpacked_programs(program):
    assert shutil.which(program) == f"{TOOLS}/bin/{program}"


@pytest.mark.parametrize("library, starts", [
    (None, True), ("/nonexistent.so", False), (SMALL, False), (BUILD / "tests/preload/failing_close.so", False)],
    ids=["the simulator", "absent", "no library", "another library"])
def test_opensm_starts_only_under_the_simulator(tmp_path, library, starts):
    """A stand-in takes OpenSM's place, so that a failure here harms no subnet."""
    shutil.copytree(ROOT / "tests/rigs", tmp_path / "tests/rigs")
    put(tmp_path / "scripts/unpack-packages", "#!/bin/sh\n")
    put(tmp_path / "build/tools/opensm/usr/sbin/opensm",
        f"#!/bin/sh\n: > {tmp_path}/started\necho SUBNET UP\nexec sleep 600\n")
    result = run(tmp_path / "tests/rigs/ib-fabric", SMALL, "true", status=0 if starts else 1,
                 env=os.environ | {"FABRIC_SIMULATOR": str(library or "")})
    assert (tmp_path / "started").exists() == starts
    assert ("OpenSM is not started" in result.stderr) != starts
