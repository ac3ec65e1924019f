#!/usr/bin/env python3
"""Prints how well imported traces are replayed, and how near `whatif` comes to the recorded loop's real times."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

RECORDED = Path(__file__).resolve().parent.parent / "traces"
CHANGES: dict[str, list[str]] = {
    "mlp-pageable": [],
    "mlp-pinned": ["--pinned"],
    "mlp-streams3": ["--pinned", "--streams", "3"],
}


def summary(*command: str | Path) -> dict[str, Any]:
    return json.loads(subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def print_replays(dovetail: str, trace: Path, workload: Path) -> None:
    for gpu in summary(dovetail, "inspect", trace)["gpus"]:
        imported = summary(dovetail, "import", trace, "--device", str(gpu["device"]), "-o", workload)
        error = 100 * (summary(dovetail, "simulate", workload)["makespan_us"] / gpu["span_us"] - 1)
        commands = "no host calls"
        if imported["has_host_calls"]:
            commands = "{median_command_error_percent:.1f}%, {median_command_error_us:.1f} us".format(**imported)
        print(f"{trace.name:44} GPU {gpu['device']} {imported['gpu_commands']:6} commands {error:+6.2f}%  {commands}")


def print_predictions(dovetail: str) -> None:
    walls = json.loads((RECORDED / "walls_us.json").read_text())
    for variant, change in CHANGES.items():
        answer = summary(dovetail, "whatif", RECORDED / "mlp-pageable.json.gz", *change)
        predicted, wall = answer["makespan_us"], walls[variant]
        print(
            f"{variant:14} took {wall:6} us, predicted {predicted:6.0f} ({100 * (predicted / wall - 1):+.1f}%), "
            f"{answer['low_us']:.0f} to {answer['high_us']:.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dovetail")
    parser.add_argument("traces", type=Path, nargs="*", help="to replay, beside those of experiments/traces")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for trace in [*sorted(RECORDED.glob("*.json.gz")), *given.traces]:
            print_replays(given.dovetail, trace, Path(folder) / "workload.json")
    print_predictions(given.dovetail)


if __name__ == "__main__":
    main()
