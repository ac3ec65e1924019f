"""Runs sweeps, here or on the workers of an executor."""

from __future__ import annotations

import concurrent.futures
import functools
import hashlib
import os
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._command import Invocation
from ._core import InputError, RunError
from ._fingerprint import Fingerprint, fingerprint_of
from ._plugins import PythonPolicy, Registration, register_all
from ._warnings import DovetailWarning, warn
from .inputs import Document, FilePath, Machine, Workload, absolute_if_file, json_bytes, write_whole
from .sweep_results import SweepResults


@dataclass
class _Sweep:
    """All that a worker needs, but for the files that the user has named."""

    spec: str = "sweep.json"
    files: dict[str, bytes] = field(default_factory=dict)
    policies: list[tuple[Registration, Fingerprint]] = field(default_factory=list)
    options: dict[str, object] = field(default_factory=dict)

    def run(self, folder: Path, **more_options: object) -> dict[str, Any]:
        with Invocation("sweep", {**self.options, **more_options, "output": folder}) as call:
            for name, content in self.files.items():
                (call.folder / name).write_bytes(content)
            for policy, fingerprint in self.policies:
                call.add_as_plugin(policy, fingerprint.key)
            return call.run([str(call.folder / self.spec)], may_fail=True)

    def _name_for(self, given: Document, stem: str) -> object:
        if given.name is not None:
            return absolute_if_file(given.name)
        self.files[stem + given.suffix] = given.content
        return stem + given.suffix

    def workload_entry(self, given: Any, stem: str) -> object:
        if isinstance(given, Mapping) and "file" in given:
            return {**given, "file": absolute_if_file(given["file"])}
        is_generator = isinstance(given, Mapping) and "generate" in given
        return given if is_generator else self._name_for(Workload(given), stem)

    def machine_entry(self, given: Any, stem: str) -> object:
        if isinstance(given, Mapping) and "base" in given:
            if isinstance(given["base"], (list, tuple)):
                raise InputError("a machine has one base; give the list of machines an entry for each")
            return {**given, "base": self.machine_entry(given["base"], stem)}
        return self._name_for(Machine(given), stem)

    def policy_entries(self, given: list[Any]) -> list[object]:
        bare = [each.get("policy", "") if isinstance(each, Mapping) else each for each in given]
        in_python: dict[int, PythonPolicy] = {id(each): each for each in bare if not isinstance(each, str)}
        self.policies = [(each, fingerprint_of(each.policy)) for each in register_all(in_python.values())]
        for each, fingerprint in self.policies:
            if fingerprint.key != fingerprint.digest:
                warn(f'policy "{each.name}" uses something that cannot be pickled, so its cases always run again')
        name_of = {id(each.policy): each.name for each, _ in self.policies}
        return [entry if isinstance(policy, str)
                else {**entry, "policy": name_of[id(policy)]} if isinstance(entry, Mapping) else name_of[id(policy)]
                for entry, policy in zip(given, bare)]


def _as_list(given: object) -> list[Any]:
    return list(given) if isinstance(given, (list, tuple)) else [given]


def _sweep_of(spec: Mapping[str, Any] | FilePath, options: dict[str, object]) -> _Sweep:
    options = {**options, "plugin": [absolute_if_file(each) for each in _as_list(options.get("plugin", []))]}
    if not isinstance(spec, Mapping):
        return _Sweep(spec=os.path.abspath(spec), options=options)
    made = _Sweep(options=options)
    written = dict(spec)
    for key, entry_for in (("workloads", made.workload_entry), ("machines", made.machine_entry)):
        if key in spec:
            written[key] = [entry_for(each, f"{key[:-1]}-{at}") for at, each in enumerate(_as_list(spec[key]), 1)]
    if "policies" in spec:
        written["policies"] = made.policy_entries(_as_list(spec["policies"]))
    made.files[made.spec] = json_bytes(written)
    return made


def _run_shard(job: _Sweep, shard: str, journals: list[bytes]) -> tuple[int, bytes]:
    """Runs on a worker, which need not share the caller's folder. Returns how many cases ran, and their journal."""
    for policy, fingerprint in job.policies:  # Pickle sends classes and modules by their names.
        if fingerprint_of(policy.policy).digest != fingerprint.digest:
            raise RunError(f'a worker has another version of policy "{policy.name}" or of what it uses; '
                           "start new workers after you change either")
    with tempfile.TemporaryDirectory(prefix="dovetail-") as scratch:
        folder = Path(scratch)
        for number, each in enumerate(journals):
            (folder / f"known-{number}.journal").write_bytes(each)
        ran: int = job.run(folder, shard=shard, jobs=job.options.get("jobs", 1))["ran"]
        return ran, b"".join(each.read_bytes() for each in folder.glob("shard-*.journal"))


def _keep_journal(folder: Path, shard: concurrent.futures.Future[tuple[int, bytes]]) -> None:
    """It is named by its content, so keeping it twice does no harm."""
    if not shard.cancelled() and shard.exception() is None and shard.result()[0] > 0 and folder.is_dir():
        journal = shard.result()[1]
        write_whole(folder / f"part-{hashlib.sha256(journal).hexdigest()[:16]}.journal", journal, force=False)


def _run_on(executor: concurrent.futures.Executor, job: _Sweep, folder: Path, shards: int) -> dict[str, Any]:
    if shards < 1:
        raise InputError("shards must be at least 1")
    folder.mkdir(parents=True, exist_ok=True)
    journals = [each.read_bytes() for each in sorted(folder.glob("*.journal"))]
    with warnings.catch_warnings():  # Workers that are threads would repeat what the merge says.
        warnings.simplefilter("ignore", DovetailWarning)
        futures = [executor.submit(_run_shard, job, f"{each}/{shards}", journals) for each in range(shards)]
        try:
            for each in concurrent.futures.as_completed(futures):
                _keep_journal(folder, each)
        except BaseException:  # After Ctrl-C, the shards that have begun still end.
            for each in futures:
                each.cancel()
                each.add_done_callback(functools.partial(_keep_journal, folder))
            raise
    ran = sum(each.result()[0] for each in futures)
    return {**job.run(folder, merge=True, jobs=None, retry=None), "ran": ran}


def sweep(spec: Mapping[str, Any] | FilePath, output: FilePath | None = None, *,
          executor: concurrent.futures.Executor | None = None, shards: int = 32, **options: object) -> SweepResults:
    """Simulates every combination of a spec's workloads, machines, policies and seeds.

    The spec is a path, or a dict whose lists may also hold Python's workloads, machines and policies. The folder
    `output` keeps the tables, the plots and a journal, so that another call runs only what is new or changed.
    With an `executor`, the cases go to its workers in that many `shards`. A case that fails, crashes or hangs gives a
    warning, and has that `status` in the result.
    """
    job = _sweep_of(spec, options)
    with tempfile.TemporaryDirectory(prefix="dovetail-") as scratch:
        folder = Path(scratch if output is None else output)
        figures = job.run(folder) if executor is None else _run_on(executor, job, folder, shards)
        return SweepResults(figures, folder)
