#!/usr/bin/env python3
"""Records PyTorch programs for score.py: each one's trace, and its untraced times as it is and with changes.

It needs a GPU, PyTorch and torchvision.
"""

import argparse
import gzip
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

from loops import Loops
from programs import FITTING, UNSEEN

Loop = Callable[[], None]
WARM_UPS = 3
PROBE_BYTES = 96 << 20
KEPT_ARGUMENTS = ("correlation", "device", "stream", "bytes", "grid", "blocks per SM", "est. achieved occupancy %",
                  "block", "registers per thread", "shared memory", "graph id")


def link_probes() -> dict[str, Loop]:
    """Loops that each move the same number of bytes up, down, or both ways at once."""
    hosts = [torch.ones(PROBE_BYTES, dtype=torch.uint8).pin_memory() for _ in range(2)]
    devices = [each.cuda() for each in hosts]
    other = torch.cuda.Stream()

    def up() -> None:
        devices[0].copy_(hosts[0], non_blocking=True)

    def down() -> None:
        with torch.cuda.stream(other):
            hosts[1].copy_(devices[1], non_blocking=True)

    def both() -> None:
        up()
        down()

    return {"h2d": up, "d2h": down, "both": both}


def median_times_us(loops: dict[str, Loop], repeats: int) -> dict[str, float]:
    """The loops take turns. Each timed run follows another of the same loop, as a traced one does."""
    times: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(repeats):
        for name, loop in loops.items():
            for _ in range(2):
                start = time.perf_counter()
                loop()
                torch.cuda.synchronize()
            times[name].append(1e6 * (time.perf_counter() - start))
    return {name: round(statistics.median(each), 1) for name, each in times.items()}


def slimmed(trace: dict[str, Any]) -> dict[str, Any]:
    """Keeps the events and the members that Dovetail reads."""
    events = [each for each in trace["traceEvents"] if each["ph"] == "X" and each.get("cat") != "Trace"]
    origin = min(each["ts"] for each in events)
    for each in events:
        each["ts"] = round(each["ts"] - origin, 3)
        each["args"] = {key: value for key, value in each.get("args", {}).items() if key in KEPT_ARGUMENTS}
    return {"schemaVersion": 1, "deviceProperties": trace["deviceProperties"], "traceEvents": events}


def record(loop: Loop, path: Path) -> None:
    """Traces one run after the profiler has warmed up, as PyTorch's manual advises."""
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=1)
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], schedule=schedule) as profiler:
        for _ in range(2):
            loop()
            torch.cuda.synchronize()
            profiler.step()
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        trace = slimmed(json.loads(Path(folder, "trace.json").read_text()))
    path.write_bytes(gzip.compress(json.dumps(trace, separators=(",", ":")).encode(), mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", choices=["fitting", "unseen"])
    parser.add_argument("output", type=Path, help="a folder for the traces and times.json")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--trace-changes", action="store_true", help="also trace the changed programs, to study a miss")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    given.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    probes = link_probes()
    results: dict[str, Any] = {}
    traced: dict[str, Loop] = {}
    # All timing comes first, since calls stay slower once the profiler has been attached.
    for name, program in (FITTING if given.programs == "fitting" else UNSEEN).items():
        data = Loops(program)
        loops = {change: data.with_change(change) for change in ("", *program.changes)}
        for loop in WARM_UPS * list(loops.values()):
            loop()
            torch.cuda.synchronize()
        times = median_times_us(loops | probes, given.repeats)
        rates = {way: round(PROBE_BYTES / times.pop(way) / 1e3, 2) for way in probes}
        results[name] = {"untraced_us": times.pop(""), "changed_us": times, "link_gb_per_s": rates}
        print(name, results[name], flush=True)
        traced |= {f"{name}.{change}" if change else name: loop for change, loop in loops.items()
                   if given.trace_changes or not change}
    about = {"card": torch.cuda.get_device_name(), "pytorch": torch.__version__, "programs": results}
    (given.output / "times.json").write_text(json.dumps(about, indent=1) + "\n")
    for name, loop in traced.items():
        record(loop, given.output / f"{name}.json.gz")


if __name__ == "__main__":
    main()
