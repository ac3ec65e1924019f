"""A digest of all that a policy's decisions rest on, by which a sweep knows whether it must run a case again."""

import copyreg
import dis
import hashlib
import importlib
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_SET_BY_PYTHON = {
    "__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__", "__loader__", "__module__",
    "__name__", "__package__", "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__",
    "__annotations__", "__static_attributes__", "_abc_impl",
}


def _is_library(module_name: str | None) -> bool:
    """Whether it is installed or a part of Python, and so not the user's own code."""
    name = module_name or ""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name.partition(".")[0] in ("dovetail", *sys.builtin_module_names) or file.startswith(_LIBRARY_FOLDERS)


def _version_of(module_name: str) -> str:
    return str(getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", ""))


def _members_of(owner: object) -> list[tuple[str, object]]:
    return [(name, vars(owner)[name]) for name in sorted(vars(owner)) if name not in _SET_BY_PYTHON]


def _used_by(code: CodeType, global_names: dict[str, Any]) -> Iterator[object]:
    """The global values that the code reads, and the modules that it imports."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield global_names.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            try:
                yield importlib.import_module(step.argval)
            except (ImportError, ValueError):
                yield sys.modules.get(global_names.get("__package__") or "")  # It may be a relative import.
        elif isinstance(step.argval, CodeType):
            yield from _used_by(step.argval, global_names)


class _Digest:
    """Follows the user's code and data as they are loaded. A library counts by its names and its version."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.is_complete = True
        self._seen: dict[int, tuple[int, object]] = {}  # It holds each value, so that no other gets that id.

    def add(self, value: object) -> None:
        self.hash.update(type(value).__name__.encode())
        if value is None or value is Ellipsis or isinstance(value, (int, float, complex, str, bytes)):
            self.hash.update(repr(value).encode())
        elif id(value) in self._seen:
            self.hash.update(str(self._seen[id(value)][0]).encode())
        else:
            if not isinstance(value, (tuple, frozenset, CodeType)):  # Equal ones of those may or may not be shared.
                self._seen[id(value)] = len(self._seen), value
            for each in self._parts_of(value):
                self.add(each)
        self.hash.update(b";")

    def _parts_of(self, value: Any) -> list[object]:
        if isinstance(value, (list, tuple)):
            return list(value)
        if isinstance(value, (set, frozenset)):
            return sorted(value, key=repr)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, ModuleType):
            name = value.__name__
            return [name, _version_of(name)] if _is_library(name) else [*_members_of(value)]
        if isinstance(value, (type, FunctionType)) and _is_library(value.__module__):
            return [value.__module__, value.__qualname__, _version_of(value.__module__)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            used = [*_used_by(value.__code__, value.__globals__)]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, used, value.__closure__]
        if isinstance(value, type):
            return [value.__bases__, *_members_of(value)]
        return self._state_of(value)

    def _state_of(self, value: Any) -> list[object]:
        """Mostly what pickle would save of it."""
        try:
            for attribute in ("cell_contents", "__wrapped__", "fget"):  # Closures, decorators and properties.
                if hasattr(value, attribute):
                    own = _members_of(value) if hasattr(value, "__dict__") else []
                    return [getattr(value, attribute), type(value), own]
            if hasattr(value, "tolist"):  # An array or a tensor.
                return [repr(value.tolist())]
            if hasattr(value, "attrname"):  # A cached property.
                return [value.func]
            reduce = copyreg.dispatch_table.get(type(value))
            saved = reduce(value) if reduce else value.__reduce_ex__(4)
            return [saved] if isinstance(saved, str) else [list(x) if isinstance(x, Iterator) else x for x in saved]
        except Exception:
            self.is_complete = False
            return []


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    key: str
    """The digest, or a new key each time if the policy uses something that cannot be read, such as a lock."""


def fingerprint_of(policies: object) -> Fingerprint:
    found = _Digest()
    try:
        found.add(policies)
    except RecursionError:
        return Fingerprint("", uuid.uuid4().hex)
    digest = found.hash.hexdigest()
    return Fingerprint(digest, digest if found.is_complete else uuid.uuid4().hex)
