"""A program's loop over its batches, with any of the cures that `whatif` predicts."""

from collections.abc import Callable

import torch
from torch import Tensor

from programs import Program, Step

STREAMS = 3


def graph_of(step: Step, batch: Tensor) -> tuple[Step, Tensor]:
    """Returns a step that replays a CUDA graph, and the tensor that the graph reads."""
    graph = torch.cuda.CUDAGraph()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # Libraries must have set themselves up on that stream before the capture.
        step(batch)
    with torch.cuda.graph(graph, stream=side):
        result = step(batch)

    def replay(given: Tensor) -> Tensor:
        if given is not batch:
            batch.copy_(given)
        graph.replay()
        return result

    return replay, batch


class Loops:
    """Holds a program's data, which its loops share."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.step = program.make_step()
        self.first = torch.randn(program.input_shape, dtype=torch.half, device="cuda")
        self.pageable = [(self.first.cpu(), self.step(self.first).cpu()) for _ in range(program.batches)]
        self.pinned = [(source.pin_memory(), target.pin_memory()) for source, target in self.pageable]
        self.streams = [torch.cuda.Stream() for _ in range(STREAMS)]
        self.graph = graph_of(self.step, self.first) if "graphs" in program.applied + "".join(program.changes) else None

    def with_change(self, change: str) -> Callable[[], None]:
        """The loop that it returns issues all batches, and does not wait for the last."""
        cures = f"{self.program.applied}+{change}".split("+")
        batches = self.pinned if "pinned" in cures else self.pageable
        is_async = "no-syncs" in cures
        step, graph_input = self.graph if self.graph and "graphs" in cures else (self.step, None)

        def upload(source: Tensor, to: Tensor | None) -> Tensor:
            if not self.program.copies_each_row or "batch-copies" in cures:
                return source.to("cuda", non_blocking=is_async) if to is None else to.copy_(source, is_async)
            to = torch.empty_like(self.first) if to is None else to
            for row in range(len(source)):
                to[row].copy_(source[row], is_async)
            return to

        def in_order() -> None:
            for source, target in batches:
                target.copy_(step(upload(source, graph_input)), is_async)

        def on_streams() -> None:
            for number, (source, target) in enumerate(batches):
                with torch.cuda.stream(self.streams[number % STREAMS]):
                    target.copy_(step(upload(source, graph_input)), is_async)

        def prefetching() -> None:
            main, copies = torch.cuda.current_stream(), self.streams[0]
            with torch.cuda.stream(copies):
                ahead = upload(batches[0][0], None)
            for number, (_, target) in enumerate(batches):
                main.wait_stream(copies)
                batch = ahead
                batch.record_stream(main)
                if number + 1 < len(batches):
                    with torch.cuda.stream(copies):
                        ahead = upload(batches[number + 1][0], None)
                target.copy_(step(batch), is_async)

        return on_streams if "streams" in cures else prefetching if "prefetch" in cures else in_order
