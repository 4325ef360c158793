#!/usr/bin/python3
"""Makes the README's timeline.png and tour.gif, from new recordings of a build and of fork-cow.

Usage: assets/make_pictures.py BINARY [FOLDER]

The pictures go beside this script, or into FOLDER. It needs make, cc, and Debian's python3-pil, python3-pyte
and fonts-dejavu-core.
"""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pyte
from PIL import Image, ImageChops, ImageDraw, ImageFont
from pyte.screens import Char

Colour = tuple[int, int, int]
Cells = list[list[Char]]

COLUMNS, ROWS = 110, 34
# A cell in pixels. It divides evenly into the 2 by 4 dots of braille.
WIDTH, HEIGHT = 10, 20
MARGIN = 10
FONT_SIZE = 16
PATIENCE_S = 60
# A frame comes in one burst, so it is complete when the output has paused for this long.
QUIET_S = 0.02
# The animation has at most one frame in this time, and rests on each closing screen.
FRAME_S = 0.2
REST_S = 3
GIF_COLOURS = 63
TRANSPARENT = GIF_COLOURS

BUILD = """title = "A build on one core"
[[workload]]
command = ["make", "-B", "-j4"]
cores = 1
[run]
repeats = 5
"""

BACKGROUND: Colour = (22, 24, 29)
FOREGROUND: Colour = (220, 223, 228)
# The 16 colours of a terminal, under pyte's names and in the order of their numbers.
NAMES = ["black", "red", "green", "brown", "blue", "magenta", "cyan", "white"]
NAMES += [f"bright{name}" for name in NAMES]
THEME = (
    "16181d e06c75 7fc275 e5c07b 5294e8 c678dd 4fc1cf dcdfe4 "
    "6f7787 f08a92 9fdc95 f2d49b 7fb2f5 dc9bee 7fdbe6 ffffff"
).split()
# pyte reports a numbered colour as xterm's value for it.
PALETTE = dict(zip(NAMES, THEME)) | dict(zip(pyte.graphics.FG_BG_256, THEME))
# pyte 0.8.0 takes a bright colour for a dark one in bold, unless it is among the plain colours.
pyte.graphics.FG_ANSI.update(zip(range(90, 98), NAMES[8:]))
pyte.graphics.BG_ANSI.update(zip(range(100, 108), NAMES[8:]))

SHADES = {"░": 64, "▒": 140, "▓": 200}
# The arms of each line-drawing character: left, right, up and down.
LINES = {
    "─": "lr", "│": "ud", "┌": "rd", "┐": "ld", "└": "ru", "┘": "lu", "├": "rud", "┤": "lud",
    "┬": "lrd", "┴": "lru", "┼": "lrud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu",
}  # fmt: skip
# The column and row of the dot for each bit of a braille character.
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


class Frame(NamedTuple):
    text: str
    cells: Cells
    seconds: float


