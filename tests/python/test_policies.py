import traceback
from pathlib import Path

import dovetail
import pytest
from program import command_line


class ShortestFirst(dovetail.Policy):
    name = "shortest"

    def __init__(self, backwards=False):
        self.backwards = backwards

    def plan(self, waiting):
        waiting.order(sorted(waiting.tasks(), key=lambda task: waiting[task].commands[0].bytes, reverse=self.backwards))


class PlainStreams(dovetail.Policy):
    def __init__(self, streams=4):
        self.streams = streams

    def dispatch(self, view):
        while command := view.first_ready():
            view.issue_unwatched(command, view.pending(command.task).source % self.streams)


class Broken(dovetail.Policy):
    def plan(self, waiting):
        self.divide()

    def divide(self):
        return 1 / 0


@pytest.mark.parametrize("seed", range(3))
def test_a_policy_gives_the_timeline_of_its_twin_in_cpp(seed):
    class Tiles(dovetail.Policy):
        def plan(self, waiting):
            trial = waiting.copy()
            trial.tile(0, [1] * 4)
            assert len(waiting.tasks()) == 1 and trial.cost().makespan_us < waiting.cost().makespan_us
            waiting.keep(trial)

    divisible = [{"h2d": "40 MB", "kernel": f"{seed + 1} ms", "d2h": "20 MB", "divisible": True}]
    for workload, own, twin in [("gen:mix:tasks=30", PlainStreams(3), "in-order:streams=3"),
                                ("gen:layered", dovetail.Policy, "reorder:method=none"),
                                (divisible, Tiles, "split:chunks=4")]:
        first, second = (dovetail.simulate(workload, each, seed=seed) for each in (own, twin))
        assert first.commands.equals(second.commands)


def test_stage_and_victim_decide_what_is_fetched():
    class KeepsTheFirst(dovetail.Policy):
        def stage(self, batch):
            while batch.ready():
                batch.commit(batch.ready()[0])

        def victim(self, batch):
            return batch.evictable()[-1]

    class KeepsTheLast(dovetail.Policy):
        def victim(self, batch):
            return batch.evictable()[0]

    work = {"buffers": [{"name": each, "size": "10 MB"} for each in "abc"],
            "tasks": [{"kernel": "1 ms", "reads": [each]} for each in "abcab"]}
    machine = {"base": "ideal", "memory": "20 MB"}
    assert [dovetail.simulate(work, each, machine).h2d_bytes for each in (KeepsTheFirst, KeepsTheLast)] == [4e7, 5e7]


def test_search_picks_among_whole_schedules():
    class Best(dovetail.Policy):
        def search(self, problem):
            return min(map(problem.schedule, ["serial", ShortestFirst, "reorder"]), key=lambda each: each.makespan_us)

    assert dovetail.simulate("gen:mix", Best).makespan_us == dovetail.simulate("gen:mix", "reorder").makespan_us


def test_an_exception_reaches_the_caller_with_its_traceback():
    for call in (dovetail.simulate, dovetail.rank):
        with pytest.raises(ZeroDivisionError) as caught:
            call("gen:mix", Broken)
        assert [each.name for each in traceback.extract_tb(caught.tb)][-2:] == ["plan", "divide"]


def test_a_policy_may_decline_and_may_not_break_a_rule():
    class Declines(dovetail.Policy):
        def plan(self, waiting):
            raise dovetail.InputError("not this one")

    class LosesATask(dovetail.Policy):
        def plan(self, waiting):
            waiting.order(waiting.tasks()[1:])

    assert "not this one" in dovetail.rank("gen:mix", Declines).refused.set_index("policy").cause["declines"]
    with pytest.raises(dovetail.RunError, match="loses-a-task"):
        dovetail.simulate("gen:mix", LosesATask)


def test_a_beginners_slips_do_not_pass_for_a_policy():
    class Returns(dovetail.Policy):
        def plan(self, waiting):
            return sorted(waiting)

    class Misspelt(dovetail.Policy):
        def Plan(self, waiting):
            pass

    with pytest.raises(dovetail.RunError, match="must return nothing"):
        dovetail.simulate("gen:mix", Returns)
    with pytest.warns(dovetail.DovetailWarning, match="did you mean plan"):
        dovetail.simulate("gen:mix", Misspelt)


