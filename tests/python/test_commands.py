import json
import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import dovetail
import pytest
from program import command_line

ROOT = Path(__file__).parents[2]
TWO_TASKS = [{"name": "a", "h2d": "10 MB", "kernel": "2 ms"}, {"name": "b", "kernel": "3 ms", "after": ["a"]}]


def test_a_run_has_every_figure_of_the_command_line():
    run = dovetail.simulate("gen:mix", policy="reorder", machine="h200", seed=3)
    printed = command_line("simulate", "gen:mix", "--policy=reorder", "--seed=3", "--json").stdout
    assert run.figures == json.loads(printed)
    assert run.makespan_us == run.figures["makespan_us"]
    assert len(run.commands) == 24 and {"task", "kind", "engine", "start_us", "end_us"} <= set(run.commands)
    assert "<iframe" in run._repr_html_() and "t0" in run.page()


def test_a_list_a_table_and_a_graph_give_the_same_workload():
    pandas, networkx = pytest.importorskip("pandas"), pytest.importorskip("networkx")
    table = pandas.DataFrame({"name": ["a", "b"], "h2d (MB)": [10, None], "after": [[], ["a"]], "stream": [1, None],
                              "kernel": pandas.to_timedelta([2, 3], "ms")})
    graph = networkx.DiGraph([("a", "b")])
    graph.add_node("a", h2d=10_000_000, kernel=timedelta(milliseconds=2))
    graph.add_node("b", kernel="3 ms")
    table["deadline"] = pandas.to_timedelta([9, None], "ms")
    indexed = table.set_index("name"), table.set_index("name", drop=False), table.set_index(["name", "h2d (MB)"])
    for source in (TWO_TASKS, {"tasks": TWO_TASKS}, table, *indexed, graph):
        run = dovetail.simulate(source, machine="ideal")
        assert (run.makespan_us, list(run.commands.task)) == (6000, ["a", "a", "b"])
    graph.edges["a", "b"]["weight"] = 3
    with pytest.raises(dovetail.InputError, match="takes only 'data'"):
        dovetail.Workload(graph)


def test_a_machine_may_be_a_dict_that_names_a_file_here():
    dovetail.Machine({"base": "ideal", "h2d": {"bandwidth": "5 GB/s"}}).save("slow.json")
    assert dovetail.simulate(TWO_TASKS, machine={"base": "slow.json"}).makespan_us == 7000


def test_bad_input_raises_the_command_lines_message():
    with pytest.raises(dovetail.InputError) as caught:
        dovetail.simulate("gen:mix", policy="reoder")
    assert f"dovetail: {caught.value}\n" == command_line("simulate", "gen:mix", "--policy=reoder").stderr
    with pytest.raises(ValueError, match="^workload: .*kernal"):
        dovetail.simulate([{"kernal": "1 ms"}])
    with pytest.raises(dovetail.InputError, match="unknown option"):
        dovetail.simulate("gen:mix", sead=1)


def test_notes_are_warnings():
    Path("tasks.csv").write_text("name,kernel,owner\na,1 ms,me\n")
    with pytest.warns(dovetail.DovetailWarning, match="owner"):
        dovetail.simulate("tasks.csv")


def test_a_saved_run_opens_again_and_is_not_replaced():
    first, second = (dovetail.simulate(TWO_TASKS, machine=each) for each in ("ideal", "h200"))
    first.save("run.json")
    with pytest.raises(FileExistsError):
        second.save("run.json")
    assert dovetail.load_run("run.json").commands.equals(first.commands)
    compared = dovetail.compare("run.json", second)
    assert (compared.a_us, compared.b_us, len(compared.commands)) == (6000, second.makespan_us, 3)
    assert dovetail.simulate(first, machine=first).makespan_us == 6000


def test_traces_are_inspected_and_changed():
    trace = ROOT / "experiments/traces/mlp-pageable.json.gz"
    if "simdjson           none" in command_line("--version").stdout:
        pytest.skip("built without simdjson")
    assert "pageable_copies" in list(dovetail.inspect(trace).findings.kind)
    assert dovetail.whatif(trace, pinned=True, streams=3).speedup > 2


def test_a_policy_in_python_runs_on_a_gpu():
    class Backwards(dovetail.Policy):
        def plan(self, waiting):
            waiting.order(waiting.tasks()[::-1])

        def dispatch(self, view):
            view.issue_all()

    try:
        runs = [dovetail.run("gen:mix", Backwards, repeats=1, attempts=1, replay=each) for each in (False, True)]
    except dovetail.NoGpuError:
        pytest.skip("there is no GPU")
    assert all(each.verified for each in runs)


def test_ctrl_c_ends_a_long_search_and_other_threads_run_meanwhile():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        dovetail.simulate("gen:layered:layers=40,width=40", policy="auto:budget=10min")
    assert dovetail.simulate(TWO_TASKS, machine="ideal").makespan_us == 6000


def test_the_manuals_examples_run():
    blocks = [each.partition("```")[0] for each in (ROOT / "docs/python.md").read_text().split("```python\n")[1:]]
    assert len(blocks) > 3
    Path("manual.py").write_text("\n".join(blocks))
    subprocess.run([sys.executable, "manual.py"], check=True)


def test_the_tutorial_runs():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    client = nbclient.NotebookClient(notebook, timeout=300)
    client.execute(env={key: value for key, value in os.environ.items() if key != "MPLBACKEND"})
    shown = {kind for cell in notebook.cells for each in cell.get("outputs", []) for kind in each.get("data", {})}
    assert {"text/html", "image/png"} <= shown


def test_a_machine_or_a_workload_shows_where_it_is_from():
    assert repr(dovetail.Machine("h100")) == "<Machine 'h100'>"
    assert repr(dovetail.Workload([])) == "<Workload from 2 bytes of json>"
