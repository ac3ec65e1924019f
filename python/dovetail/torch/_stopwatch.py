"""Times the steps of a pass, on the host and on the GPU."""

from __future__ import annotations

import statistics
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch

from ._card import Card
from ._recording import Step
from ._ring import Use

_STEPS_BETWEEN_DRAINS = 32


def now_us() -> float:
    return time.perf_counter_ns() / 1000


class Stopwatch:
    """Times one pass on the host, without the time for which the host waits for the GPU.

    So the GPU is left to drain before the steps that would wait for it, whose numbers are `waiting_steps`, and now and
    then, before its queues fill. By default that is done before every step, which makes the host's calls slower.
    """

    def __init__(self, card: Card, waiting_steps: Collection[int] | None = None) -> None:
        self.steps: list[Step] = []
        self.streaming_us = 0.0
        """The time outside the steps, which a model whose weights all stay would not spend."""
        self._card = card
        self._waiting_steps = waiting_steps
        self._changed_at_us = now_us()

    def start(self) -> None:
        self.streaming_us += now_us() - self._changed_at_us
        self._before_step()
        self._changed_at_us = now_us()

    def stop(self, weights: Use = ()) -> None:
        self.steps.append(Step(weights, host_us=now_us() - self._changed_at_us))
        self._after_step()
        self._changed_at_us = now_us()

    def leave_out(self, time_us: float) -> None:
        """That much of the running step was spent on streaming."""
        self.streaming_us += time_us
        self._changed_at_us += time_us

    def finish(self) -> None:
        self._card.synchronize()

    def _before_step(self) -> None:
        number = len(self.steps)
        if self._waiting_steps is None or number in self._waiting_steps or number % _STEPS_BETWEEN_DRAINS == 0:
            self._card.synchronize()

    def _after_step(self) -> None:
        pass


class GpuStopwatch(Stopwatch):
    """Times one pass on the GPU.

    A step's time must not include waiting for the host. So whenever the GPU might reach a step before the host has
    issued all of it, the GPU is held up first. `expected` are the steps of an earlier pass, and say when that is.
    """

    def __init__(self, card: Card, expected: Sequence[Step]) -> None:
        super().__init__(card)
        self._expected = iter(expected)
        self._busy_until_us = 0.0
        self._marks: list[torch.cuda.Event] = []

    def finish(self) -> None:
        self._card.hold(1000)
        empty_steps = [self._card.mark() for _ in range(32)]
        self._card.synchronize()
        marking_us = statistics.median(self._times_us(empty_steps))
        self.steps = [replace(step, gpu_us=max(0.0, time_us - marking_us))
                      for step, time_us in zip(self.steps, self._times_us(self._marks))]

    @staticmethod
    def _times_us(marks: Sequence[torch.cuda.Event]) -> list[float]:
        return [start.elapsed_time(end) * 1000 for start, end in zip(marks[::2], marks[1::2])]

    def _before_step(self) -> None:
        step = next(self._expected, Step(()))
        lead_us = max(0.0, self._busy_until_us - now_us())
        if lead_us < (needed_us := 2 * step.host_us + 200):
            self._card.hold(2 * needed_us)
            lead_us += 2 * needed_us
        self._busy_until_us = now_us() + lead_us + step.gpu_us
        self._marks.append(self._card.mark())

    def _after_step(self) -> None:
        if self._marks[-1].query():  # The GPU has begun the step in spite of its lead, so the host has waited for it.
            self.steps[-1] = replace(self.steps[-1], waits_for_gpu=True)
            self._busy_until_us = 0
        self._marks.append(self._card.mark())


def waiting_steps_of(steps: Sequence[Step], plain: Collection[int] = ()) -> set[int]:
    """The numbers that a stopwatch gives to those that wait for the GPU. It sees no operation on `plain` weights."""
    found, number = set(), 0
    for step in steps:
        is_seen = any(each not in plain for each in step.weights)
        if step.waits_for_gpu:
            found.add(number + is_seen)
        number += 2 * is_seen
    return found


def _like(steps: Sequence[Step], passes: Sequence[Sequence[Step]]) -> list[Sequence[Step]]:
    """Those of the passes that took the same way through the model."""
    return [other for other in passes if [each.weights for each in other] == [each.weights for each in steps]]


def with_host_times(steps: Sequence[Step], passes: Sequence[Sequence[Step]]) -> list[Step]:
    """`steps`, with the median of each one's times on the host."""
    return [replace(samples[0], host_us=statistics.median(each.host_us for each in samples[1:] or samples))
            for samples in zip(steps, *_like(steps, passes))]


def with_gpu_times(steps: Sequence[Step], passes: Sequence[Sequence[Step]]) -> list[Step]:
    """`steps`, with the median of each one's times. A model that takes a new way each time has them spread evenly."""
    alike = _like(steps, passes)
    if not alike:
        each_us = statistics.median(sum(step.gpu_us for step in each) for each in passes) / len(steps)
        return [replace(step, gpu_us=each_us) for step in steps]
    return [replace(step, gpu_us=statistics.median(each.gpu_us for each in samples),
                    waits_for_gpu=all(each.waits_for_gpu for each in samples))
            for step, samples in zip(steps, zip(*alike))]
