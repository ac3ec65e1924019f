#!/usr/bin/env python3
"""Prints how near `dovetail whatif` comes to the real times of the programs that record.py has recorded."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple


class Score(NamedTuple):
    error: float
    is_within_range: bool
    width: float
    is_trusted: bool


def options_for(change: str) -> list[str]:
    return " ".join("--streams 3" if cure == "streams" else f"--{cure}" for cure in change.split("+")).split()


def score_of(dovetail: str, trace: Path, options: list[str], real_us: float) -> Score:
    command = [dovetail, "whatif", str(trace), *options, "--json"]
    answer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False).stdout)
    low, high, predicted = answer["low_us"], answer["high_us"], answer["makespan_us"]
    width = 100 * (high - low) / predicted
    return Score(100 * (predicted / real_us - 1), low <= real_us <= high, width, not answer["too_distorted"])


def in_words(score: Score) -> str:
    marks = ("" if score.is_within_range else " outside") + ("" if score.is_trusted else " untrusted")
    return f"{score.error:+6.1f}% width {score.width:3.0f}%{marks:18}"


def print_summary(title: str, scores: list[Score]) -> None:
    errors = [abs(each.error) for each in scores]
    print(
        f"{title}: {len(scores)} changes, median error {statistics.median(errors):.1f}%, "
        f"{sum(each <= 10 for each in errors)} within 10%, "
        f"{sum(each.is_within_range for each in scores)} within the range, "
        f"median width {statistics.median(each.width for each in scores):.1f}%, "
        f"{sum(not each.is_trusted for each in scores)} untrusted"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dovetail")
    parser.add_argument("folder", type=Path, help="with the traces and times.json")
    given = parser.parse_args()
    alone: list[Score] = []
    informed: list[Score] = []
    print(f"{'':44} {'real us':>8}  {'from the trace alone':36} with --untraced")
    for name, times in json.loads((given.folder / "times.json").read_text())["programs"].items():
        trace = given.folder / f"{name}.json.gz"
        for change, real_us in times["changed_us"].items():
            options = options_for(change)
            alone.append(score_of(given.dovetail, trace, options, real_us))
            options += ["--untraced", f"{times['untraced_us']}us"]
            informed.append(score_of(given.dovetail, trace, options, real_us))
            print(f"{name + ' ' + change:44} {real_us:8.0f}  {in_words(alone[-1])} {in_words(informed[-1])}".rstrip())
    print_summary("From the trace alone", alone)
    print_summary("With --untraced", informed)


if __name__ == "__main__":
    main()
