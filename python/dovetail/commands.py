"""The commands as functions.

Each takes the command line's options as keywords: `replay=True` for `--replay`, and `faster_link=2` for
`--faster-link 2`. Bad input raises `InputError`, a check that fails `RunError`, and a missing GPU `NoGpuError`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from ._command import Invocation
from ._core import InputError
from ._plugins import PythonPolicy, register_all
from .inputs import Document, FilePath, Machine, MachineLike, Workload, WorkloadLike
from .policy import Policy
from .results import Report, Result, Run

PolicyLike: TypeAlias = "str | PythonPolicy"


def _invocation(command: str, machine: MachineLike | None, options: dict[str, object]) -> Invocation:
    return Invocation(command, {"machine": None if machine is None else Machine(machine), **options})


def _specs_for(call: Invocation, policies: Sequence[PolicyLike]) -> list[str]:
    """Makes those that are in Python known to the command."""
    call.policies = register_all(each for each in policies if not isinstance(each, str))
    names = (each.name for each in call.policies)
    return [each if isinstance(each, str) else next(names) for each in policies]


def _report_of(call: Invocation, inputs: Sequence[str], *, may_fail: bool = False) -> Report:
    page = call.add_output("report", "page.html")
    return Report(call.run(inputs, may_fail=may_fail), page.read_text(encoding="utf-8"))


def _run_of(call: Invocation, workload: WorkloadLike, policy: PolicyLike | None) -> Run:
    call.add("policy", _specs_for(call, [] if policy is None else [policy]))
    saved = call.add_output("output", "run.json")
    return Run(call.run([call.argument_for(Workload(workload), "workload")]), saved.read_bytes())


def simulate(workload: WorkloadLike, policy: PolicyLike | None = None, machine: MachineLike | None = None,
             **options: object) -> Run:
    """Predicts a timeline. The policy is by default "in-order", and the machine the workload's own or "h200"."""
    with _invocation("simulate", machine, options) as call:
        return _run_of(call, workload, policy)


def run(workload: WorkloadLike, policy: PolicyLike | None = None, machine: MachineLike | None = None,
        **options: object) -> Run:
    """Predicts a timeline, runs it on the GPU and verifies the outputs. It has `measured_us` and `predicted_us`."""
    with _invocation("run", machine, options) as call:
        return _run_of(call, workload, policy)


def load_run(path: FilePath) -> Run:
    """Opens a saved run, with its `makespan_us`, its `lower_bound_us` and its `explanation`."""
    with Invocation("explain", {}) as call:
        figures = call.run([os.fspath(path)], may_fail=True)
    content = Path(path).read_bytes()
    figures.update(makespan_us=json.loads(content)["makespan_us"],
                   lower_bound_us=figures["explanation"].get("lower_bound_us"))
    return Run(figures, content)


def rank(workload: WorkloadLike, policy: Iterable[PolicyLike] | PolicyLike = (), machine: MachineLike | None = None,
         **options: object) -> Report:
    """Ranks the built-in policies and one or more others. The result's `policies` is a DataFrame, best first."""
    given = [policy] if isinstance(policy, (str, type, Policy)) else list(policy)
    with _invocation("rank", machine, options) as call:
        _specs_for(call, given)
        call.add("policy", [each for each in given if isinstance(each, str)])
        return _report_of(call, [call.argument_for(Workload(workload), "workload")])


def compare(a: Run | FilePath, b: Run | FilePath | None = None, **options: object) -> Report:
    """Compares two runs command by command, or one run on a GPU with its own prediction."""
    with Invocation("compare", options) as call:
        runs = {"a": a} if b is None else {"a": a, "b": b}
        words = [call.argument_for(each, stem) if isinstance(each, Document) else os.fspath(each)
                 for stem, each in runs.items()]
        return _report_of(call, words)


def calibrate(**options: object) -> Machine:
    """Measures this computer's GPU, which takes about 30 s, and returns a machine that models it."""
    with Invocation("calibrate", options) as call:
        saved = call.add_output("output", "calibrated.json")
        call.run([])
        measured = Document()
        measured.content = saved.read_bytes()
        return Machine(measured)


def inspect(trace: FilePath, **options: object) -> Report:
    """Says what a profiler's trace holds. The result's `findings` is a DataFrame of where it loses time."""
    with Invocation("inspect", options) as call:
        return _report_of(call, [os.fspath(trace)])


def whatif(*traces: FilePath, policy: PolicyLike | None = None, machine: MachineLike | None = None,
           **options: object) -> Report:
    """Predicts what a change, such as `pinned=True`, would gain. With none, the result's `cures` ranks the usual ones.

    A trace that is too distorted to answer raises `RunError`.
    """
    with _invocation("whatif", machine, options) as call:
        call.add("policy", _specs_for(call, [] if policy is None else [policy]))
        return _report_of(call, [os.fspath(each) for each in traces])


def check_policy(policy: PolicyLike, **options: object) -> Result:
    """Holds a policy to the contract on random workloads. The result's `failure` is None if it keeps that.

    Otherwise it names the broken `rule`, its `cause`, and the files of the smallest `workload` and `machine` that show
    it. Those are in the folder `output`, by default "policy-failures".
    """
    with Invocation("check-policy", options) as call:
        found = Result(call.run(_specs_for(call, [policy]), may_fail=True))
    if found.failure is None and found.passed == 0:
        raise InputError("nothing was checked, since the policy declines every workload")
    return found


def duel(a: PolicyLike, b: PolicyLike, machine: MachineLike | None = None, **options: object) -> Result:
    """Finds the small `workload` on which `a` loses to `b` by the largest `ratio`. `--with` is `traits` here."""
    traits = options.pop("traits", None)
    with _invocation("duel", machine, options) as call:
        call.add("with", ",".join(traits) if isinstance(traits, (list, tuple)) else traits)
        return Result(call.run(_specs_for(call, [a, b])))
