"""The C++ part of the package. Times are in microseconds and sizes in bytes. Tasks, buffers and devices are numbers.

A step that the workload does not permit raises `RunError`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ._plugins import PythonPolicy, Registration

class InputError(ValueError):
    """A file, name or value cannot be used. The message names the place and the cause."""

class RunError(RuntimeError):
    """A policy broke a rule, a command failed, or an output is not what it should be."""

class NoGpuError(RuntimeError):
    """There is no GPU to run on, or the package was built without CUDA."""

class Command:
    """A copy of one step of a task. Its kind is h2d, kernel, d2h, memset, d2d, cpu, host, sync or wait."""
    kind: str
    bytes: int
    time_us: float
    """Of a kernel or of work on the host. `Target.time_alone_us` gives that of any command."""
    share: float
    waves: int
    pageable: bool
    memory_bound: bool

class Task:
    """A copy of a chain of commands, with the keys that it has in a workload."""
    name: str
    commands: list[Command]
    after: list[int]
    arrival_us: float
    deadline_us: float | None
    """Counted from its arrival."""
    cpu_time_us: float | None
    memory: int
    reads: list[int]
    writes: list[int]
    updates: list[int]
    priority: int
    stream: int | None
    device: int | None
    source: int
    """The task of the user's workload that this is part of."""
    class_name: str
    urgent: bool
    divisible: bool
    mergeable: bool
    is_graph: bool
    is_transfer: bool
    """It is the copy of a buffer, which the plan has added."""

class Buffer:
    name: str
    size: int
    starts_on_device: bool
    is_scratch: bool

class Engine:
    name: str
    runs: list[str]
    slots: int

class Target:
    """A copy of the machine as a policy knows it: the model, also on a real GPU."""
    name: str
    engines: list[Engine]
    device_count: int
    cpu_threads: int
    def memory_on(self, device: int = 0) -> int | None:
        """None for no limit."""
    def time_alone_us(self, command: Command, device: int = 0) -> float:
        """How long it takes with the machine to itself."""

class Forecast:
    """When things end, counted from the batch's arrival. The makespan is infinite if the work cannot fit."""
    makespan_us: float
    h2d_done_us: float
    kernels_done_us: float
    d2h_done_us: float
    cpu_done_us: float

class Planner:
    """A batch of waiting tasks, and the steps that may rewrite it."""
    def target(self) -> Target: ...
    def tasks(self) -> list[int]:
        """At first in the workload's order. The numbers hold within this batch only."""
    def __getitem__(self, task: int, /) -> Task: ...
    def __iter__(self) -> Iterator[int]: ...
    def __len__(self) -> int: ...
    def predecessors(self, task: int, /) -> list[int]:
        """The other waiting tasks that it depends on."""
    def buffers(self) -> list[Buffer]: ...
    def data_for(self, task: int, /) -> list[tuple[int, int]]:
        """The `source` of each task that it takes data from, with the bytes."""
    def order(self, sequence: Sequence[int], /) -> None:
        """Takes a permutation of `tasks()`. Dependencies hold under any order."""
    def place(self, task: int, stream: int, /) -> None:
        """Runs its whole chain on one stream instead of on lanes."""
    def place_on(self, task: int, device: int, /) -> None: ...
    def can_place_on(self, task: int, device: int, /) -> bool: ...
    def tile(self, task: int, weights: Sequence[float], cpu_share: float = 0, threads: int = 1) -> None:
        """Cuts it into a tile for each weight, and gives `cpu_share` of it to that many CPU threads."""
    def can_tile(self, task: int, /) -> bool: ...
    def merge(self, jobs: Sequence[int], /) -> int:
        """Replaces independent jobs by one task with one launch, and returns that task."""
    def can_merge(self, task: int, /) -> bool: ...
    def offload(self, task: int, thread: int = 0, threads: int = 1) -> None:
        """Runs it on that CPU thread, of the `threads` that the plan uses."""
    def can_offload(self, task: int, /) -> bool: ...
    def reject(self, task: int, /) -> None: ...
    def can_reject(self, task: int, /) -> bool: ...
    def cost(self, sequence: Sequence[int] | None = None) -> Forecast:
        """Simulates these tasks in this order, or all as they stand, under a fresh policy's `dispatch`."""
    def copy(self) -> Planner:
        """A trial, whose steps change nothing until it is kept."""
    def keep(self, trial: Planner, /) -> None: ...

