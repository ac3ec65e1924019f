"""Predicts a pass, given which weights stay on the GPU."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._core import size_text
from ..commands import simulate
from ..results import Run
from ._recording import Recording
from ._ring import Ring, uses_without

_PREDICTED_PASSES = 2


@dataclass(frozen=True)
class Plan:
    """How a model runs within `memory` bytes."""

    memory: int
    stays: frozenset[str]
    """The weights that stay on the GPU by this plan's choice."""
    room: int
    """The bytes through which the other weights pass."""
    fetched_bytes: int
    """In each pass."""
    predicted_us: float
    """For a pass on the example inputs, from the call until the GPU is idle."""
    timeline: Run = field(compare=False)
    """Two predicted passes."""

    def __repr__(self) -> str:
        return (f"<Plan for {size_text(self.memory)}: a pass fetches {size_text(self.fetched_bytes)} "
                f"and takes {self.predicted_us / 1000:.3f} ms>")


def machine_of(recording: Recording, memory: int | str = "unlimited") -> dict[str, Any]:
    """Calls are free on it, since the recorded times of the host include them."""
    calls = ["launch", "copy", "wait", "engine_change", "first_call", "record"]
    return {"base": "h200", "name": "offloading", "description": "The link as it was measured", "memory": memory,
            "h2d": {"bandwidth": f"{recording.link_bytes_per_s:.0f} B/s"}, "host": dict.fromkeys(calls, 0)}


def time_text(us: float) -> str:
    """As a workload has it. No command may take no time."""
    return f"{max(1, round(us * 1000))} ns"


def _program(recording: Recording, stays: frozenset[int], room: int) -> list[dict[str, Any]]:
    """What the host issues in passes that follow an earlier one: kernels on one stream, and fetches on another."""
    footprint = recording.footprint
    uses = uses_without(stays, (step.weights for step in recording.steps))
    ring = Ring(room, footprint.sizes, uses)
    for use in uses:
        ring.begin(use)
        ring.end(use)

    tasks: list[dict[str, Any]] = []
    last_kernel: list[str] = []
    last_fetch: dict[int, str] = {}

    def add(name: str, stream: int, *commands: dict[str, Any]) -> None:
        tasks.append({"name": f"{len(tasks)} {name}", "stream": stream, "commands": commands})

    def fetch(weights: list[int]) -> None:
        for each in weights:
            last_fetch[each] = f"fetch{len(tasks)}"
            add(f"fetch of {footprint.names[each]}", 1,
                {"h2d": footprint.sizes[each], "id": last_fetch[each], "after": last_kernel})

    for _ in range(_PREDICTED_PASSES):
        for step in recording.steps:
            use = tuple(each for each in step.weights if each not in stays)
            if use:
                fetch(ring.begin(use))
            commands: list[dict[str, Any]] = []
            if step.weights or step.gpu_us > 0:
                last_kernel = [f"kernel{len(tasks)}"]
                commands.append({"kernel": time_text(step.gpu_us), "id": last_kernel[0],
                                 "after": [last_fetch.pop(each) for each in use if each in last_fetch]})
            host_us = step.host_us + (recording.streaming_us if use else 0)
            if step.waits_for_gpu:
                commands.append({"sync": "stream"})
                host_us -= step.gpu_us
            add(footprint.names[step.weights[0]] if step.weights else "other work", 0, *commands,
                {"host": time_text(host_us)})
            if use:
                fetch(ring.end(use))
        add("end of the pass", 0, {"sync": "device"})
    return tasks


def plan_with(recording: Recording, memory: int, stays: frozenset[int]) -> Plan:
    footprint = recording.footprint
    streamed = footprint.size_of(set(range(len(footprint.sizes))) - stays)
    room = min(streamed, footprint.free_in(memory) - footprint.size_of(stays))
    program = _program(recording, stays, room)
    timeline = simulate({"name": "offloading", "tasks": program}, "in-order", machine_of(recording))
    fetched = sum(task["commands"][0].get("h2d", 0) for task in program)
    return Plan(memory, frozenset(footprint.names[each] for each in stays), room, fetched // _PREDICTED_PASSES,
                timeline.makespan_us / _PREDICTED_PASSES, timeline)
