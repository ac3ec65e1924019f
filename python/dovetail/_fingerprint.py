"""A digest of all that a policy's decisions rest on, by which a sweep knows whether it must run a case again."""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from ._plugins import PythonPolicy

_SET_BY_PYTHON = {"__dict__", "__weakref__", "__module__", "__slotnames__", "__firstlineno__", "_abc_impl"}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names_in(each)


class _Digest:
    """Follows code and data within the policy's own module. Any other module counts by its file."""

    def __init__(self, own_module: str) -> None:
        self.hash = hashlib.sha256()
        self._own_modules = {own_module, "__main__"}
        self._seen: dict[int, object] = {}

    def add(self, value: object) -> None:
        self.hash.update(type(value).__name__.encode())
        if value is None or isinstance(value, (int, float, str, bytes)):
            self.hash.update(repr(value).encode())
        elif isinstance(value, (tuple, frozenset)) or id(value) not in self._seen:
            self._seen[id(value)] = value
            for each in self._parts_of(value):
                self.add(each)
        self.hash.update(b";")

    def _parts_of(self, value: object) -> list[object]:
        if isinstance(value, (list, tuple)):
            return list(value)
        if isinstance(value, (set, frozenset)):
            return sorted(value, key=repr)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, ModuleType):
            file = Path(getattr(value, "__file__", None) or "")
            return [value.__name__, file.read_bytes() if file.suffix == ".py" and file.is_file() else None]
        if isinstance(value, (type, FunctionType)) and value.__module__ not in self._own_modules:
            return [value.__qualname__, sys.modules.get(value.__module__)]
        return self._parts_of_own(value)

    def _parts_of_own(self, value: object) -> list[object]:
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            used = [value.__globals__.get(name) for name in _names_in(value.__code__)]
            cells = [each.cell_contents for each in value.__closure__ or ()]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, used, cells]
        if isinstance(value, type):
            return [value.__bases__, *(each for each in vars(value).items() if each[0] not in _SET_BY_PYTHON)]
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if type(value).__module__ in self._own_modules and hasattr(value, "__dict__"):
            return [type(value), vars(value)]
        try:
            return [pickle.dumps(value)]
        except (pickle.PicklingError, TypeError, AttributeError):
            return [uuid.uuid4().hex]  # It cannot be known to be the same, so its cases run again.


def fingerprint_of(policy: PythonPolicy) -> str:
    digest = _Digest(policy.__module__)
    digest.add(policy)
    return digest.hash.hexdigest()
