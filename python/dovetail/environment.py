"""A simulation that pauses at each decision, for schedulers that learn."""

from __future__ import annotations

import queue
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._core import DispatchView, InputError, ReadyCommand, RunError, Target
from .commands import simulate
from .inputs import Machine, MachineLike, Workload, WorkloadLike
from .policy import Policy
from .results import Run

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


@dataclass
class _Decision:
    now_us: float
    names: list[str]
    rows: list[list[float]]


class _Abandoned(Exception):
    """Ends a simulation whose episode was closed."""


def _describe(view: DispatchView, target: Target, choice: ReadyCommand) -> tuple[str, list[float]]:
    task = view.pending(choice.task)
    assert task is not None  # It has a ready command.
    left = task.commands[choice.index:]
    left_us = [sum(target.time_alone_us(each, choice.device) for each in left if each.kind == kind)
               for kind in ("h2d", "kernel", "d2h")]
    age_us = view.now_us() - task.arrival_us
    return task.name, [1, choice.engine, choice.device, view.estimate_us(choice), *left_us, age_us,
                       task.deadline_us or 0, task.priority]


class _Episode:
    """A simulation in a thread of its own. That thread and the caller's take turns."""

    def __init__(self, most_choices: int) -> None:
        self.actions: queue.SimpleQueue[int | None] = queue.SimpleQueue()  # None ends it.
        self.events: queue.SimpleQueue[_Decision | Run | BaseException] = queue.SimpleQueue()
        self._most_choices = most_choices
        self._first_policy: Policy | None = None
        self._turns: dict[tuple[int, int], int] = {}  # In which commands were issued.

    def simulate(self, workload: Workload, machine: Machine | None, options: dict[str, object]) -> None:
        episode = self

        class Agent(Policy):
            target: Target | None = None

            def dispatch(self, view: DispatchView) -> None:
                self.target = self.target or view.target()
                episode._dispatch(self, view, self.target)

        try:
            self.events.put(simulate(workload, Agent, machine, **options))
        except BaseException as error:
            self.events.put(error)

    def _choices(self, view: DispatchView, target: Target) -> list[ReadyCommand]:
        """The commands that one free engine could start now."""
        slots = [each.slots for each in target.engines] + [1]
        found: list[ReadyCommand] = []
        for each in view.ready():
            if found and (each.engine, each.device) != (found[0].engine, found[0].device):
                continue
            if view.in_flight_on_engine(each.engine, each.device) < slots[each.engine] and view.inputs_finished(each):
                found.append(each)
        return found[:self._most_choices]

    def _dispatch(self, policy: Policy, view: DispatchView, target: Target) -> None:
        self._first_policy = self._first_policy or policy
        while choices := self._choices(view, target):
            if policy is not self._first_policy:  # A prediction may try several orders of the hardware queues.
                chosen = min(choices, key=lambda each: self._turns[each.task, each.index])
            else:
                chosen = choices[self._ask(view, target, choices) if len(choices) > 1 else 0]
                self._turns[chosen.task, chosen.index] = len(self._turns)
            view.issue(chosen, view.lane(chosen))

    def _ask(self, view: DispatchView, target: Target, choices: list[ReadyCommand]) -> int:
        names, rows = zip(*(_describe(view, target, each) for each in choices))
        self.events.put(_Decision(view.now_us(), list(names), list(rows)))
        action = self.actions.get()
        if action is None:
            raise _Abandoned
        return action if action < len(choices) else 0


class SchedulingEnv:
    """An environment with Gymnasium's `reset` and `step`. It pauses whenever a free engine has a choice of commands.

    An observation has a row of `features` for each of the first `choices` of those, and rows of zeros behind them. An
    action is the number of a row, and an empty row stands for the first. The reward is the time that has passed, in
    microseconds and negative, so an episode's rewards add up to minus its makespan. `info` has an `action_mask`, the
    `names` of the rows' tasks and `now_us`, and at the end the whole `run`.
    """

    features = ("is_present", "engine", "device", "command_us", "h2d_left_us", "kernel_left_us", "d2h_left_us",
                "age_us", "deadline_us", "priority")
    _episode: _Episode | None = None

    def __init__(self, workload: WorkloadLike, machine: MachineLike | None = None, *, choices: int = 16,
                 **options: object) -> None:
        if choices < 2:
            raise InputError("choices must be at least 2")
        self.choices = choices
        self._problem = Workload(workload), None if machine is None else Machine(machine)
        self._options = options
        self._seed = -1
        self._rewarded_until_us = 0.0
        self._state: _Decision | Run | None = None

    def reset(self, *, seed: int | None = None,
              options: dict[str, Any] | None = None) -> tuple[NDArray[numpy.float32], dict[str, Any]]:
        """Begins an episode. The seed draws a generated workload, and is by default one more than the last."""
        self.close()
        self._seed = self._seed + 1 if seed is None else seed
        self._episode, self._rewarded_until_us = _Episode(self.choices), 0.0
        all_options: dict[str, object] = {**self._options, **(options or {}), "seed": self._seed}
        threading.Thread(target=self._episode.simulate, args=(*self._problem, all_options), daemon=True).start()
        return self._observe(self._next_state(self._episode))

    def step(self, action: int) -> tuple[NDArray[numpy.float32], float, bool, bool, dict[str, Any]]:
        """Issues that row's command. Returns the observation, the reward, whether it has ended, False, and `info`."""
        if self._episode is None or self._state is None:
            raise RunError("no episode is under way; call reset")
        if not 0 <= action < self.choices:
            raise InputError(f"an action is from 0 to {self.choices - 1}, not {action}")
        state = self._state
        if isinstance(state, _Decision):  # Or else there was nothing to decide.
            self._episode.actions.put(int(action))
            state = self._next_state(self._episode)
        observation, info = self._observe(state)
        reward, self._rewarded_until_us = self._rewarded_until_us - info["now_us"], info["now_us"]
        if isinstance(state, Run):
            self.close()
        return observation, reward, isinstance(state, Run), False, info

    def close(self) -> None:
        """Ends the episode that is under way, if any."""
        if self._episode is not None:
            self._episode.actions.put(None)
        self._episode = self._state = None

    def __del__(self) -> None:
        self.close()

    def _next_state(self, episode: _Episode) -> _Decision | Run:
        self._state = None
        event = episode.events.get()
        if isinstance(event, BaseException):
            raise event
        self._state = event
        return event

    def _observe(self, state: _Decision | Run) -> tuple[NDArray[numpy.float32], dict[str, Any]]:
        import numpy

        observation = numpy.zeros((self.choices, len(self.features)), numpy.float32)
        info: dict[str, Any]
        if isinstance(state, Run):
            info = {"now_us": state.makespan_us, "names": [], "run": state}
        else:
            observation[:len(state.rows)] = state.rows
            info = {"now_us": state.now_us, "names": state.names}
        return observation, {**info, "action_mask": observation[:, 0] > 0}
