"""Times policies in Python against their twins in C++, in turns. Start it with `./run python`."""

import statistics
import time

import dovetail

TASKS = 10_000
REPEATS = 15


class Johnson(dovetail.Policy):
    def plan(self, waiting: dovetail.Planner) -> None:
        time_alone_us = waiting.target().time_alone_us

        def rank_of(task: int) -> tuple[int, bool, float]:
            h2d, kernel, d2h = map(time_alone_us, waiting[task].commands)
            group = task // 2048  # As `reorder` cuts a large batch.
            return (group, False, h2d + kernel) if h2d < d2h else (group, True, -kernel - d2h)

        waiting.order(sorted(waiting.tasks(), key=rank_of))


class PlainStreams(dovetail.Policy):
    def dispatch(self, view: dovetail.DispatchView) -> None:
        while ready := view.first_ready():
            view.issue_unwatched(ready, ready.task % 4)


def time_twins(own: type[dovetail.Policy], twin: str) -> None:
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(REPEATS):
        runs = []
        for times, policy in zip(seconds, list[str | type[dovetail.Policy]]([own, twin])):
            start = time.perf_counter()
            runs.append(dovetail.simulate(f"gen:mix:tasks={TASKS}", policy))
            times.append(time.perf_counter() - start)
    if not runs[0].commands.equals(runs[1].commands):
        raise SystemExit(f"{own.__name__} and {twin} give different timelines")
    in_python, in_cpp = (statistics.median(each) for each in seconds)
    print(f"{twin}: {1e3 * in_python:.1f} ms in Python and {1e3 * in_cpp:.1f} ms in C++, which is "
          f"{in_python / in_cpp:.2f}x; {len(runs[0].commands) / in_python:,.0f} commands a second")


if __name__ == "__main__":
    time_twins(Johnson, "reorder:method=johnson")
    time_twins(PlainStreams, "in-order")
