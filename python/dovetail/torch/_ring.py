"""Decides where and when streamed weights are fetched. A real pass and a predicted one both follow it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

# As PyTorch aligns its tensors. Libraries choose their kernels by alignment, so less would change results.
ALIGNMENT = 512

Use: TypeAlias = tuple[int, ...]
"""The numbers of the weights that one operation needs."""


def uses_without(stays: Collection[int], uses: Iterable[Use]) -> list[Use]:
    """What is left of `uses` for the ring, once the weights in `stays` have places of their own."""
    streamed = (tuple(each for each in use if each not in stays) for use in uses)
    return [use for use in streamed if use]


class Ring:
    """The part of the GPU's memory through which weights pass.

    It expects `uses` over and over, and fetches as far ahead as there is room. Any other order works too, but slower.
    Whoever makes the fetches that it returns must start them after all operations so far, which may use their room.
    """

    def __init__(self, room: int, sizes: Sequence[int], uses: Sequence[Use]) -> None:
        self.room = room - room % ALIGNMENT
        self.offsets: dict[int, int] = {}
        """Of each weight that is in the ring or on its way there."""
        self._sizes = sizes
        self._uses = uses
        self._next_offset = 0
        # Uses are counted on from pass to pass.
        self._next_use = 0
        self._first_unfetched_use = 0
        self._needed_until: dict[int, int] = {}

    def begin(self, use: Use) -> list[int]:
        """Returns the weights to fetch before that operation. Together they must fit the room."""
        self._move_to(use)
        missing = [each for each in use if each not in self.offsets]
        if not missing:
            return []
        # Fetching ahead has failed, and what it holds may be in the way.
        self._forget_needs()
        self._needed_until = {each: self._next_use for each in use if each in self.offsets}
        if not all(self._place(each, self._next_use) for each in missing):
            self.clear()
            missing = [each for each in use if self._place(each, self._next_use)]
        return missing

    def end(self, use: Use) -> list[int]:
        """Returns the weights to fetch after that operation."""
        if self._uses and self._expected(self._next_use) == use:
            self._next_use += 1
        fetches = []
        self._first_unfetched_use = max(self._first_unfetched_use, self._next_use)
        while self._first_unfetched_use < self._next_use + len(self._uses):
            for weight in self._expected(self._first_unfetched_use):
                if weight in self.offsets:
                    self._needed_until[weight] = self._first_unfetched_use
                elif self._place(weight, self._first_unfetched_use):
                    fetches.append(weight)
                else:
                    return fetches
            self._first_unfetched_use += 1
        return fetches

    def clear(self) -> None:
        """Forgets what it holds."""
        self.offsets.clear()
        self._next_offset = 0
        self._forget_needs()

    def _expected(self, position: int) -> Use:
        return self._uses[position % len(self._uses)]

    def _move_to(self, use: Use) -> None:
        """A pass that skips ahead is taken up at the next place where that use is expected."""
        for position in range(self._next_use, self._next_use + len(self._uses)):
            if self._expected(position) == use:
                self._next_use = position
                return

    def _forget_needs(self) -> None:
        self._needed_until.clear()
        self._first_unfetched_use = self._next_use

    def _place(self, weight: int, needed_until: int) -> bool:
        """Takes the next room that holds nothing that is still needed, if there is any."""
        sizes, size = self._sizes, self._sizes[weight]
        taken = sorted([(offset, offset + sizes[each]) for each, offset in self.offsets.items()
                        if self._needed_until.get(each, -1) >= self._next_use])
        place = self._first_gap(size, self._next_offset, taken)
        if place + size > self.room:
            place = self._first_gap(size, 0, taken)
        if place + size > self.room:
            return False
        self.offsets = {each: offset for each, offset in self.offsets.items()
                        if offset + sizes[each] <= place or offset >= place + size}
        self.offsets[weight] = place
        self._needed_until[weight] = needed_until
        self._next_offset = place + size
        return True

    @staticmethod
    def _first_gap(size: int, place: int, taken: Sequence[tuple[int, int]]) -> int:
        """The lowest offset from `place` on at which `size` bytes avoid the sorted ranges `taken`."""
        for start, end in taken:
            if place + size <= start:
                break
            if end > place:
                place = end
        return place
