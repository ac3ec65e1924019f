"""Keeps the GPU's copies of the weights, and brings each there when an operation needs it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import torch

from .._core import RunError, size_text
from ._card import Card
from ._ring import Ring, Use, uses_without
from ._stopwatch import Stopwatch

Outcome = TypeVar("Outcome")


class Streamer:
    """It holds one block of the GPU's memory: first the ring, and then the weights that stay."""

    def __init__(self, card: Card, names: Sequence[str], hosts: Sequence[torch.Tensor]) -> None:
        self.card = card
        self.stopwatch: Stopwatch | None = None
        self.may_grow = False
        """Whether an operation that is too large for the ring gets a larger one."""
        self.names = names
        self._hosts = hosts
        self._sizes = [len(each) for each in hosts]
        self._lock = threading.RLock()
        self.release()

    def release(self) -> None:
        """Gives the GPU's memory back, once nothing else points into it."""
        self.is_released = True
        self._block = torch.empty(0, dtype=torch.uint8)
        self._block_as: dict[torch.dtype, torch.Tensor] = {}
        self._ring = Ring(0, self._sizes, [])
        self._stays: dict[int, int] = {}
        self._fetch_ends: dict[int, torch.cuda.Event] = {}
        self._is_midway = False

    def arrange(self, stays: Collection[int], room: int, uses: Sequence[Use]) -> None:
        self.card.synchronize()
        self.release()
        self._ring = Ring(room, self._sizes, uses_without(stays, uses))
        end = self._ring.room
        for each in sorted(stays):
            self._stays[each] = end
            end += self._sizes[each]
        self._block = self.card.allocate(end)
        self.is_released = False
        for each in stays:
            self.bytes_of(each).copy_(self._hosts[each])

    def bytes_of(self, weight: int) -> torch.Tensor:
        """Its present place on the GPU."""
        offset = self._offset_of(weight)
        return self._block[offset:offset + self._sizes[weight]]

    def on_card(self, weight: int, host: torch.Tensor) -> torch.Tensor:
        """The GPU's twin of `host`, which is a view of that weight. It is valid only within `run`."""
        if host.dtype not in self._block_as:
            self._block_as[host.dtype] = self._block.view(host.dtype)
        offset = self._offset_of(weight) // host.element_size() + host.storage_offset()
        return self._block_as[host.dtype].as_strided(host.shape, host.stride(), offset)

    def holds(self, tensor: torch.Tensor) -> bool:
        is_plain = type(tensor) is torch.Tensor and tensor.layout == torch.strided
        return is_plain and torch._C._is_alias_of(tensor, self._block)

    def run(self, weights: Use, operation: Callable[[], Outcome], written: Collection[int]) -> Outcome:
        """Calls `operation` with the weights on the GPU, and then takes those that it has written back to the host."""
        with self._lock:
            if self._is_midway:  # An exception, such as Ctrl-C, may have come between noting a fetch and making it.
                self._ring.clear()
            stopwatch = self.stopwatch
            if stopwatch:
                stopwatch.stop()
            use = tuple([each for each in weights if each not in self._stays])
            self._make_room_for(use)
            self._is_midway = True
            self.card.follow_caller(self._block)
            if use:
                self._fetch(self._ring.begin(use))
            for each in use:
                if each in self._fetch_ends:
                    self.card.wait(self._fetch_ends.pop(each))
            if stopwatch:
                stopwatch.start()
            outcome = operation()
            for each in written:
                self._hosts[each].copy_(self.bytes_of(each))
            if stopwatch:
                stopwatch.stop(weights)
            if use:
                self._fetch(self._ring.end(use))
            self._is_midway = False
            if stopwatch:
                stopwatch.start()
            return outcome

    def _offset_of(self, weight: int) -> int:
        return self._stays[weight] if weight in self._stays else self._ring.offsets[weight]

    def _make_room_for(self, use: Use) -> None:
        size = sum([self._sizes[each] for each in use])
        if size <= self._ring.room:
            return
        if not self.may_grow:
            raise RunError(f"one operation needs {', '.join(self.names[each] for each in use)} together, which is "
                           f"{size_text(size)}, and the plan has room for {size_text(self._ring.room)}; "
                           "offload the model with example inputs that lead to this operation")
        self.arrange((), size, [])

    def _fetch(self, weights: Sequence[int]) -> None:
        if weights:
            ends = self.card.fetch([(self.bytes_of(each), self._hosts[each]) for each in weights])
            self._fetch_ends.update(zip(weights, ends))
