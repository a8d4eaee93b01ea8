"""Takes a picture of the live view: runs it in tmux, presses keys, and renders the screen."""
import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 15, 9, 18, 10
DARK: Colour = (22, 24, 29)
LIGHT: Colour = (218, 220, 224)
BLOCKS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Style:
    foreground: Colour | None = None
    background: Colour | None = None
    emphasis: frozenset[int] = frozenset()


BOLD, DIM, UNDERLINE, REVERSE = 1, 2, 4, 7


def palette(number: int) -> Colour:
    """One of xterm's 256 colours."""
    if number >= 232:
        return (grey := 8 + 10 * (number - 232)), grey, grey
    if number >= 16:
        levels = (0, 95, 135, 175, 215, 255)
        return levels[(number - 16) // 36], levels[(number - 16) // 6 % 6], levels[(number - 16) % 6]
    level = 255 if number >= 8 else 205
    return level * (number & 1), level * (number >> 1 & 1), level * (number >> 2 & 1)


def restyle(style: Style, codes: Iterator[int]) -> Style:
    for code in codes:
        if code == 0:
            style = Style()
        elif code < 10:
            style = replace(style, emphasis=style.emphasis | {code})
        else:
            if code % 10 == 8:
                next(codes)
            colour = None if code % 10 == 9 else palette(next(codes) if code % 10 == 8 else code % 10)
            style = (replace(style, background=colour) if code // 10 == 4
                     else replace(style, foreground=colour))
    return style


def cells(capture: str) -> Iterator[tuple[int, int, str, Style]]:
    """The column, line, character and style of each cell in `tmux capture-pane -e`."""
    style = Style()
    for y, line in enumerate(capture.splitlines()):
        x = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield x, y, character, style
                x += 1
            else:
                style = restyle(style, (int(code or 0) for code in codes.split(";")))


def render(capture: str, columns: int, lines: int, light: bool = False) -> Image.Image:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold")]
    paper, text = ((255, 255, 255), DARK) if light else (DARK, LIGHT)
    size = (columns * CELL_WIDTH + 2 * MARGIN, lines * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, paper)
    draw = ImageDraw.Draw(image)
    for x, y, character, style in cells(capture):
        ink, fill = style.foreground or text, style.background or paper
        if DIM in style.emphasis:
            ink = palette(244)
        if REVERSE in style.emphasis:
            ink, fill = fill, ink
        left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
        right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
        draw.rectangle((left, top, right, bottom), fill)
        if character in BLOCKS:  # as terminals do, so that graphs have no seams
            height = CELL_HEIGHT * (BLOCKS.index(character) + 1) // len(BLOCKS)
            draw.rectangle((left, bottom + 1 - height, right, bottom), ink)
        else:
            draw.text((left, top), character, ink, fonts[BOLD in style.emphasis])
        if UNDERLINE in style.emphasis:
            draw.line((left, bottom, right, bottom), ink)
    return image


def capture_screen(command: list[str], columns: int, lines: int, wait: float, keys: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words: str) -> str:
            return subprocess.check_output(
                ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *words], encoding="utf-8")

        tmux("new-session", "-d", "-x", str(columns), "-y", str(lines), "env", "-u", "NO_COLOR",
             "TERM=tmux-256color", "LC_ALL=C.UTF-8", f"XDG_CONFIG_HOME={folder}", *command)
        try:
            time.sleep(wait)
            for key in keys:
                tmux("send-keys", key)
                time.sleep(0.3)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=[142, 38], metavar=("COLUMNS", "LINES"))
    parser.add_argument("--wait", type=float, default=30, help="seconds for history to build up")
    parser.add_argument("--keys", default="", help="as tmux names them: '2 Down Enter'")
    parser.add_argument("--light", action="store_true", help="on a white background")
    parser.add_argument("picture", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    asked = parser.parse_args()
    columns, lines = asked.size
    capture = capture_screen(asked.command, columns, lines, asked.wait, asked.keys.split())
    render(capture, columns, lines, asked.light).quantize().save(asked.picture, optimize=True)


if __name__ == "__main__":
    main()
