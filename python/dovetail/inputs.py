"""Workloads and machines, from whatever Python has them as."""

from __future__ import annotations

import csv
import io
import json
import os
import sys
import uuid
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ._core import InputError

if TYPE_CHECKING:
    import networkx
    import pandas

FilePath: TypeAlias = "str | os.PathLike[str]"
MachineLike: TypeAlias = "FilePath | Mapping[str, Any] | Document"
WorkloadLike: TypeAlias = "MachineLike | Sequence[Mapping[str, Any]] | pandas.DataFrame | networkx.DiGraph"


def as_json_value(value: object) -> object:
    """For what `json` does not know: paths, times, ranges, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1) * 1000 + getattr(value, 'nanoseconds', 0)} ns"
    if _is_instance_of(value, "numpy", "timedelta64"):
        return f"{value / sys.modules['numpy'].timedelta64(1, 'ns'):.0f} ns"
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if to_list := getattr(value, "tolist", None):
        return to_list()
    raise InputError(f"{value!r} is no number, text, list or dict")


def json_bytes(value: object) -> bytes:
    return json.dumps(value, default=as_json_value, indent=1).encode()


def write_whole(path: FilePath, content: bytes, force: bool) -> None:
    """Writes all of it or nothing. A file with other content is replaced only by `force`."""
    target = Path(os.path.realpath(path))
    if not force and target.exists() and target.read_bytes() not in (b"", content):
        raise FileExistsError(f"{path} is there already; choose another name, or give force=True")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {target.parent}")
    unfinished = target.with_name(f".dovetail-{uuid.uuid4().hex}.part")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _is_instance_of(value: object, module: str, kind: str) -> bool:
    """It imports nothing, since whoever has such a value has imported its module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


class Document:
    """What a command takes: either a `name`, such as a path, or the `content` of a file."""

    name: str | None = None
    content = b""
    suffix = ".json"

    def _take(self, source: object, expected: str) -> None:
        if isinstance(source, Document):
            self.name, self.content, self.suffix = source.name, source.content, source.suffix
        elif isinstance(source, (str, os.PathLike)):
            self.name = os.fspath(source)
        elif isinstance(source, (Mapping, list, tuple)):
            self.content = json_bytes(source)
        else:
            raise InputError(f"expected {expected}, not {type(source).__name__}")

    def __repr__(self) -> str:
        source = repr(self.name) if self.name is not None else f"from {len(self.content)} bytes of {self.suffix[1:]}"
        return f"<{type(self).__name__} {source}>"

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes it as a file that the command line takes. Only `force` replaces a file with other content."""
        if self.name is not None:
            raise InputError(f"{self.name} is only a name, with nothing to save")
        write_whole(path, self.content, force)


class Workload(Document):
    """The tasks to run. Whatever takes a workload also takes its source, which is one of these:

    - A path, or a generator such as "gen:mix:tasks=8".
    - A dict, or a list of tasks, with the keys of a workload's JSON.
    - A DataFrame with the columns of a task table, such as `name`, `h2d (MiB)` and `kernel (us)`.
    - A directed networkx graph. Its nodes' attributes are the keys of a task, and an edge's `data` is the size of the
      result that it carries.
    """

    def __init__(self, source: WorkloadLike) -> None:
        if _is_instance_of(source, "pandas", "DataFrame"):
            self.content, self.suffix = _table_of(source), ".csv"
        elif _is_instance_of(source, "networkx", "Graph"):
            self.content = json_bytes(_tasks_of(source))
        else:
            self._take(source, "a workload as a name, a path, a dict, a list, a DataFrame or a networkx graph")


class Machine(Document):
    """A model of a GPU: a shipped machine's name, a path, or a dict with the keys of a machine's JSON."""

    def __init__(self, source: MachineLike) -> None:
        if isinstance(source, Mapping) and "base" in source:
            source = {**source, "base": absolute_if_file(source["base"])}
        self._take(source, "a machine as a name, a path or a dict")


def absolute_if_file(name: object) -> object:
    """Paths within a file count from that file's folder, which is not the caller's."""
    return os.path.abspath(name) if isinstance(name, (str, os.PathLike)) and os.path.isfile(name) else name


def _as_names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(each) for each in value]


def _table_of(frame: pandas.DataFrame) -> bytes:
    import pandas

    def as_cell(value: object) -> object:
        if pandas.api.types.is_list_like(value):
            return ";".join(_as_names(value))
        return "" if pandas.isna(value) else as_json_value(value) if isinstance(value, timedelta) else value

    if levels := [each for each in frame.index.names if each is not None and each not in frame.columns]:
        frame = frame.reset_index(levels)
    text = io.StringIO()
    rows = frame.convert_dtypes().itertuples(index=False, name=None)
    csv.writer(text).writerows([frame.columns, *(map(as_cell, each) for each in rows)])
    return text.getvalue().encode()


def _tasks_of(graph: networkx.DiGraph) -> list[dict[str, object]]:
    if not graph.is_directed() or graph.is_multigraph():
        raise InputError(f"a task graph must be a DiGraph, not a {type(graph).__name__}")
    tasks = []
    for node, attributes in graph.nodes(data=True):
        task: dict[str, Any] = {**attributes, "name": str(node)}
        for earlier, _, edge in graph.in_edges(node, data=True):
            if unknown := set(edge) - {"data"}:
                raise InputError(f"the edge from {earlier} to {node} has {unknown.pop()!r}; an edge takes only 'data'")
            if "data" in edge:
                task["data"] = {**task.get("data", {}), str(earlier): edge["data"]}
            else:
                task["after"] = [*_as_names(task.get("after", [])), str(earlier)]
        tasks.append(task)
    return tasks
