"""Drives gnnrun through a pseudo-terminal, as a user at a keyboard would."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

from harness import GNNRUN

PATIENCE = 120  # seconds; only a failure waits this long
CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, arguments, environment):
        self.keys, own = pty.openpty()
        fcntl.ioctl(own, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        plain = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "XDG_STATE_HOME": "state"}
        self.process = subprocess.Popen(
            [GNNRUN, *map(str, arguments)],
            stdin=own,
            stdout=own,
            stderr=own,
            env=os.environ | plain | environment,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(own)
        self.raw, self.seen = b"", 0

    def read(self):
        """Whether there may be more."""
        assert select.select([self.keys], [], [], PATIENCE)[0], f"stuck after {self.text()!r}"
        with contextlib.suppress(OSError):
            more = os.read(self.keys, 65536)
            self.raw += more
            return bool(more)
        return False

    def text(self):
        return re.sub(r"\x1b(\[[\d;?]*([A-Za-z]|$)|$)", "", self.raw.decode(errors="ignore"))

    def expect(self, pattern):
        """Waits for it, after whatever was expected before."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.compile(pattern).search(self.text(), self.seen)):
            alive = self.read() and time.monotonic() < deadline
            assert alive, f"{pattern!r} is not in {self.text()[self.seen :][-2000:]!r}"
        self.seen = found.end()
        return found

    def type(self, keys):
        os.write(self.keys, keys.encode())

    def prompt(self, text="gnn> "):
        """The line editor prints its prompt before it takes the keys one by one, and it misses a
        Ctrl-C that comes just before it starts to wait."""
        self.expect(re.escape(text))
        while termios.tcgetattr(self.keys)[3] & termios.ICANON or self.is_busy():
            time.sleep(0.001)

    def is_busy(self):
        with open(f"/proc/{self.process.pid}/stat") as file:
            return file.read().rpartition(") ")[2][0] in "RD"

    def ask(self, line, pattern):
        self.type(line + "\n")
        self.expect("\n")
        found = self.expect(pattern)
        self.prompt()
        return found

    def end(self):
        while self.read():
            pass
        return self.process.wait()


@contextlib.contextmanager
def terminal(*arguments, **environment):
    opened = Terminal(arguments, environment)
    try:
        yield opened
    finally:
        opened.process.kill()
        opened.process.wait()
        os.close(opened.keys)
