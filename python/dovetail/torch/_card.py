"""All that offloading asks of CUDA."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence

import torch

from .._core import InputError, NoGpuError


class Card:
    """One GPU, with a stream for fetches beside whichever stream the caller computes on."""

    def __init__(self, device: torch.device | str | int) -> None:
        asked = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
        if asked.type != "cuda":
            raise InputError(f"device: expected a GPU, such as \"cuda:0\", not \"{asked}\"")
        if not torch.cuda.is_available():
            raise NoGpuError("PyTorch finds no GPU to run the model on")
        self.device = torch.device("cuda", torch.cuda.current_device() if asked.index is None else asked.index)
        self._copies = torch.cuda.Stream(self.device)
        self._kernels = torch.cuda.current_stream(self.device)
        # A wait is for an event's latest recording so far, so the event may be recorded again at once.
        self._kernels_end = torch.cuda.Event()
        self._spare_events: list[torch.cuda.Event] = []

    def as_current(self) -> contextlib.AbstractContextManager[object]:
        return torch.cuda.device(self.device.index)

    def pinned(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)

    def allocate(self, size: int) -> torch.Tensor:
        """Bytes that may be dropped while fetches into them are under way."""
        torch.cuda.empty_cache()  # PyTorch would keep an earlier, smaller block beside it.
        block = torch.empty(size, dtype=torch.uint8, device=self.device)
        block.record_stream(self._copies)
        self._kernels = torch.cuda.current_stream(self.device)
        return block

    def follow_caller(self, block: torch.Tensor) -> None:
        """If the caller has changed streams, the new one goes on from the old, so that one order holds for `block`."""
        current = torch.cuda.current_stream(self.device.index)
        if current != self._kernels:
            current.wait_stream(self._kernels)
            block.record_stream(current)
            self._kernels = current

    def fetch(self, copies: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> list[torch.cuda.Event]:
        """Copies each second tensor to its first, after all kernels so far. Returns what to `wait` for, for each."""
        self._copies.wait_event(self._kernels.record_event(self._kernels_end))
        ends = []
        with self.as_current():
            try:
                torch.cuda.set_stream(self._copies)  # `torch.cuda.stream` would cost more than the copy's call.
                for target, source in copies:
                    target.copy_(source, non_blocking=True)
                    ends.append(self._copies.record_event(self._spare_events.pop() if self._spare_events else None))
            finally:
                torch.cuda.set_stream(self._kernels)
        return ends

    def wait(self, fetch_end: torch.cuda.Event) -> None:
        """Later kernels wait for it. The host does not. Each can be waited for once."""
        self._kernels.wait_event(fetch_end)
        self._spare_events.append(fetch_end)

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.device)

    def mark(self) -> torch.cuda.Event:
        """A point in the caller's stream, whose time can be read once it has been reached."""
        return torch.cuda.current_stream(self.device).record_event(torch.cuda.Event(enable_timing=True))

    def hold(self, time_us: float) -> None:
        """Keeps the caller's stream busy for about that long."""
        self._spin(round(time_us * self._cycles_per_us))

    def _spin(self, cycles: int) -> None:
        with self.as_current():
            torch.cuda._sleep(cycles)

    @functools.cached_property
    def _cycles_per_us(self) -> float:
        cycles = 20_000_000
        self._spin(cycles)  # An idle GPU takes a moment to raise its clock.
        start = self.mark()
        self._spin(cycles)
        end = self.mark()
        end.synchronize()
        return cycles / (start.elapsed_time(end) * 1000)
