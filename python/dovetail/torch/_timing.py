"""Runs a model on its example inputs, and records what a pass needs and takes."""

from __future__ import annotations

import contextlib
import copy
import statistics
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from ._card import Card
from ._recording import Recording, Step
from ._stopwatch import GpuStopwatch, Stopwatch, now_us, with_gpu_times, with_host_times
from ._streamer import Streamer
from ._weights import Weights, set_values

_PASSES = 3
# A GPU under full load lowers its clock only after a while.
_WARM_UP_US = 500_000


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
    footprint = weights.footprint()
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


def without_dispatch_cost(recording: Recording, example: Example, card: Card) -> Recording:
    """With the host's times corrected by passes in which the weights that stay are plain parameters.

    Some of what a stand-in costs is spent within PyTorch, and was counted as the steps' own time. The difference
    between the two kinds of pass shows how much.
    """
    stopwatches = [Stopwatch(card) for _ in range(_PASSES)]
    pass_us = statistics.median(sum(step.host_us for step in example.run(each)) + each.streaming_us
                                for each in stopwatches)
    uses, streamed_uses = len(recording.steps) // 2, len(stopwatches[-1].steps) // 2
    if streamed_uses >= uses:
        return recording
    steps_us = sum(step.host_us for step in recording.steps)
    saved_us = (steps_us + uses * recording.streaming_us - pass_us) / (uses - streamed_uses)
    hidden_us = min(max(0.0, saved_us - recording.streaming_us), steps_us / uses)
    kept = 1 - uses * hidden_us / steps_us
    return replace(recording, streaming_us=recording.streaming_us + hidden_us,
                   steps=[replace(step, host_us=kept * step.host_us) for step in recording.steps])
