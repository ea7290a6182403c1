"""The program `tune`, which the package carries. It is also the tuning library's helper."""

import os
import sys

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "tune")


def main() -> None:
    import signal

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(PATH, ["tune", *sys.argv[1:]])
