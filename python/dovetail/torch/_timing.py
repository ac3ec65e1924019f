"""Runs a model on its example inputs, and records what a pass needs and takes."""

from __future__ import annotations

import contextlib
import copy
import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import nn

from ._card import Card
from ._recording import Recording
from ._stopwatch import GpuStopwatch, Stopwatch, now_us, waiting_steps_of, with_gpu_times, with_host_times
from ._streamer import Streamer
from ._weights import Weights, set_values

_PASSES = 3
# A GPU under full load lowers its clock only after a while, and a shared link or host changes its speed meanwhile.
_SAMPLING_US = 500_000

Sample = TypeVar("Sample")


def _samples_of(measure: Callable[[], Sample]) -> list[Sample]:
    samples: list[Sample] = []
    end_us = now_us() + _SAMPLING_US
    while len(samples) < _PASSES or now_us() < end_us:
        samples.append(measure())
    return samples


def _copy_to(device: torch.device, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().to(device, copy=True)
    if isinstance(value, (list, tuple)):
        items = [_copy_to(device, each) for each in value]
        return getattr(type(value), "_make", type(value))(items)  # A named tuple has `_make`.
    if isinstance(value, MutableMapping):
        made = copy.copy(value)
        for key, each in value.items():
            made[key] = _copy_to(device, each)
        return made
    return copy.deepcopy(value)


class Example:
    """A model with its example inputs. Each pass gets a copy of them, since a model may change its inputs."""

    def __init__(self, model: nn.Module, inputs: Any, streamer: Streamer) -> None:
        self._model = model
        self._streamer = streamer
        self._keywords = dict(inputs) if isinstance(inputs, Mapping) else {}
        self._arguments = () if isinstance(inputs, Mapping) else inputs if type(inputs) in (list, tuple) else (inputs,)

    def run(self, stopwatch: Stopwatch) -> Stopwatch:
        arguments, keywords = _copy_to(self._streamer.card.device, (self._arguments, self._keywords))
        self._streamer.stopwatch = stopwatch
        try:
            stopwatch.start()
            stopwatch.streaming_us = 0
            self._model(*arguments, **keywords)
            stopwatch.stop()
        finally:
            self._streamer.stopwatch = None
        stopwatch.finish()
        return stopwatch

    @contextlib.contextmanager
    def keeping_statistics(self) -> Iterator[None]:
        """Passes within it leave the running statistics of norms, and the random numbers, as they were.

        Whatever else a pass changes stays changed. To undo only some of it, such as a cache but not its flag, would
        give wrong results.
        """
        device = self._streamer.card.device
        saved = [(each, each.to("cpu", copy=True)) for module in self._model.modules()
                 if getattr(module, "track_running_stats", False) for each in module.buffers(recurse=False)]
        try:
            with torch.random.fork_rng([device] if device.type == "cuda" else []):
                yield
        finally:
            for buffer, values in saved:
                if not torch.equal(buffer.cpu(), values):
                    set_values(buffer, values.to(buffer.device))


def link_rate(card: Card, hosts: Sequence[torch.Tensor]) -> float:
    """In bytes a second, as the largest weights are fetched one after another."""
    sources = sorted(hosts, key=len, reverse=True)[:16] or [card.pinned(1 << 20)]
    target = card.allocate(len(sources[0]))

    def time_ms() -> float:
        card.hold(1000)
        start = card.mark()
        for each in sources:
            target[:len(each)].copy_(each, non_blocking=True)
        end = card.mark()
        card.synchronize()
        return float(start.elapsed_time(end))

    return sum(map(len, sources)) / statistics.median(_samples_of(time_ms)) * 1000


def _streaming_us(stopwatches: Sequence[Stopwatch]) -> float:
    """What the host has spent on each operation whose weights are streamed."""
    return statistics.median(each.streaming_us / max(1, len(each.steps) // 2) for each in stopwatches)


def record(example: Example, weights: Weights, streamer: Streamer, memory: int, link_bytes_per_s: float) -> Recording:
    """Times the model with every weight streamed. Raises `InputError` if the memory is too small for that."""
    footprint = weights.footprint()
    streamer.arrange((), footprint.least_room(), [])
    streamer.may_grow = True
    uses = [step.weights for step in example.run(Stopwatch(streamer.card)).steps]
    streamer.may_grow = False
    footprint = replace(footprint, groups=sorted({*footprint.groups, *uses}))
    footprint.require(memory)

    streamer.arrange((), min(footprint.free_in(memory), 2 * footprint.least_room()), uses)
    steps = example.run(Stopwatch(streamer.card)).steps
    steps = with_gpu_times(steps, [example.run(GpuStopwatch(streamer.card, steps)).steps for _ in range(_PASSES)])
    stopwatches = [example.run(Stopwatch(streamer.card, waiting_steps_of(steps))) for _ in range(_PASSES)]
    steps = with_host_times(steps, [each.steps for each in stopwatches])
    footprint = replace(footprint, groups=sorted({*footprint.groups, *(step.weights for step in steps)}))
    return Recording(footprint, steps, link_bytes_per_s, _streaming_us(stopwatches))


def under_load(recording: Recording, example: Example, card: Card) -> Recording:
    """With the GPU's times taken again under a plan, which keeps it busier and so at the clock that it will have."""
    passes = _samples_of(lambda: example.run(GpuStopwatch(card, recording.steps)).steps)
    return replace(recording, steps=with_gpu_times(recording.steps, passes[-_PASSES:]))


def without_dispatch_cost(recording: Recording, example: Example, card: Card, stays: Collection[int]) -> Recording:
    """With the host's times corrected by passes in which the weights that stay are plain parameters."""
    waiting_steps = waiting_steps_of(recording.steps, stays)
    stopwatches = _samples_of(lambda: example.run(Stopwatch(card, waiting_steps)))
    steps_us = statistics.median(sum(step.host_us for step in each.steps) for each in stopwatches)
    return recording.with_plain_pass(len(stopwatches[-1].steps) // 2, steps_us, _streaming_us(stopwatches))
