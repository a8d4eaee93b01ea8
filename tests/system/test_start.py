"""The README's first commands. Stand-ins take the place of make's work and of apt-get."""
import os
import shutil

import pytest

from program import BUILD, ROOT, rows, run
from subnet import SMALL, Subnet


@pytest.mark.parametrize("layers, arguments", [
    ([], "--demo --ascii"),
    (["Ethernet"], "--demo --ascii"),
    (["Ethernet", "InfiniBand"], "--ascii"),
])
def test_start_installs_builds_and_opens_what_the_host_has(tmp_path, layers, arguments):
    def put(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)

    put("scripts/start", (ROOT / "scripts/start").read_text())
    put("scripts/install-packages", '#!/bin/sh\necho install "$@"\n')
    put("Makefile", "all:\n\t@echo build\n")
    put("build/ibtop", '#!/bin/sh\necho ibtop "$@"\n')
    for number, layer in enumerate(layers):
        put(f"sys/class/infiniband/mlx5_{number}/ports/1/link_layer", f"{layer}\n")
    result = run(tmp_path / "scripts/start", "--ascii", env={**os.environ, "SYSFS_PATH": f"{tmp_path}/sys"})
    assert result.stdout.splitlines() == ["install build", "build", f"ibtop {arguments}"]
    assert ("no InfiniBand device" in result.stderr) == ("--demo" in arguments)


def test_on_ibsim_shows_its_bad_cable(tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/on-ibsim", tmp_path / "scripts")
    (tmp_path / "scripts/install-packages").symlink_to("/bin/true")
    (tmp_path / "Makefile").write_text("all:\n")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tmp_path / "build").symlink_to(BUILD)
    result = run(tmp_path / "scripts/on-ibsim", "-b", "--view", "errors", "-o", "+label", "-n", 3,
                 env=Subnet(SMALL, os.environ, tmp_path).environment)
    assert {row["label"] for row in rows(result.stdout) if int(row["errors_total"])} == {"leaf1/3"}
