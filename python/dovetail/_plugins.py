"""Turns Python's policies into what the C++ registry takes."""

import copy
import difflib
import importlib.util
import inspect
import os
import re
import sys
import tempfile
import traceback
import uuid
from collections.abc import Callable, Iterable
from types import TracebackType

from ._core import InputError
from ._fingerprint import fingerprint_of
from ._warnings import warn
from .policy import Policy

PythonPolicy = Policy | type[Policy]

_HOOKS = ("search", "plan", "stage", "victim", "dispatch")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS: dict[str, Callable[[str], object]] = {
    "bool": lambda text: _TRUTH_VALUES[text.lower()], "int": int, "float": float, "str": str,
}


class Registration:
    """A policy's name and parameters, and the way to make a fresh one. An instance is copied for that."""

    def __init__(self, policy: PythonPolicy) -> None:
        kind = policy if isinstance(policy, type) else type(policy)
        if not issubclass(kind, Policy):
            raise InputError(f"a policy is a name, a subclass of dovetail.Policy or an instance of one, not {policy!r}")
        self.policy = policy
        self.name: str = policy.name or _BETWEEN_WORDS.sub("-", kind.__name__.strip("_")).lower()
        self.summary = (kind.__doc__ or "").strip().partition("\n")[0]
        self.parameters: dict[str, str] = {}
        self._kinds: dict[str, str] = {}
        for each in inspect.signature(kind).parameters.values() if policy is kind else ():
            self._add_parameter(each)
        for hook in (each for each in _HOOKS if kind is not Policy and getattr(kind, each) is getattr(Policy, each)):
            for method in (each for each in vars(kind) if difflib.get_close_matches(each.lower(), [hook], cutoff=0.85)):
                warn(f"{kind.__name__}.{method} is no hook, and is never called as one; did you mean {hook}?")

    def _add_parameter(self, given: inspect.Parameter) -> None:
        written = given.annotation.__name__ if isinstance(given.annotation, type) else str(given.annotation)
        annotated = re.sub(r"(typing\.)?Optional\[|]|None|[| ]", "", written)
        has_default = given.default is not given.empty and given.default is not None
        kind = annotated if annotated in _KINDS else type(given.default).__name__ if has_default else "str"
        if kind in _KINDS and given.kind in (given.POSITIONAL_OR_KEYWORD, given.KEYWORD_ONLY):
            self.parameters[given.name] = str(given.default) if has_default else ""
            self._kinds[given.name] = kind

    def _value_of(self, name: str, text: str) -> object:
        kind = self._kinds[name]
        try:
            return _KINDS[kind](text)
        except (KeyError, ValueError):
            raise InputError(f'policy "{self.name}": {name}: "{text}" is no {kind}') from None

    def make(self, values: dict[str, str]) -> dict[str, object]:
        """Returns those hooks of a fresh policy that differ from the defaults."""
        if isinstance(self.policy, type):
            made = self.policy(**{name: self._value_of(name, text) for name, text in values.items() if text})
        else:
            made = copy.deepcopy(self.policy)
        hooks = {name: getattr(made, name) for name in _HOOKS}
        return {name: hook for name, hook in hooks.items() if getattr(hook, "__func__", 0) is not getattr(Policy, name)}


def register_all(policies: Iterable[PythonPolicy]) -> list[Registration]:
    """Numbers those that would have the same name."""
    registered = [Registration(each) for each in policies]
    names = [each.name for each in registered]
    for position, each in enumerate(registered):
        if names.count(each.name) > 1:
            each.name += f"-no{names[:position + 1].count(each.name)}"
    return registered


def load_file(raw_path: bytes, is_for_sweep: bool) -> tuple[list[Registration], bytes]:
    """Runs a file. Returns the policies that it defines, but for those whose names start with an underscore, and the
    path of a file by whose content a sweep knows them."""
    path = os.fsdecode(raw_path)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    spec = importlib.util.spec_from_file_location(f"dovetail_plugin_{uuid.uuid4().hex}", path)
    assert spec is not None  # Its name ends with .py.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    folder = os.path.dirname(os.path.abspath(path))
    if folder not in sys.path:
        sys.path.append(folder)
    exec(compile(source, path, "exec"), vars(module))  # An import could use stale bytecode after a quick edit.
    found = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Policy)]
    own = [each for each in dict.fromkeys(found) if each.__module__ == spec.name and not each.__name__.startswith("_")]
    if not own:
        raise InputError(f"{path}: not a plug-in: it defines no subclass of dovetail.Policy")
    if is_for_sweep:
        with tempfile.TemporaryFile() as identity:
            identity.write(source + fingerprint_of(own).key.encode())
            raw_path = b"/proc/self/fd/%d" % os.dup(identity.fileno())  # The file lasts as long as the process.
    return register_all(own), raw_path


def describe(error: BaseException, trace: TracebackType | None) -> str:
    """An exception and its traceback as one line, for messages that pass from one process to another."""
    frames = [each for each in traceback.extract_tb(trace) if each.filename != __file__]
    places = ", from ".join(f"{each.filename}:{each.lineno} in {each.name}" for each in reversed(frames[-6:]))
    return f"raised {type(error).__name__}: {error}" + (f" (at {places})" if places else "")
