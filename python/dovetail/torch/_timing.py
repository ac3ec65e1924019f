"""Runs a model on its example inputs, and records what a pass needs and takes."""

from __future__ import annotations

import contextlib
import copy
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from ._card import Card
from ._recording import Footprint, Recording, Step
from ._stopwatch import GpuStopwatch, Stopwatch, now_us, with_gpu_times, with_host_times
from ._streamer import Streamer
from ._weights import Weights, set_values

_PASSES = 3
# A GPU under full load lowers its clock only after a while.
_WARM_UP_US = 500_000


def _copy_to(device: torch.device, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().to(device, copy=True)
    if type(value) in (list, tuple):
        return type(value)(_copy_to(device, each) for each in value)
    if type(value) is dict:
        return {key: _copy_to(device, each) for key, each in value.items()}
    return copy.deepcopy(value)


class Example:
    """A model with its example inputs. Each pass gets a copy of them, since a model may change its inputs."""

    def __init__(self, model: nn.Module, inputs: Any, streamer: Streamer) -> None:
        self._model = model
        self._streamer = streamer
        self._keywords = dict(inputs) if isinstance(inputs, Mapping) else {}
        self._arguments = () if isinstance(inputs, Mapping) else inputs if type(inputs) in (list, tuple) else (inputs,)

    def run(self, stopwatch: Stopwatch) -> list[Step]:
        arguments, keywords = _copy_to(self._streamer.card.device, (self._arguments, self._keywords))
        self._streamer.stopwatch = stopwatch
        try:
            stopwatch.start()
            stopwatch.streaming_us = 0
            self._model(*arguments, **keywords)
            stopwatch.stop()
        finally:
            self._streamer.stopwatch = None
        return stopwatch.finish()

    @contextlib.contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        """Passes within it leave the model's buffers, such as running means, and the random numbers as they were."""
        device = self._streamer.card.device
        saved = [(each, each.to("cpu", copy=True)) for each in self._model.buffers()]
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
    times_ms = []
    for _ in range(_PASSES):
        card.hold(1000)
        start = card.mark()
        for each in sources:
            target[:len(each)].copy_(each, non_blocking=True)
        end = card.mark()
        card.synchronize()
        times_ms.append(start.elapsed_time(end))
    return sum(map(len, sources)) / statistics.median(times_ms) * 1000


def record(example: Example, weights: Weights, streamer: Streamer, memory: int, link_bytes_per_s: float) -> Recording:
    """Times the model with every weight streamed. Raises `InputError` if the memory is too small for that."""
    footprint = Footprint(weights.names, weights.sizes, sorted(weights.groups), weights.fixed_bytes)
    streamer.arrange((), footprint.least_room(), [])
    streamer.may_grow = True
    uses = [step.weights for step in example.run(Stopwatch(streamer.card))]
    streamer.may_grow = False
    footprint = replace(footprint, groups=sorted({*footprint.groups, *uses}))
    footprint.require(memory)

    streamer.arrange((), min(memory - footprint.fixed, 2 * footprint.least_room()), uses)
    stopwatches = [Stopwatch(streamer.card) for _ in range(_PASSES)]
    steps = with_host_times([example.run(each) for each in stopwatches])
    streaming_us = statistics.median(each.streaming_us / max(1, len(each.steps) // 2) for each in stopwatches)
    steps = with_gpu_times(steps, [example.run(GpuStopwatch(streamer.card, steps)) for _ in range(_PASSES)])
    footprint = replace(footprint, groups=sorted({*footprint.groups, *(step.weights for step in steps)}))
    return Recording(footprint, steps, link_bytes_per_s, streaming_us)


def under_load(recording: Recording, example: Example, card: Card) -> Recording:
    """With the GPU's times taken again under a plan, which keeps it busier and so at the clock that it will have."""
    passes: list[list[Step]] = []
    warm_at_us = now_us() + _WARM_UP_US
    while len(passes) < _PASSES or now_us() < warm_at_us:
        passes.append(example.run(GpuStopwatch(card, recording.steps)))
    return replace(recording, steps=with_gpu_times(recording.steps, passes[-_PASSES:]))
