"""Checks and scores a folder of submitted policies."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._command import Invocation
from ._core import InputError, RunError
from .commands import simulate
from .inputs import FilePath, Machine, MachineLike, Workload, WorkloadLike, absolute_if_file

if TYPE_CHECKING:
    import pandas


class _Submission:
    """Its code runs only in processes of its own, which work in a scratch folder."""

    def __init__(self, file: Path, scratch: Path, timeout_s: float) -> None:
        self._file, self._scratch, self._timeout_s = file, scratch, timeout_s

    def run(self, *arguments: str) -> dict[str, Any]:
        """Returns the command's summary. Raises `RunError` if it fails, crashes or takes too long."""
        paths = [str(Path(__file__).absolute().parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        words = [sys.executable, "-B", "-m", "dovetail", *arguments, "--json", f"--plugin={self._file}"]
        with subprocess.Popen(words, cwd=self._scratch, env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              start_new_session=True) as process:
            try:
                out, err = process.communicate(timeout=self._timeout_s)
            except subprocess.TimeoutExpired:
                raise RunError(f"{arguments[0]} did not end within {self._timeout_s:g} s") from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        summary: dict[str, Any] = json.loads(out) if out else {}
        if failure := summary.get("failure"):
            raise RunError(f"it breaks the rule that a policy {failure['rule']}: {failure['cause']}")
        if process.returncode != 0:
            raise RunError(err.decode(errors="replace").rpartition("dovetail: ")[2].strip())
        return summary


def _score(submission: _Submission, policy: str, workloads: Mapping[str, str], options: list[str],
           checks: int) -> dict[str, object]:
    row: dict[str, object] = {"policy": policy, "status": "failed"}
    try:
        submission.run("check-policy", policy, f"--count={checks}")
        ratios = []
        for name, word in workloads.items():
            run = submission.run("simulate", word, f"--policy={policy}", *options)
            if run["rejected"] > 0:
                raise RunError(f"it rejects {run['rejected']} tasks of {name}, so its makespan does not count")
            row[name] = run["makespan_us"]
            ratios.append(run["lower_bound_us"] / run["makespan_us"])
    except RunError as error:
        return {**row, "message": str(error)}
    return {**row, "status": "ok", "score": statistics.geometric_mean(ratios)}


def grade(folder: FilePath, workloads: Mapping[str, WorkloadLike] | Sequence[FilePath], machine: MachineLike = "h200",
          *, seed: int = 0, checks: int = 100, timeout_s: float = 60) -> pandas.DataFrame:
    """Returns a row for each policy in the folder's `*.py`, `*.so` and `*/policy.py`, with the best first.

    A policy must keep the contract on `checks` random workloads. Its `score` is then the geometric mean of the lower
    bound over its makespan, so 1 is perfect, and each workload's column has that makespan in microseconds. The
    workloads are names and paths, or a dict from the columns' titles to any workloads. Each command has `timeout_s`.
    """
    import pandas

    root = Path(folder).absolute()
    files = sorted(each for pattern in ("*.py", "*.so", "*/policy.py") for each in root.glob(pattern))
    named = workloads if isinstance(workloads, Mapping) else {os.fspath(each): each for each in workloads}
    columns = ["submission", "policy", "status", "score", *named, "message"]
    if not files:
        raise InputError(f"{folder} holds no *.py, *.so or */policy.py")
    if not named or len(set(columns)) < len(columns):
        raise InputError("give at least one workload, and call none as one of the table's own columns")
    for name, each in named.items():  # A fault in a workload is not the submissions'.
        if simulate(each, "split", machine, seed=seed).lower_bound_us == 0:
            raise InputError(f"{name} has a lower bound of 0, and so gives no score")

    rows: list[dict[str, object]] = []
    with Invocation("policies", {}) as call:
        built_in = {each["name"] for each in call.run([])["policies"]}
        words = {name: str(absolute_if_file(call.argument_for(Workload(each), f"workload-{at}")))
                 for at, (name, each) in enumerate(named.items(), 1)}
        options = [f"--machine={absolute_if_file(call.argument_for(Machine(machine), 'machine'))}", f"--seed={seed}"]
        for file in files:
            submission, title = _Submission(file, call.folder, timeout_s), str(file.relative_to(root))
            try:
                own = [each["name"] for each in submission.run("policies")["policies"] if each["name"] not in built_in]
            except RunError as error:
                rows.append({"submission": title, "status": "failed", "message": str(error)})
                continue
            rows += [{"submission": title, **_score(submission, each, words, options, checks)} for each in own]
    table = pandas.DataFrame(rows, columns=columns)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
