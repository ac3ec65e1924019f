import concurrent.futures
import importlib
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import dovetail
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::dovetail.DovetailWarning")


def policy_that_orders(backwards):
    class Ordered(dovetail.Policy):
        def __init__(self, every=1):
            self.every = every

        def plan(self, waiting):
            waiting.order(sorted(waiting.tasks(), key=lambda task: (task % self.every, task), reverse=backwards))

    return Ordered


def spec_with(policy):
    return {"workloads": [{"generate": "mix", "tasks": [4, 8]}], "seeds": 3,
            "policies": ["serial", "in-order", {"policy": policy, "every": [1, 2]}]}


def test_a_sweep_runs_again_only_what_has_changed():
    assert dovetail.sweep(spec_with(policy_that_orders(False)), "out").ran == 24
    assert dovetail.sweep(spec_with(policy_that_orders(False)), "out").ran == 0
    changed = dovetail.sweep(spec_with(policy_that_orders(True)), "out")
    assert changed.ran == 12
    assert changed.cases.makespan_us.iloc[-1] == dovetail.simulate(
        "gen:mix:tasks=8", policy_that_orders(True)(2), seed=2).makespan_us


def test_a_sweep_has_the_figures_of_each_class():
    work = [{"kernel": "2 ms", "deadline": "1 ms", "class": "-late"}]
    results = dovetail.sweep({"workloads": [work], "machines": "ideal", "policies": ["serial", "clockwork"]})
    latency = results.table("-late.latency_p99_us").iloc[0]
    assert latency["serial"] == 2000 and math.isnan(latency["clockwork"])
    assert results.paired("serial", "-late.rejected").loc["clockwork"].difference == 1


def test_tables_pairs_and_plots():
    jobs = [[{"h2d": "1 ms", "kernel": "1 ms", "repeat": count}] for count in (1, 3)]
    results = dovetail.sweep({"workloads": jobs, "machines": "ideal", "policies": ["serial", "in-order"]})
    assert results.table()[["serial", "in-order"]].values.tolist() == [[2000, 2000], [6000, 4000]]
    row = results.paired("serial").loc["in-order"]
    assert (row.pairs, row.lower, row.equal, row.difference) == (2, 1, 1, -1000)
    assert row.ratio == pytest.approx(math.sqrt(2 / 3))
    assert row.difference_high_95 == pytest.approx(-1000 + 12.706 * 1000, rel=1e-3)

    pytest.importorskip("matplotlib")
    axes = dovetail.sweep(spec_with(policy_that_orders(False))).plot("workload.tasks")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Tasks", "Makespan (µs)")
    assert axes.get_legend_handles_labels()[1] == ["serial", "in-order", "ordered:every=1", "ordered:every=2"]


def test_an_executor_gives_the_same_table_and_keeps_the_journal():
    spec = spec_with(policy_that_orders(True))
    with concurrent.futures.ThreadPoolExecutor(2) as executor:
        first, again = (dovetail.sweep(spec, "out", executor=executor, shards=5) for _ in range(2))
    assert (first.ran, again.ran) == (24, 0)
    assert first.cases.equals(dovetail.sweep(spec).cases)


def test_a_dask_cluster_finishes_although_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    mark, test_process = str(tmp_path / "killed"), os.getpid()

    class KillsItsWorkerOnce(dovetail.Policy):
        def plan(self, waiting):
            try:
                os.mkdir(mark)
            except FileExistsError:
                return
            assert os.getppid() != test_process
            os.kill(os.getppid(), signal.SIGKILL)

    spec = {"workloads": ["gen:mix"], "seeds": 6, "policies": ["reorder:method=none", KillsItsWorkerOnce]}
    with distributed.LocalCluster(n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
                                  local_directory=str(tmp_path)) as cluster, distributed.Client(cluster) as client:
        results = dovetail.sweep(spec, "out", executor=client.get_executor(pure=False), shards=6)
    assert os.path.isdir(mark) and results.ok == 12
    assert results.paired("reorder:method=none").equal.tolist() == [6]