class Terminal:
    """A program in a pseudo-terminal, with an emulator behind it."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            os.execve(command[0], command, environment)

    def text(self) -> str:
        return "\n".join(self.screen.display)

    def cells(self) -> Cells:
        return [[self.screen.buffer[y][x] for x in range(COLUMNS)] for y in range(ROWS)]

    def frame(self, seconds: float) -> Frame:
        return Frame(self.text(), self.cells(), seconds)

    def wait_until(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            if select.select([self.master], [], [], QUIET_S)[0]:
                self.stream.feed(os.read(self.master, 1 << 16))
            elif condition():
                return
        sys.exit(f"gave up waiting for {what}:\n{self.text()}")

    def press(self, keys: str) -> None:
        """Sends keys that change the screen, and waits for the change."""
        before = self.cells()
        os.write(self.master, keys.encode())
        self.wait_until(f"{keys!r} to change the screen", lambda: self.cells() != before)

    def show(self, tab: str) -> None:
        self.wait_until(f"the tab {tab}", lambda: f" {tab} " in self.text())
        self.press(self.text().split(f" {tab} ")[0][-1])

    def close(self) -> None:
        os.close(self.master)
        os.waitpid(self.pid, 0)


@cache
def font(is_bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' * is_bold}.ttf", FONT_SIZE)


@cache
def glyph(character: str, is_bold: bool) -> Image.Image:
    """A cell's mask. Blocks, lines and braille are drawn here, since a font's leave seams."""
    mask = Image.new("L", (WIDTH, HEIGHT), SHADES.get(character, 0))
    draw = ImageDraw.Draw(mask)
    x, y = WIDTH // 2, HEIGHT // 2
    if "▁" <= character <= "█":
        eighths = ord(character) - ord("▁") + 1
        mask.paste(255, (0, HEIGHT - HEIGHT * eighths // 8, WIDTH, HEIGHT))
    elif "▉" <= character <= "▏":
        eighths = ord("▏") - ord(character) + 1
        mask.paste(255, (0, 0, WIDTH * eighths // 8, HEIGHT))
    elif character == "▀":
        mask.paste(255, (0, 0, WIDTH, y))
    elif character == "▐":
        mask.paste(255, (x, 0, WIDTH, HEIGHT))
    elif character == "━":
        mask.paste(255, (0, y - 1, WIDTH, y + 2))
    elif character in LINES:
        ends = {"l": (0, y), "r": (WIDTH, y), "u": (x, 0), "d": (x, HEIGHT)}
        for arm in LINES[character]:
            draw.line([(x, y), ends[arm]], 255)
    elif "\u2800" <= character <= "\u28ff":
        side = WIDTH // 2
        for bit, (column, row) in enumerate(DOTS):
            if ord(character) >> bit & 1:
                left, top = column * side + 1, row * side + 1
                mask.paste(255, (left, top, left + side - 2, top + side - 2))
    elif character not in SHADES:
        draw.text((x, 15), character, 255, font(is_bold), anchor="ms")
    return mask


def colour(name: str, default: Colour) -> Colour:
    if name == "default":
        return default
    red, green, blue = bytes.fromhex(PALETTE.get(name, name))
    return red, green, blue


def paint(cells: Cells) -> Image.Image:
    size = (COLUMNS * WIDTH + 2 * MARGIN, ROWS * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, BACKGROUND)
    for row, line in enumerate(cells):
        for column, cell in enumerate(line):
            ink, paper = colour(cell.fg, FOREGROUND), colour(cell.bg, BACKGROUND)
            if cell.reverse:
                ink, paper = paper, ink
            left, top = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            box = (left, top, left + WIDTH, top + HEIGHT)
            image.paste(paper, box)
            image.paste(ink, box, glyph(cell.data, cell.bold))
    return image


def film(terminal: Terminal) -> list[Frame]:
    """Follows a replay to its end, and then visits the Memory and Curves screens."""
    frames: list[Frame] = []
    terminal.wait_until("the first trial", lambda: "child 4" in terminal.text())
    while "complete in" not in terminal.text():
        frames.append(terminal.frame(FRAME_S))
        due = time.monotonic() + FRAME_S
        terminal.wait_until("the next frame", lambda: time.monotonic() >= due)
    frames.append(terminal.frame(REST_S))
    for tab in ["Memory", "Curves"]:
        terminal.show(tab)
        frames.append(terminal.frame(REST_S))
    return frames


def build_timeline(binary: str, environment: dict[str, str]) -> Frame:
    """Profiles a build of four files of unequal size on one core, and shows it with enough cores."""
    folder = Path(environment["HOME"])
    for name, functions in {"lexer": 30, "parser": 150, "eval": 60, "main": 20}.items():
        body = "(int x) { int sum = 0; while (x--) sum += x % 7 * x; return sum; }"
        names = [f"{name}{n}" if n else name for n in range(functions)]
        (folder / f"{name}.c").write_text("".join(f"int {it}{body}\n" for it in names))
    (folder / "Makefile").write_text("CFLAGS = -O2\nmain: lexer.o parser.o eval.o main.o\n")
    (folder / "build.toml").write_text(BUILD)
    run = [binary, "run", str(folder / "build.toml"), "--profile", "--headless"]
    subprocess.run(run, env=environment, stdout=subprocess.DEVNULL, check=True)
    terminal = Terminal([binary, "replay", "last"], environment)
    terminal.wait_until("the first frame", lambda: "Overview" in terminal.text())
    os.write(terminal.master, b"L")
    terminal.show("Timeline")
    terminal.press("v")
    terminal.wait_until("the forecast", lambda: "with enough cores" in terminal.text())
    frame = terminal.frame(0)
    terminal.close()
    return frame


def changed_pixels(before: Image.Image, after: Image.Image) -> Image.Image:
    """`after`, made transparent where it equals `before`. Both have the same palette."""
    indices = [Image.frombytes("L", image.size, image.tobytes()) for image in (before, after)]
    is_same = ImageChops.difference(*indices).point(lambda gap: 0 if gap else 255)
    changed = after.copy()
    changed.paste(TRANSPARENT, mask=is_same)
    return changed


def save_animation(frames: list[Frame], path: Path) -> None:
    images = [paint(frame.cells) for frame in frames]
    samples = [images[len(images) // 2], *images[-3:]]
    sheet = Image.new("RGB", (images[0].width, images[0].height * len(samples)))
    for index, image in enumerate(samples):
        sheet.paste(image, (0, index * image.height))
    palette = sheet.quantize(GIF_COLOURS, Image.Quantize.MAXCOVERAGE)
    whole = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    changes = [changed_pixels(before, after) for before, after in pairwise(whole)]
    durations = [round(frame.seconds * 1000) for frame in frames]
    whole[0].save(
        path, save_all=True, append_images=changes, duration=durations, loop=0,
        transparency=TRANSPARENT, disposal=1, optimize=False,
    )  # fmt: skip


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    binary = os.path.abspath(sys.argv[1])
    folder = Path(sys.argv[2]) if len(sys.argv) == 3 else Path(__file__).parent
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        environment["PATH"] = os.environ["PATH"]
        still = build_timeline(binary, environment)
        run = [binary, "run", "fork-cow", "--repeats", "2", "--headless"]
        subprocess.run(run, env=environment, stdout=subprocess.DEVNULL, check=True)
        terminal = Terminal([binary, "replay", "last"], environment)
        frames = film(terminal)
        terminal.close()
    paint(still.cells).save(folder / "timeline.png", optimize=True)
    save_animation(frames, folder / "tour.gif")


if __name__ == "__main__":
    main()
