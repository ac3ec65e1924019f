"""What is known of a model once it has been timed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from .._core import InputError, size_text
from ._ring import Use, uses_without

# PyTorch takes whole pages for a large block, and may count all of the last one as allocated.
_PAGE = 2 << 20
_LARGE_BLOCK = 10 << 20


def memory_for(size: int) -> int:
    """What a block of that many bytes takes on the GPU."""
    return size if size < _LARGE_BLOCK else size + -size % _PAGE


@dataclass(frozen=True)
class Step:
    """One operation on weights, or all the work between two such operations."""

    weights: Use
    gpu_us: float = 0
    host_us: float = 0
    waits_for_gpu: bool = False


@dataclass(frozen=True)
class Footprint:
    """The memory that a model's weights take. Those that can be streamed are known by their numbers."""

    names: Sequence[str]
    sizes: Sequence[int]
    groups: Collection[Use]
    """Weights that must be on the GPU together. Each weight is in at least one."""
    fixed: int
    """The bytes of all that is never streamed."""

    def size_of(self, weights: Iterable[int]) -> int:
        return sum(self.sizes[each] for each in weights)

    def least_room(self, stays: Collection[int] = ()) -> int:
        """The smallest ring that serves the weights that do not stay."""
        return max((self.size_of(each for each in group if each not in stays) for group in self.groups), default=0)

    def least_memory(self) -> int:
        return self.fixed + memory_for(self.least_room())

    def free_in(self, memory: int) -> int:
        """The largest block that fits that budget beside what is never streamed."""
        size = memory - self.fixed
        return size if size < _LARGE_BLOCK else size - size % _PAGE

    def require(self, memory: int) -> None:
        least = self.least_memory()
        if memory < least:
            largest = ", ".join(self.names[each] for each in max(self.groups, key=self.size_of, default=()))
            raise InputError(
                f"memory: {size_text(memory)} is too little; the least that will do is {least} B ({size_text(least)}): "
                f"{size_text(self.fixed)} for what always stays, and {size_text(least - self.fixed)} for the largest "
                f"operation's weights ({largest or 'none'})")


@dataclass(frozen=True)
class Recording:
    footprint: Footprint
    steps: Sequence[Step]
    link_bytes_per_s: float
    streaming_us: float
    """What the host spends on each operation whose weights are streamed."""

    def used(self) -> list[int]:
        """The weights that a pass uses, in the order of their first use."""
        return list(dict.fromkeys(each for step in self.steps for each in step.weights))

    def host_us(self, stays: Collection[int]) -> float:
        """What the host spends on a pass in which the other weights are streamed."""
        streamed_uses = uses_without(stays, (step.weights for step in self.steps))
        return sum(step.host_us for step in self.steps) + len(streamed_uses) * self.streaming_us

    def with_host_scaled(self, factor: float) -> Recording:
        """With all of the host's times that many times as long."""
        return replace(self, streaming_us=factor * self.streaming_us,
                       steps=[replace(step, host_us=factor * step.host_us) for step in self.steps])

    def with_plain_pass(self, streamed_uses: int, steps_us: float, streaming_us: float) -> Recording:
        """With the host's times corrected by a pass in which only that many operations had streamed weights.

        Its steps took the host `steps_us` in all, and each of those operations `streaming_us` more. Some of what a
        stand-in costs is hidden within PyTorch, and counts as the steps' own time; the two kinds of pass show how much.
        The streaming is the same work in both, so it shows how the host's speed has changed between them.
        """
        uses, recorded_us = sum(bool(step.weights) for step in self.steps), sum(step.host_us for step in self.steps)
        if streamed_uses == 0 or self.streaming_us == 0:
            streaming_us, change = self.streaming_us, 1.0
        else:
            change = streaming_us / self.streaming_us
        hidden_us = (change * recorded_us - steps_us) / (uses - streamed_uses) if streamed_uses < uses else 0
        hidden_us = min(max(0, hidden_us), streaming_us, steps_us / max(1, streamed_uses))
        kept = (steps_us - streamed_uses * hidden_us) / recorded_us
        return replace(self.with_host_scaled(kept), streaming_us=streaming_us + hidden_us)
