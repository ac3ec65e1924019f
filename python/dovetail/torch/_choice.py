"""Chooses which weights stay on the GPU."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from ..commands import simulate
from ._plans import Plan, machine_of, plan_with, time_text
from ._recording import Recording

_SEARCHED_PASSES = 5
_ROUNDS_OF_TUNING = 4
# A plan is charged this part of its time on the link, as `auto` charges its schedules, since a link's rate drifts by
# that much. So one that is predicted a little slower may win, if it leaves the link more slack.
_CHARGE_FOR_COPYING = 0.1
# A shared host's speed changes by this factor from one second to the next, and a plan should be good at both speeds.
_HOST_SPEEDUP = 2


def workload_of(recording: Recording, left_out: frozenset[int] = frozenset()) -> dict[str, Any]:
    """Passes over the weights as buffers. Each task is an operation on weights with the work that leads up to it."""
    tasks: list[dict[str, Any]] = []
    time_us = 0.0
    for step in recording.steps:
        time_us += step.gpu_us
        if weights := [f"w{each}" for each in step.weights if each not in left_out]:
            tasks.append({"kernel": time_text(time_us), "reads": weights, "updates": "activations"})
            time_us = 0
    tasks.append({"kernel": time_text(time_us), "updates": "activations"})
    used = set(recording.used()) - left_out
    buffers = [{"name": f"w{each}", "size": recording.footprint.sizes[each]} for each in sorted(used)]
    # The one byte of activations only keeps the tasks in order.
    return {"buffers": [*buffers, {"name": "activations", "size": 1, "at": "device", "scratch": True}],
            "passes": _SEARCHED_PASSES, "tasks": tasks}


def _stays_by_auto(recording: Recording, given: frozenset[int], memory: int) -> Iterator[frozenset[int]]:
    """For each of `auto`'s passes but the first, `given` and the weights that the pass does not fetch."""
    workload = workload_of(recording, given)
    commands = simulate(workload, "auto:budget=40evals", machine_of(recording, memory + 1)).commands
    used = set(recording.used())
    fetched: list[set[int]] = [set() for _ in range(_SEARCHED_PASSES)]
    kernels = commands[commands.kind == "kernel"].sort_values("start_us")
    starts = kernels.start_us.to_numpy().reshape(_SEARCHED_PASSES, -1)
    last_reader = {name: place for place, task in enumerate(workload["tasks"]) for name in task.get("reads", [])}
    for fetch in commands[commands.kind == "h2d"].itertuples():
        fetched[starts[:, last_reader[fetch.buffer]].searchsorted(fetch.start_us)].add(int(fetch.buffer[1:]))
    for weights in fetched[1:]:
        yield frozenset(given | (used - weights))


def _candidates(recording: Recording, memory: int) -> set[frozenset[int]]:
    """`auto` may keep other weights in each pass, but a plan repeats one pass, which takes more room for the ring.

    So `auto` is asked for several smaller memories. Weights that are too large for such a ring must stay.
    """
    footprint = recording.footprint
    used = frozenset(recording.used())
    found = {frozenset(), used}
    by_size = sorted(footprint.size_of(use) for use in {step.weights for step in recording.steps} if use)
    if not by_size:
        return found
    common, largest = by_size[len(by_size) * 9 // 10], footprint.least_room()
    for room in {common, 2 * common, 3 * common, 5 * common, largest, largest + 2 * common}:
        given = frozenset(each for group in footprint.groups if footprint.size_of(group) > room for each in group)
        left = memory - room - footprint.size_of(given)
        found.add(given)
        if used - given and left >= footprint.least_room(given):
            found.update(_stays_by_auto(recording, given, left))
    return found


def _fillings(recording: Recording, stays: frozenset[int], memory: int) -> Iterator[frozenset[int]]:
    """Ways to give some of the ring's spare room to further weights, which are spread evenly over a pass."""
    footprint = recording.footprint
    streamed = [each for each in recording.used() if each not in stays]
    total = footprint.size_of(streamed)
    spare = memory - footprint.size_of(stays) - footprint.least_room(stays)
    for amount in (spare, spare * 3 // 4, spare // 2, spare // 4):
        for order in (streamed, streamed[::-1]):
            added: list[int] = []
            added_bytes = seen_bytes = 0
            for weight in order:
                size = footprint.sizes[weight]
                seen_bytes += size
                if added_bytes + size <= amount and (added_bytes + size / 2) * total <= amount * seen_bytes:
                    added.append(weight)
                    added_bytes += size
            yield stays.union(added)


def _with_early_start(recording: Recording, stays: frozenset[int]) -> frozenset[int]:
    """The link idles until a pass has used a streamed weight, so the first weight takes that one's place."""
    used = recording.used()
    return (stays - set(used[:1])).union([each for each in used if each not in stays][:1])


def best_plan(recording: Recording, memory: int) -> Plan:
    """Raises `InputError` if the memory is too small."""
    footprint = recording.footprint
    footprint.require(memory)
    free = footprint.free_in(memory)
    plan_for = functools.cache(functools.partial(plan_with, recording, memory))
    if sum(footprint.sizes) <= free:
        return plan_for(frozenset(range(len(footprint.sizes))))

    on_faster_host = recording.with_host_scaled(1 / _HOST_SPEEDUP)

    @functools.cache
    def cost_us(stays: frozenset[int]) -> float:
        plan = plan_for(stays)
        time_us = plan.predicted_us
        if recording.host_us(stays) > time_us / 2:  # Otherwise the host's speed hardly matters.
            time_us = (time_us + plan_with(on_faster_host, memory, stays).predicted_us) / 2
        return time_us + _CHARGE_FOR_COPYING * plan.fetched_bytes / recording.link_bytes_per_s * 1e6

    def best_of(choices: Iterable[frozenset[int]]) -> frozenset[int]:
        fitting = [each for each in choices if footprint.size_of(each) + footprint.least_room(each) <= free]
        return min(fitting, key=cost_us)

    stays = best_of(sorted(_candidates(recording, free), key=sorted))
    for _ in range(_ROUNDS_OF_TUNING):
        stays = best_of([stays, _with_early_start(recording, stays), *_fillings(recording, stays, free)])
    return plan_for(stays)
