"""Each test of a model runs on a fake card, and again on a GPU if there is one."""

import contextlib
import time
import weakref

import pytest
import torch
from dovetail.torch import _offloading


class FakeMark:
    def __init__(self):
        self.time = time.perf_counter()

    def query(self):
        return False

    def elapsed_time(self, later):
        return (later.time - self.time) * 1000


class FakeCard:
    """Its memory is the host's. A fetch spoils its target at once and fills it only when something waits for it."""

    def __init__(self, device):
        self.device = torch.device("cpu")
        self.held = self.most_held = self.fetched = 0
        self.pinned_sizes = []
        self._queue = []
        self._done = 0

    def as_current(self):
        return contextlib.nullcontext()

    def pinned(self, size):
        self.pinned_sizes.append(size)
        return torch.zeros(size, dtype=torch.uint8)

    def allocate(self, size):
        block = torch.full((size,), 255, dtype=torch.uint8)
        self._count(size)
        weakref.finalize(block.untyped_storage(), self._count, -size)
        return block

    def _count(self, size):
        self.held += size
        self.most_held = max(self.most_held, self.held)

    def fetch(self, copies):
        for target, _ in copies:
            target.fill_(255)
            self.fetched += len(target)
        first = self._done + len(self._queue)
        self._queue += copies
        return range(first + 1, first + 1 + len(copies))

    def wait(self, fetch_end):
        while self._done < fetch_end:
            target, source = self._queue.pop(0)
            target.copy_(source)
            self._done += 1

    def synchronize(self):
        self.wait(self._done + len(self._queue))

    def mark(self):
        return FakeMark()

    def follow_caller(self, block):
        pass

    def hold(self, time_us):
        pass


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr("dovetail.torch._timing._SAMPLING_US", 0)
    torch.manual_seed(1)


@pytest.fixture
def fake_cards(monkeypatch):
    """Those that `offload` has made."""
    made = []
    monkeypatch.setattr(_offloading, "Card", lambda device: made.append(FakeCard(device)) or made[-1])
    return made


@pytest.fixture
def gpu():
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return "cuda"


@pytest.fixture(params=["fake", "gpu"])
def device(request):
    if request.param == "gpu":
        return request.getfixturevalue("gpu")
    request.getfixturevalue("fake_cards")
    return "cpu"
