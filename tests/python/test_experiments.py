import concurrent.futures
import math
import os
import signal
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
    assert results.paired("reorder").equal.tolist() == [6]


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
