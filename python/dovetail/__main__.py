"""The command line, in which `--plugin` also takes a Python file."""

import io
import os
import signal
import sys

from . import _core
from ._plugins import load_file


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The command sets its own handler, which removes unfinished files.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # A policy's process may end without flushing.
    sys.exit(_core.run_as_program([b"dovetail", *map(os.fsencode, sys.argv[1:])], load_file))


if __name__ == "__main__":
    main()
