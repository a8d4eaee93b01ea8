"""Runs the live view under a shell in a tmux server of its own, and reads the screen."""
import os
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from program import IBTOP, run

PATIENCE = 60


class Screen:
    def __init__(self, width=80, height=24):
        self._folder = tempfile.TemporaryDirectory(prefix="ibtop-screen-")
        self.folder = Path(self._folder.name)
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height,
                  "-c", self.folder, "env", "PS1=ready> ", "HISTFILE=", "TERM=tmux-256color",
                  f"XDG_CACHE_HOME={self.folder}", "bash", "--norc", "--noprofile")
        self.wait_for("ready>")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            # The SIGCONT of a hangup can wedge LeakSanitizer for ever, so ibtop ends first.
            if self._is_running():
                os.kill(self.pid, signal.SIGTERM)
                self.wait_until(lambda _: not self._is_running())
        finally:
            self.tmux("kill-server", status=None)
            self._folder.cleanup()

    def _is_running(self):
        try:
            return self.folder.samefile(f"/proc/{self.pid}/cwd")
        except (OSError, ValueError):
            return False

    def tmux(self, *words, status=0):
        return run("tmux", "-u", "-S", self.folder / "socket", *words, status=status).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")

    def start(self, *arguments, before=()):
        """Starts ibtop, after the words in `before`. Its pid goes to a file, for `pid`."""
        command = shlex.join(str(word) for word in (*before, IBTOP, *arguments))
        (self.folder / "start").write_text(f"echo $$ > pid; exec {command}\n")
        self.type("clear; sh start; echo status=$?")

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def selected(self):
        """The selected row, or ""."""
        return next((line for line in self.text().splitlines() if line.startswith("›")), "")

    def wait_until(self, condition):
        """Returns the first screen for which the condition holds. It may be half drawn, from the top."""
        deadline = time.monotonic() + PATIENCE
        while not condition(text := self.text()):
            assert time.monotonic() < deadline, text
            time.sleep(0.03)
        return text

    def wait_for(self, *parts):
        return self.wait_until(lambda text: all(part in text for part in parts))

    def modes(self):
        """What a program must put back: the terminal's settings, its screen and its cursor."""
        device, *flags = self.tmux(
            "display", "-p", "#{pane_tty} #{alternate_on} #{cursor_flag} #{keypad_flag}").split()
        return flags, subprocess.check_output(["stty", "-g", "-F", device])
