"""Runs one of the command line's commands, with its files in a scratch folder."""

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import _core
from ._plugins import Registration, load_file
from ._warnings import warn
from .inputs import Document, as_json_value

_ERRORS = {1: _core.RunError, 2: _core.InputError, 3: _core.NoGpuError}


class Invocation:
    """One use of a command. Its folder lasts until the `with` block ends."""

    def __init__(self, command: str, options: Mapping[str, object]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="dovetail-")
        self.folder = Path(self._scratch.name)
        self.policies: list[Registration] = []
        self._arguments = [command, "--json"]
        self._policies_by_file: dict[bytes, list[Registration]] = {}
        self._loads_python = False
        for name, value in options.items():
            self.add(name, value)

    def __enter__(self) -> "Invocation":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def add(self, option: str, value: object) -> None:
        """True gives a flag, None and False nothing, and a list the option once for each item."""
        name = "--" + option.replace("_", "-")
        if option == "help":
            raise _core.InputError("there is no argument help; Python's help() describes a function")
        if value is True:
            self._arguments.append(name)
        elif isinstance(value, (list, tuple)):
            for each in value:
                self.add(option, each)
        elif value is not None and value is not False:
            if isinstance(value, Document):
                value = self.argument_for(value, option)
            text = str(as_json_value(value) if isinstance(value, (timedelta, os.PathLike)) else value)
            self._loads_python |= option == "plugin" and text.endswith(".py")
            self._arguments.append(f"{name}={text}")

    def add_as_plugin(self, policy: Registration, content: str) -> None:
        """For a command that knows a plug-in by the content of its file."""
        path = self.folder / f"policy-{len(self._policies_by_file)}.py"
        path.write_text(content)
        self._policies_by_file[os.fsencode(path)] = [policy]
        self.add("plugin", path)

    def add_output(self, option: str, name: str) -> Path:
        if any(each.startswith(f"--{option}=") for each in self._arguments):
            raise _core.InputError(f"there is no argument {option}; the result has a method that saves it")
        self.add(option, self.folder / name)
        return self.folder / name

    def argument_for(self, given: Document, stem: str) -> str:
        """Its name, or that of a file with its content."""
        if given.name is not None:
            return given.name
        path = self.folder / (stem + given.suffix)
        path.write_bytes(given.content)
        return str(path)

    def _load(self, path: bytes, is_for_sweep: bool) -> tuple[list[Registration], bytes]:
        known = self._policies_by_file.get(path)
        return (known, path) if known else load_file(path, is_for_sweep)

    def _without_line(self, place: re.Match[str]) -> str:
        """A line of a scratch file means nothing to the user."""
        is_own = (self.folder / place[0].partition(":")[0]).exists()
        return place[0].partition(".")[0] if is_own else place[0]

    def run(self, inputs: Sequence[str], *, may_fail: bool = False) -> dict[str, Any]:
        """Returns its summary. With `may_fail`, a check that fails is only a warning, if there is a summary."""
        words = [os.fsencode(each) for each in [*self._arguments, *(["--", *inputs] if inputs else [])]]
        status, out, err = _core.run_command(words, self.policies, self._load if self._loads_python else None)
        said = ("\n" + err.decode(errors="replace")).replace(f"{self.folder}{os.sep}", "")
        said = re.sub(r"\b(workload|machine|sweep)(-\d+)?\.json(:\d+)?(?=:)", self._without_line, said)
        notes = [each.strip() for each in said.split("\ndovetail: ")[1:]]
        summary: dict[str, Any] = json.loads(out) if out else {}
        has_failed = status != 0 and not (may_fail and status == 1 and "error" not in summary)
        for each in notes[:-1] if has_failed else notes:
            if not each.endswith(" in a browser"):
                warn(each)
        if has_failed:
            raise _ERRORS[status](notes[-1])
        return summary
