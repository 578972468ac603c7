"""Starts the wheel's own gnnrun. It stands outside the package, so that NumPy is not imported."""

import os
import signal
import sys


def main() -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores, and a program inherits
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "gnnrun", "native", "gnnrun")
    os.execv(program, ["gnnrun", *sys.argv[1:]])
