#!/usr/bin/python3
"""check-circles.py OBJECT...: fails if the objects of one program use each other's symbols in a circle."""
import re
import subprocess
import sys

Uses = dict[str, dict[str, list[str]]]


def read_uses(objects: list[str]) -> Uses:
    """For each source file, the files that it uses, and by which symbols."""
    listing = subprocess.check_output(["nm", "--extern-only", "--print-file-name", "--portability", *objects], text=True)
    symbols = [(f"{stem}.c", name, kind) for stem, name, kind in re.findall(r"(src/\S*)\.o: (\S+) (\S)", listing)]
    owners = {name: file for file, name, kind in symbols if kind != "U"}
    uses: Uses = {file: {} for file, _, _ in symbols}
    for file, name, kind in symbols:
        if kind == "U" and name in owners:
            uses[file].setdefault(owners[name], []).append(name)
    return uses


def reached_from(start: str, uses: Uses) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = uses[waiting.pop()].keys() - reached
        reached |= new
        waiting += new
    return reached


def main() -> int:
    uses = read_uses(sys.argv[1:])
    if not uses:
        sys.exit("check-circles.py: name the objects of files under src/")
    reached = {file: reached_from(file, uses) for file in uses}
    circles = {tuple(sorted(other for other in reached[file] if file in reached[other])) for file in uses} - {()}
    for circle in sorted(circles):
        print(f"These {len(circle)} files use each other in a circle:")
        for file in circle:
            for other in circle:
                if other in uses[file]:
                    print(f"  {file} uses {other}: {' '.join(uses[file][other])}")
    return bool(circles)


if __name__ == "__main__":
    sys.exit(main())
