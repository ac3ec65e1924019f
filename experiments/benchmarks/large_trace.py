#!/usr/bin/env python3
"""Times `dovetail inspect` against Python's json.load, on a trace that is repeated until it has a given size."""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def shifted(event: dict[str, Any], microseconds: float, calls: int) -> dict[str, Any]:
    moved = {**event, "ts": round(event["ts"] + microseconds, 3)}
    if "correlation" in event.get("args", {}):
        moved["args"] = {**event["args"], "correlation": event["args"]["correlation"] + calls}
    return moved


def enlarge(sample: Path, target: Path, size: int) -> None:
    data = sample.read_bytes()
    trace = json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    events = [event for event in trace.pop("traceEvents") if event["ph"] != "M"]
    period = max(event["ts"] + event.get("dur", 0) for event in events) - min(event["ts"] for event in events)
    calls = 1 + max(event.get("args", {}).get("correlation", 0) for event in events)
    with target.open("w") as out:
        out.write(json.dumps(trace)[:-1] + ', "traceEvents": [\n')
        turn = 0
        while out.tell() < size:
            lines = (json.dumps(shifted(event, turn * period, turn * calls)) for event in events)
            out.write((",\n" if turn else "") + ",\n".join(lines))
            turn += 1
        out.write("\n]}\n")


def cost_of(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dovetail")
    parser.add_argument("sample", type=Path, help="a trace of PyTorch's profiler")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()

    # The rival reads bytes with its collector off, which is the fastest way, and leaves without cleaning up.
    load = "import gc, json, os, sys; gc.disable(); kept = json.load(open(sys.argv[1], 'rb')); os._exit(0)"
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / "large.json"
        enlarge(given.sample, large, given.megabytes * 10**6)
        commands = [[given.dovetail, "inspect", str(large)], [sys.executable, "-c", load, str(large)]]
        rounds = [[cost_of(command) for command in commands] for _ in range(given.repeats)]
    ours, rival = (Cost._make(statistics.median(each) for each in zip(*costs)) for costs in zip(*rounds))
    print(f"inspect    {ours.seconds:6.2f} s {ours.peak_mb:6.0f} MB")
    print(f"json.load  {rival.seconds:6.2f} s {rival.peak_mb:6.0f} MB")
    print(f"ratio      {ours.seconds / rival.seconds:6.2f}   {ours.peak_mb / rival.peak_mb:6.2f}")


if __name__ == "__main__":
    main()
