"""Schedules GPU copies and kernels on a model and on a real GPU. docs/python.md is the manual."""

import importlib
import os
from types import ModuleType

from . import _core
from ._core import (
    Buffer, Command, DispatchView, Engine, Forecast, InputError, NoGpuError, Planner, Problem, ReadyCommand, RunError,
    Schedule, Staging, StagingView, Target, Task, urgent_stream,
)
from ._warnings import DovetailWarning
from .commands import calibrate, check_policy, compare, duel, inspect, load_run, rank, run, simulate, whatif
from .environment import SchedulingEnv
from .grading import grade
from .inputs import Machine, Workload
from .policy import Policy
from .results import Report, Result, Run
from .sweep_results import SweepResults
from .sweeps import sweep

__all__ = [
    "Buffer", "Command", "DispatchView", "DovetailWarning", "Engine", "Forecast", "InputError", "Machine", "NoGpuError",
    "Planner", "Policy", "Problem", "ReadyCommand", "Report", "Result", "Run", "RunError", "Schedule", "SchedulingEnv",
    "Staging", "StagingView", "SweepResults", "Target", "Task", "Workload", "calibrate", "check_policy", "compare",
    "duel", "grade", "inspect", "load_run", "rank", "run", "simulate", "sweep", "urgent_stream", "whatif",
]

_core.set_program_folder(os.fsencode(os.path.dirname(os.path.abspath(_core.__file__))))


def __getattr__(name: str) -> ModuleType:
    """`dovetail.torch` is imported on first use, since it needs PyTorch."""
    if name != "torch":
        raise AttributeError(f"module 'dovetail' has no attribute {name!r}")
    return importlib.import_module(".torch", __name__)
