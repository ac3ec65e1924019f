import dataclasses
import random

import pytest
from dovetail.torch._choice import best_plan
from dovetail.torch._plans import plan_with
from dovetail.torch._recording import Footprint, Recording, Step
from dovetail.torch._ring import ALIGNMENT, Ring
from dovetail.torch._stopwatch import waiting_steps_of

MIB = 1 << 20


def recording_of(sizes, gpu_us, host_us=0, rate=55e9, waits=()):
    steps = [Step((each,), time_us, host_us, each in waits) for each, time_us in enumerate(gpu_us)]
    numbers = range(len(sizes))
    footprint = Footprint([f"w{each}" for each in numbers], sizes, [(each,) for each in numbers], 0)
    return Recording(footprint, steps, rate, 0)


def spread_evenly(sizes, streamed_bytes):
    """The weights that stay if the streamed bytes keep in step with all bytes."""
    stays, seen, streamed = set(), 0, 0
    for weight, size in enumerate(sizes):
        seen += size
        if streamed >= streamed_bytes * seen / sum(sizes):
            stays.add(weight)
        else:
            streamed += size
    return frozenset(stays)


@pytest.mark.parametrize("seed", range(20))
def test_the_ring_has_each_operations_weights_whole_in_any_order(seed):
    chance = random.Random(seed)
    sizes = [ALIGNMENT * chance.randint(1, 9) for _ in range(12)]
    uses = [tuple(chance.sample(range(12), chance.randint(1, 3))) for _ in range(20)]
    room = max(sum(sizes[each] for each in use) for use in uses) + ALIGNMENT * chance.randint(0, 20)
    ring, cells = Ring(room, sizes, uses[:15]), [None] * (room // ALIGNMENT)

    def cells_of(weight):
        return range(ring.offsets[weight] // ALIGNMENT, (ring.offsets[weight] + sizes[weight]) // ALIGNMENT)

    def fetch(weights):
        for weight in weights:
            for cell in cells_of(weight):
                cells[cell] = weight

    for use in 2 * uses[:15] + chance.choices(uses, k=200) + uses[:15]:
        fetch(ring.begin(use))
        assert all(cells[cell] == weight for weight in use for cell in cells_of(weight))
        fetch(ring.end(use))


def test_the_ring_fetches_ahead_again_after_a_skip():
    ring = Ring(2 * ALIGNMENT, [ALIGNMENT] * 6, [(each,) for each in range(6)])
    fetches = [(ring.begin((each,)), ring.end((each,))) for each in (0, 1, 4, 5, 0)]
    assert fetches == [([0], [1, 2]), ([], [3]), ([4], [5, 0]), ([], [1]), ([], [2])]


@pytest.mark.parametrize("stays, room, options, expected_ms", [
    ([0, 1, 2, 3], 0, {}, 4 * 30),
    ([], 1, {}, 4 * (30 + 10)),  # Each fetch waits for the room.
    ([], 2, {}, 4 * 30 + 10),  # Only the fetch after the last kernel is not hidden.
    ([1, 3], 1, {}, 4 * 30),
    ([0, 1, 2, 3], 0, {"host_us": 50_000}, 4 * 50),
    ([0, 1, 2, 3], 0, {"host_us": 40_000, "waits": [3]}, 4 * 40),
    ([1, 3], 1, {"rate": 2_000 * MIB}, 30 + 50 + 30 + 50),
])
def test_predictions_agree_with_cases_worked_by_hand(stays, room, options, expected_ms):
    size = 100 * MIB
    recording = recording_of([size] * 4, [30_000] * 4, **{"rate": 10_000 * MIB, **options})
    plan = plan_with(recording, (len(stays) + room) * size, frozenset(stays))
    assert plan.predicted_us / 1000 == pytest.approx(expected_ms, rel=0.002)
    assert plan.fetched_bytes == (4 - len(stays)) * size


@pytest.mark.parametrize("slowness", [1, 0.5, 3])
def test_a_pass_with_plain_weights_shows_the_hidden_cost_at_any_speed_of_the_host(slowness):
    # Ten operations take 20 us each. A stand-in adds 30 us that are seen, and 10 us that are not.
    recording = dataclasses.replace(recording_of([MIB] * 10, [1] * 10, 20 + 10), streaming_us=30)
    corrected = recording.with_plain_pass(4, slowness * (10 * 20 + 4 * 10), slowness * 30)
    assert corrected.streaming_us == pytest.approx(slowness * 40)
    assert [step.host_us for step in corrected.steps] == pytest.approx([slowness * 20] * 10)


def test_steps_that_wait_keep_their_places_where_weights_are_plain():
    steps = [Step(weights, waits_for_gpu=place in (1, 4, 6))
             for place, weights in enumerate([(), (0,), (), (1,), (), (2,), ()])]
    assert waiting_steps_of(steps) == {1, 4, 6}
    assert waiting_steps_of(steps, {0}) == {0, 2, 4}
    assert waiting_steps_of(steps, {1, 2}) == {1, 2}


DECODER = [1000] + 12 * [32, 8, 8, 32, 112, 112, 112] + [1000]


@pytest.mark.parametrize("sizes", [48 * [128], DECODER], ids=["equal", "decoder"])
@pytest.mark.parametrize("us_per_mib", [1.5, 12.5, 30])
@pytest.mark.parametrize("share", [0.25, 0.5, 0.8])
def test_the_plan_is_within_3_percent_of_the_best_even_spread(sizes, us_per_mib, share):
    recording = recording_of([each * MIB for each in sizes], [each * us_per_mib for each in sizes], 30)
    footprint, memory = recording.footprint, int(sum(sizes) * MIB * share)
    spreads = {spread_evenly(footprint.sizes, sum(footprint.sizes) * step / 48) for step in range(49)}
    by_hand = min(plan_with(recording, memory, stays).predicted_us for stays in spreads
                  if footprint.size_of(stays) + footprint.least_room(stays) <= memory)
    plan = best_plan(recording, memory)
    assert plan.predicted_us <= 1.03 * by_hand


def test_a_plan_for_a_slow_host_stays_good_when_it_speeds_up():
    recording = dataclasses.replace(recording_of(64 * [12 * MIB], 64 * [350], 500), streaming_us=300)
    memory = 32 * 12 * MIB
    stays = frozenset(int(name[1:]) for name in best_plan(recording, memory).stays)
    assert plan_with(recording.with_host_scaled(0.3), memory, stays).predicted_us < 1.1 * 64 * 350


def test_a_plan_leaves_room_for_the_rounding_of_its_block_to_whole_pages():
    recording = recording_of([11 * MIB] * 8, [100] * 8)
    assert recording.footprint.least_memory() == 12 * MIB
    plan = best_plan(recording, 48 * MIB - 1)
    assert plan.room + 11 * MIB * len(plan.stays) == 46 * MIB