def test_a_class_is_graded_whatever_its_submissions_do():
    hooks = {"plain": "pass", "better": "waiting.order(waiting.tasks()[::-1])", "raises": "1 / 0",
             "exits": "__import__('os')._exit(0)", "misspelt": "def"}
    Path("class").mkdir()
    for name, body in hooks.items():
        Path(f"class/{name}.py").write_text(
            f"import dovetail\nclass Mine(dovetail.Policy):\n    def plan(self, waiting):\n        {body}\n")
    jobs = [{"h2d": "3 ms", "kernel": "1 ms"}, {"h2d": "1 ms", "kernel": "3 ms"}]
    table = dovetail.grade("class", {"two": jobs}, "ideal", checks=5).set_index("submission")
    assert table.two.dropna().to_dict() == {"better.py": 5000, "plain.py": 7000}
    assert list(table.index[:2]) == ["better.py", "plain.py"] and table.score["better.py"] == 1
    assert "ZeroDivisionError" in table.message["raises.py"] and "SyntaxError" in table.message["misspelt.py"]
    assert table.status["exits.py"] == "failed"

    Path("slow").mkdir()
    Path("slow/hangs.py").write_text("while True: pass\n")
    assert "did not end" in dovetail.grade("slow", ["gen:mix"], timeout_s=1).message[0]


STUDY = """
import dataclasses, functools, dovetail, steps
@functools.cache
def cached(): return 1
def times(a, b): return a * b
scaled = functools.partial(times, 1)
@dataclasses.dataclass
class Stepped(dovetail.Policy):
    unused: int | None = None
    def plan(self, waiting):
        import late_steps
        waiting.order(waiting.tasks()[::steps.STEP * late_steps.STEP * cached() * scaled(self.unused or 1)])
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in (("steps", "STEP = 1"), ("late_steps", "STEP = 1"), ("study", STUDY)):
        Path(f"{name}.py").write_text(text)
        monkeypatch.delitem(sys.modules, name, raising=False)
    importlib.invalidate_caches()
    return importlib.import_module("study")


@pytest.mark.parametrize("edit", ["steps.STEP = -1", "import late_steps; late_steps.STEP = -1",
                                  "cached = functools.cache(lambda: -1)", "scaled = functools.partial(times, -1)"])
def test_a_sweep_sees_a_change_to_whatever_a_policy_uses(study, edit):
    spec = {"workloads": ["gen:mix"], "policies": [{"policy": study.Stepped, "unused": 1}]}
    before = dovetail.sweep(spec, "out").cases.makespan_us[0]
    study.tasks = "a global that only shares its name with a method"
    assert dovetail.sweep(spec, "out").ran == 0
    exec(edit, vars(study))
    after = dovetail.sweep(spec, "out").cases.makespan_us[0]
    assert before != after == dovetail.simulate("gen:mix", study.Stepped).makespan_us


def test_a_worker_with_an_older_policy_refuses_it(study):
    spec = {"workloads": ["gen:mix"], "policies": [study.Stepped]}
    with concurrent.futures.ProcessPoolExecutor(1) as executor:
        assert dovetail.sweep(spec, "out", executor=executor, shards=1).ok == 1
        study.steps.STEP = -1
        with pytest.raises(dovetail.RunError, match="another version"):
            dovetail.sweep(spec, "out", executor=executor, shards=1)
    assert dovetail.sweep(spec, "out").ran == 1


def test_the_command_line_sees_a_change_to_what_a_plugin_imports(study):
    def cases_run():
        words = [sys.executable, "-B", "-m", "dovetail", "sweep", "spec.json", "--plugin=study.py", "--json"]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split('"ran": ')[1][0]

    Path("spec.json").write_text('{"workloads": ["gen:mix"], "policies": ["stepped"]}')
    assert [cases_run(), cases_run()] == ["1", "0"]
    Path("steps.py").write_text("STEP = -1")
    assert cases_run() == "1"


def test_seeds_that_change_nothing_count_once_and_rates_are_plotted_to_scale():
    results = dovetail.sweep({"workloads": [[{"h2d": "1 MB", "kernel": "1 ms", "repeat": 2}]], "seeds": 4,
                              "machines": {"base": "ideal", "h2d.bandwidth": ["5 GB/s", "10 GB/s", "40 GB/s"]},
                              "policies": ["serial", "in-order:streams=2"]})
    assert results.paired("in-order:streams=2").pairs.tolist() == [3]
    pytest.importorskip("matplotlib")
    assert results.plot("machine.h2d.bandwidth").lines[0].get_xdata().tolist() == [5e9, 10e9, 40e9]
    one_seed = dovetail.sweep({"workloads": [{"generate": "mix", "tasks": [2, 4]}], "policies": "serial"})
    assert one_seed.plot("workload.tasks").lines[0].get_xdata().tolist() == [2, 4]
