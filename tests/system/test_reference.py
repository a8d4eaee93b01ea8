"""The manual and the bash completion say what the program's tables say."""
import re

import pytest

from program import BUILD, IBTOP, ROOT, ibtop, run

MANUAL = ROOT / "man/ibtop.8"
COMPLETION = ROOT / "scripts/packaging/completion/ibtop"


def commands():
    return ["", *re.findall(r"^  ibtop (\w+)", ibtop("--help").stdout, re.M)]


def options_in_help(command):
    return set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", ibtop(*command.split(), "--help").stdout,
                          re.M))


def complete(line, program=IBTOP):
    """What Tab offers at the end of the line. Bash makes a word of each "="."""
    words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ibtop; '
              'echo "${COMPREPLY[*]}"')
    result = run("bash", "-c", script, COMPLETION, program, *words)
    assert result.stderr == ""
    return sorted(result.stdout.split())


@pytest.mark.parametrize("path", [MANUAL, COMPLETION], ids=lambda path: path.name)
def test_the_generated_parts_are_up_to_date(path):
    text = path.read_text()
    emptied = re.sub(r"(BEGIN GENERATED \w+\n).*?^(?=[^\n]*END GENERATED)", r"\1", text,
                     flags=re.S | re.M)
    assert len(emptied) < len(text)
    refreshed = run(BUILD / "scripts/reference/reference", input=emptied).stdout
    assert refreshed == text, "run 'make reference'"


def test_mandoc_has_no_remark():
    result = run("mandoc", "-T", "lint", *ROOT.glob("man/*.8"))
    assert result.stdout + result.stderr == ""


def test_the_manual_has_every_option_and_explains_every_command():
    text = re.sub(r".\x08", "", run("mandoc", "-T", "ascii", "-O", "width=1000", MANUAL).stdout)
    prose = text[text.index("\nDESCRIPTION"):text.index("\nOPTIONS")]
    options = set(re.findall(r"--[\w-]+", text[text.index("\nOPTIONS"):]))
    for command in commands():
        assert f"ibtop {command}" in prose
        assert options_in_help(command) <= options


def test_completion_offers_every_command_and_option():
    assert complete(" ") == sorted(commands()[1:])
    for command in commands():
        extra = {"--help"} if command else {"--help", "--version"}
        assert set(complete(f"{command} --")) == options_in_help(command) | extra


@pytest.mark.parametrize("line, offered", [
    ("-b --view por", ["ports"]),
    ("--view=fi", ["findings"]),
    ("--view vl -s wai", ["wait"]),
    ("--view=events -o +node,ki", ["+node,kind"]),
    ("-o peer_g", ["peer_guid"]),
    ("--demo=mix", ["mixed"]),
    ("--demo --bat", ["--batch"]),
    ("--delay ", []),
    ("bw --format=", ["csv", "json", "text"]),
    ("reset --counters t", ["traffic"]),
    ("run -- mandoc", ["mandoc"]),
])
def test_completion_of_values(line, offered):
    found = complete(line)
    assert set(offered) <= set(found)
    assert all(word.startswith(tuple(offered)) for word in found)


def test_every_offered_format_works():
    for name in complete("--format "):
        assert ibtop("--demo", "--demo-adapters", 4, "-b", "-d", 0, "--format", name).stdout


def test_the_manual_explains_every_kind_of_finding(tmp_path):
    (tmp_path / "ibtop.ini").write_text("[silence]\nunheard-of = *\n")
    message = ibtop("--demo", "-b", "--config", tmp_path / "ibtop.ini", status=1).stderr
    kinds = message.strip().split("choose from all, ")[1].split(", ")
    section = MANUAL.read_text().split(".SH FINDINGS")[1].split(".SH")[0].replace("\\-", "-")
    assert sorted(re.findall(r"^\.B (.*)", section, re.M)) == sorted(kinds)
