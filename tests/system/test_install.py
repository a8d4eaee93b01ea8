"""The tarball builds and installs, and what it installs works with the source gone."""
import os
import shutil

import pytest

from program import ROOT, ibtop, run

pytestmark = pytest.mark.uninstrumented

# Not the flags of the make that runs the tests.
PLAIN = {name: value for name, value in os.environ.items()
         if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD", "CFLAGS")}
LEAN = ["TRACEFS=no", "MICROHTTPD=no", "CFLAGS=-O0", "LDFLAGS=-Wl,-rpath,/marked"]


def make(folder, *arguments, **options):
    return run("make", "-s", f"-j{os.cpu_count()}", "-C", folder, *arguments,
               **{"env": PLAIN, "timeout": 1800, **options})


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def hiding(folder, *libraries):
    """An environment in which pkg-config knows every library but these."""
    folder.mkdir()
    for place in run("pkg-config", "--variable", "pc_path", "pkg-config").stdout.split(":"):
        if os.path.isdir(place.strip()):
            shutil.copytree(place.strip(), folder, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    for library in libraries:
        (folder / f"{library}.pc").unlink()
    return {**PLAIN, "PKG_CONFIG_LIBDIR": str(folder)}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Holds `prefix` and `stage`, installed without the optional libraries."""
    work = tmp_path_factory.mktemp("install")
    make(ROOT, "dist", f"BUILD={work}")
    run("tar", "-C", work, "-xf", *work.glob("*.tar.gz"))
    source = work / ibtop("--version").stdout.strip().replace(" ", "-")
    lacking = hiding(work / "pc", "libtracefs", "libtraceevent", "libmicrohttpd")
    # A site's overrides of a unit must not stop the installation.
    (work / "prefix/lib/systemd/system/ibtop-serve.service.d").mkdir(parents=True)
    make(source, "install", *LEAN, f"PREFIX={work}/prefix", env=lacking)
    make(source, "install", *LEAN, "PREFIX=/opt/site", f"DESTDIR={work}/stage", env=lacking)
    shutil.rmtree(source)
    return work


def test_everything_is_installed_under_destdir_and_prefix(work):
    installed = files_under(work / "stage/opt/site")
    assert len(installed) == len(files_under(work / "stage"))
    assert installed >= {
        "bin/ibtop", "share/man/man8/ibtop.8", "share/bash-completion/completions/ibtop",
        "share/doc/ibtop/examples/90-ibtop-umad.rules",
        *(f"share/ibtop/themes/{path.name}" for path in ROOT.glob("themes/*"))}


def test_the_units_start_the_installed_program(work):
    units = list(work.glob("stage/opt/site/lib/systemd/system/*.service"))
    assert units
    for unit in units:
        assert "ExecStart=/opt/site/bin/ibtop " in unit.read_text()


def test_the_linker_flags_reach_the_program_and_the_tap(work):
    for path in work / "prefix/bin/ibtop", *work.glob("prefix/lib/ibtop/*"):
        assert "[/marked]" in run("readelf", "--dynamic", path).stdout


def test_it_finds_its_tap_even_through_a_link(work):
    (work / "link").symlink_to(work / "prefix/bin/ibtop")
    maps = run(work / "link", "run", "--", "cat", "/proc/self/maps").stdout
    assert f"{work}/prefix/lib/ibtop/" in maps


def test_it_runs_the_demo_the_tap_and_its_commands(work):
    run(ROOT / "scripts/try-installed", work / "prefix")


def test_it_finds_its_themes(work):
    (work / "prefix/share/ibtop/themes/site.ini").write_text("this is no theme\n")
    message = run(work / "prefix/bin/ibtop", "--demo", "--theme", "site", status=None).stderr
    assert "share/ibtop/themes/site.ini:1" in message


def test_a_feature_that_was_left_out_says_so(work):
    program = work / "prefix/bin/ibtop"
    needed = run("readelf", "--dynamic", program).stdout
    assert "libibverbs" in needed and "microhttpd" not in needed and "libtrace" not in needed
    [line] = run(program, "serve", "--demo", "--listen", "127.0.0.1:0", status=1).stderr.splitlines()
    assert "built without libmicrohttpd" in line
    [line] = run(program, "-b", "--view", "qps", "--kernel-trace", status=1).stderr.splitlines()
    assert "built without libtracefs" in line
    assert "ibtop_" in run(program, "--demo", "-b", "-d", 0, "--format", "prometheus").stdout


def test_uninstall_removes_all_but_the_sites_own_files(work, tmp_path):
    shutil.copytree(work / "stage", tmp_path / "stage")
    (tmp_path / "stage/opt/site/share/ibtop/themes/ours.ini").touch()
    make(ROOT, "uninstall", "PREFIX=/opt/site", f"DESTDIR={tmp_path}/stage")
    assert files_under(tmp_path / "stage") == {"opt/site/share/ibtop/themes/ours.ini"}
    assert not (tmp_path / "stage/opt/site/lib/ibtop").exists()


@pytest.mark.parametrize("library, remedy", [
    ("libibnetdisc", "docs/installing.md"),
    ("libtracefs", "TRACEFS=no"),
    ("libmicrohttpd", "MICROHTTPD=no"),
])
def test_make_names_a_missing_library(tmp_path, library, remedy):
    lacking = hiding(tmp_path / "pc", library)
    [line] = make(ROOT, f"BUILD={tmp_path}/build", env=lacking, status=2).stderr.splitlines()
    assert f"cannot find {library}." in line and remedy in line
    make(ROOT, "clean", f"BUILD={tmp_path}/build", env=lacking)
