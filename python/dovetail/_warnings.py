"""Notes for the user."""

import os
import sys
import warnings
from types import FrameType


class DovetailWarning(UserWarning):
    """A note that the command line would print, such as that a table's column was passed over."""


def warn(message: str) -> None:
    """It points at the line that called the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DovetailWarning, stacklevel=level)
