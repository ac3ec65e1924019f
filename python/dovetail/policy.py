"""The base class of policies."""

from ._core import DispatchView, Planner, Problem, Schedule, Staging, StagingView


class Policy:
    """Decides in what pieces, in what order and where work runs. Every hook is optional.

    The plan and each run get a fresh policy, so `dispatch` cannot rely on what `plan` has set. A hook's argument can be
    used only until the hook returns. To decline a workload, raise `InputError`.

    The parameters of `__init__` are the policy's parameters, and one named `seed` gets the command's seed.
    """

    name: str = ""
    """What results call it. By default `SmallestFirst` is called `smallest-first`."""

    def search(self, problem: Problem) -> Schedule | None:
        """Is called once with the whole workload. If it returns a schedule, that is run, and `plan` is not called."""
        return None

    def plan(self, waiting: Planner) -> None:
        """Is called for each batch of tasks that arrive together. By default they stay as they are."""

    def stage(self, batch: Staging) -> None:
        """Is called for each planned batch with buffers. The tasks that it leaves are committed in the plan's order."""

    def victim(self, batch: StagingView) -> int | None:
        """Is called when room is needed. It returns one of `batch.evictable()`, or None for the usual choice."""
        return None

    def dispatch(self, view: DispatchView) -> None:
        """Is called whenever work has arrived or finished. By default it issues all that is ready, on lanes."""
        view.issue_all()