def test_search_may_catch_the_exception_of_a_policy_that_it_tries():
    class Careful(dovetail.Policy):
        def search(self, problem):
            with pytest.raises(ZeroDivisionError):
                problem.schedule(Broken)
            return problem.schedule("serial")

    assert dovetail.simulate("gen:mix", Careful).makespan_us == dovetail.simulate("gen:mix", "serial").makespan_us


def test_what_a_policy_keeps_stays_safe():
    kept = {}

    class Keeper(dovetail.Policy):
        def plan(self, waiting):
            kept.update(waiting=waiting, trial=waiting.copy(), task=waiting[0], target=waiting.target())

        def dispatch(self, view):
            kept["view"] = view
            if command := view.first_ready():
                view.issue(command, 0)
                with pytest.raises(dovetail.RunError, match="has been issued"):
                    view.issue(command, 0)

    dovetail.simulate("gen:mix", Keeper)
    assert kept["task"].name == "t0" and kept["target"].time_alone_us(kept["task"].commands[0]) > 0
    for late_use in (kept["waiting"].tasks, kept["trial"].cost, kept["view"].first_ready):
        with pytest.raises(dovetail.RunError, match="only until that hook returns"):
            late_use()


def test_instances_of_one_class_are_ranked_side_by_side():
    ranked = dovetail.rank("gen:mix", [ShortestFirst(), ShortestFirst(True)]).policies.set_index("policy").makespan_us
    assert ranked["shortest-no2"] == dovetail.simulate("gen:mix", ShortestFirst(True)).makespan_us
    assert ranked["shortest-no2"] != ranked["shortest-no1"]


@pytest.mark.filterwarnings("ignore::dovetail.DovetailWarning")
def test_check_policy_and_duel_take_a_class():
    assert dovetail.check_policy(ShortestFirst, count=40).failure is None
    assert "ZeroDivisionError" in dovetail.check_policy(Broken, count=2).failure["cause"]
    found = dovetail.duel(ShortestFirst, "reorder", tries=100, traits="none")
    assert found.ratio > 1
    assert dovetail.simulate(found.workload, ShortestFirst).makespan_us == pytest.approx(found.a_us)


def test_the_command_line_starts_and_loads_a_python_file():
    assert command_line("new-policy", "mine", "--python").returncode == 0
    plugin = "--plugin=mine/policy.py"
    assert "keeps the contract" in command_line("check-policy", "mine", "--count=30", plugin).stdout
    assert "\n  mine " in command_line("rank", "gen:mix", plugin).stdout
    Path("mine/policy.py").write_text(Path("mine/policy.py").read_text().replace("waiting.order", "waiting.sort"))
    failed = command_line("simulate", "gen:mix", "--policy=mine", plugin)
    assert failed.returncode == 1 and "AttributeError" in failed.stderr and "mine/policy.py:11" in failed.stderr


def play(environment, choose, seed):
    observation, info = environment.reset(seed=seed)
    total, has_ended = 0, False
    while not has_ended:
        observation, reward, has_ended, _, info = environment.step(choose(observation[info["action_mask"]]))
        total += reward
    return total, info["run"]


def test_an_agent_can_play_a_built_in_policy():
    environment = dovetail.SchedulingEnv("gen:mix", "ideal")
    environment.reset()  # An episode may be left unfinished.
    first = play(environment, lambda rows: 0, seed=5)
    assert first[0] == pytest.approx(-dovetail.simulate("gen:mix", "earliest-deadline", "ideal", seed=5).makespan_us)
    last = play(dovetail.SchedulingEnv("gen:mix", "h200"), lambda rows: len(rows) - 1, seed=5)
    assert last[0] == pytest.approx(-last[1].makespan_us) and last[1].commands.task[0] == "t7"
    with pytest.raises(dovetail.RunError, match="call reset"):
        environment.step(0)
    assert play(dovetail.SchedulingEnv([{"kernel": "1 ms"}], "ideal"), lambda rows: 0, seed=0)[0] == -1000