class StagingView:
    """A planned batch whose tasks get their buffers one by one. A buffer is resident if it is on the device once all
    that is committed has run."""
    def target(self) -> Target: ...
    def buffers(self) -> list[Buffer]: ...
    def __getitem__(self, task: int, /) -> Task: ...
    def ready(self) -> list[int]:
        """The tasks that can be committed next."""
    def needs(self, task: int, /) -> list[int]: ...
    def lacking(self, task: int, /) -> int:
        """The bytes that would be fetched if it were committed now."""
    def remaining_path_us(self, task: int, /) -> float: ...
    def is_resident(self, buffer: int, /) -> bool: ...
    def is_unfinished(self, buffer: int, /) -> bool:
        """Whether it is resident, has been written, and will be again."""
    def next_use(self, buffer: int, /) -> int | None: ...
    def evictable(self) -> list[int]:
        """The least recently used first."""
    def device(self) -> int:
        """The one that the other methods speak of."""
    def may_run_on(self, task: int, device: int, /) -> bool: ...
    def is_resident_on(self, buffer: int, device: int, /) -> bool: ...
    def fetch_time_us(self, task: int, device: int, /) -> float: ...
    def free_at_us(self, device: int, /) -> float: ...

class Staging(StagingView):
    """The same, with the steps that change it."""
    def turn_to(self, device: int, /) -> None:
        """Tasks that are committed from now on run there, if they may."""
    def commit(self, task: int, /) -> list[int]:
        """Puts a ready task next in the plan, behind its fetches. Returns the tasks that have become ready."""
    def prefetch(self, buffer: int, /) -> None: ...
    def look_ahead(self, lead: float = 2, patience: float = 0) -> None:
        """How early fetches start, and how long a free link waits for a better victim, in multiples of their time."""

class ReadyCommand:
    """A task's next command, which may be issued now."""
    task: int
    index: int
    command: Command
    engine: int
    device: int

class DispatchView:
    """The work in hand. Tasks are numbered in the plan's order."""
    def target(self) -> Target: ...
    def now_us(self) -> float: ...
    def free_memory(self, device: int = 0) -> int | None: ...
    def arrived(self) -> list[int]:
        """The tasks that have come since the last call of `dispatch`."""
    def pending(self, task: int, /) -> Task | None:
        """None once all its commands have been issued."""
    def issued(self, task: int, /) -> int: ...
    def first_ready(self, start: int = 0) -> ReadyCommand | None: ...
    def ready(self) -> list[ReadyCommand]:
        """Those of this moment. Where memory is short, issuing one can leave no room for another."""
    def ready_in(self, task: int, /) -> ReadyCommand | None: ...
    def inputs_finished(self, command: ReadyCommand, /) -> bool:
        """Whether all that it waits for has finished, and not merely been issued."""
    def estimate_us(self, command: ReadyCommand, /) -> float: ...
    def in_flight(self) -> int: ...
    def in_flight_on_engine(self, engine: int, device: int | None = None) -> int: ...
    def in_flight_on_stream(self, stream: int, device: int | None = None) -> int: ...
    def device_of(self, task: int, /) -> int: ...
    def can_place_on(self, task: int, device: int, /) -> bool: ...
    def place_on(self, task: int, device: int, /) -> None: ...
    def lane(self, command: ReadyCommand, /) -> int:
        """Where the plan placed its task, or else its engine's own stream."""
    def issue(self, command: ReadyCommand, stream: int, /) -> None:
        """Plain streams count from 0. -1 is the legacy default stream, and the numbers below it are urgent ones."""
    def issue_unwatched(self, command: ReadyCommand, stream: int, /) -> None:
        """For a policy that keeps each task to one stream and does not react to ends. It spares the host an event."""
    def issue_all(self) -> None:
        """Issues all that is ready, in the plan's order and on lanes."""
    def can_reject(self, task: int, /) -> bool: ...
    def reject(self, task: int, /) -> None: ...

class Schedule:
    makespan_us: float

class Problem:
    """A whole workload, with the tasks that arrive later too."""
    def target(self) -> Target: ...
    def tasks(self) -> list[Task]: ...
    def lower_bound_us(self) -> float: ...
    def schedule(self, policy: str | PythonPolicy, /) -> Schedule:
        """Plans and simulates it under a built-in policy, or another of your own."""

def urgent_stream(number: int) -> int:
    """The stream of high priority with this number."""

def estimate_mean(values: list[float], /) -> tuple[float, float | None]: ...
def set_program_folder(folder: bytes, /) -> None: ...
def amount_in(text: str, /) -> float | None: ...
def size_in(argument: str, text: str, /) -> int: ...
def size_text(size: int, /) -> str: ...


_Loader = Callable[[bytes, bool], tuple[list[Registration], bytes]]

def run_command(arguments: list[bytes], policies: list[Registration], load: _Loader | None,
                /) -> tuple[int, bytes, bytes]: ...
def run_as_program(arguments: list[bytes], load: _Loader, /) -> int: ...
