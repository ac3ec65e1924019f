#!/usr/bin/env python3
"""Checks `dovetail whatif` on PyTorch programs. It needs a GPU, PyTorch and torchvision.

Each program is traced with pageable memory. From that trace alone, `whatif` predicts the times with pinned memory
and with pinned memory on three streams; all three variants are timed in turns, without the profiler.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
import torchvision
from torch import nn
from torch.profiler import ProfilerActivity, profile

BATCHES = 8
WARM_UPS = 3


class Variant(NamedTuple):
    name: str
    is_pinned: bool
    streams: int
    change: list[str]


VARIANTS = [
    Variant("pageable", False, 1, []),
    Variant("pinned", True, 1, ["--pinned"]),
    Variant("streams3", True, 3, ["--pinned", "--streams", "3"]),
]


class Program(NamedTuple):
    network: nn.Module
    input_shape: tuple[int, ...]


def conv_net() -> Program:
    """Images of 37 MiB a batch go up, and only their scores come down."""
    layers: list[nn.Module] = []
    for before, after in [(3, 32), (32, 64), (64, 128), (128, 256)]:
        layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 1000))
    return Program(network, (128, 3, 224, 224))


def encoder() -> Program:
    """Embeddings of 16 MiB a batch go up, and 64 MiB of logits come down."""
    layers = [nn.TransformerEncoderLayer(512, 8, 2048, dropout=0.0, batch_first=True) for _ in range(2)]
    return Program(nn.Sequential(*layers, nn.Linear(512, 2048)), (64, 256, 512))


def resnet() -> Program:
    """ResNet-18, on 74 MiB of images a batch."""
    return Program(torchvision.models.resnet18(), (256, 3, 224, 224))


def upscaler() -> Program:
    """Frames of 6 MiB a batch go up, and come down with nine times the pixels."""
    layers = [nn.Conv2d(3, 32, 5, padding=2), nn.Tanh(), nn.Conv2d(32, 27, 3, padding=1), nn.PixelShuffle(3)]
    return Program(nn.Sequential(*layers), (8, 3, 270, 480))


def gated_stack() -> Program:
    """Six gated layers, with 32 MiB a batch each way."""
    layers: list[nn.Module] = []
    for _ in range(6):
        layers += [nn.LayerNorm(1024), nn.Linear(1024, 2048), nn.GLU()]
    return Program(nn.Sequential(*layers), (16384, 1024))


PROGRAMS = {"conv": conv_net, "encoder": encoder, "resnet": resnet, "upscaler": upscaler, "gated": gated_stack}


def loop_of(program: Program, variant: Variant) -> Callable[[], None]:
    """Allocates the host's buffers once; the loop that it returns ends with the GPU idle."""
    inputs = [torch.randn(program.input_shape).half() for _ in range(BATCHES)]
    output_shape = program.network(inputs[0].cuda()).shape
    outputs = [torch.zeros(output_shape, dtype=torch.half) for _ in range(BATCHES)]
    if variant.is_pinned:
        inputs = [each.pin_memory() for each in inputs]
        outputs = [each.pin_memory() for each in outputs]
    streams = [torch.cuda.Stream() for _ in range(variant.streams)]
    torch.cuda.synchronize()

    def loop() -> None:
        for number, (source, target) in enumerate(zip(inputs, outputs)):
            with torch.cuda.stream(streams[number % len(streams)]):
                target.copy_(program.network(source.to("cuda", non_blocking=True)), non_blocking=True)
        torch.cuda.synchronize()

    for _ in range(WARM_UPS):
        loop()
    return loop


def median_walls_us(loops: dict[str, Callable[[], None]], repeats: int) -> dict[str, float]:
    walls: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(repeats):
        for name, loop in loops.items():
            start = time.perf_counter()
            loop()
            walls[name].append(1e6 * (time.perf_counter() - start))
    return {name: round(statistics.median(times), 1) for name, times in walls.items()}


def record(loop: Callable[[], None], trace: Path) -> None:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        loop()
    profiler.export_chrome_trace(str(trace))


def print_error(dovetail: str, trace: Path, change: list[str], label: str, wall: float) -> None:
    result = subprocess.run([dovetail, "whatif", str(trace), *change, "--json"], stdout=subprocess.PIPE, check=False)
    if not result.stdout:
        print(f"{label:18} took {wall:8.0f} us; whatif failed")
        return
    (trace.parent / f"{label}.whatif.json").write_bytes(result.stdout)
    answer = json.loads(result.stdout)
    predicted = answer["makespan_us"]
    print(
        f"{label:18} took {wall:8.0f} us, predicted {predicted:8.0f} ({100 * (predicted / wall - 1):+.1f}%), "
        f"{answer['low_us']:.0f} to {answer['high_us']:.0f}{', too distorted' if answer['too_distorted'] else ''}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dovetail")
    parser.add_argument("output", type=Path, help="a folder for the traces, the answers and walls_us.json")
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    given = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    given.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")

    programs = {name: PROGRAMS[name]() for name in given.programs}
    loops: dict[str, Callable[[], None]] = {}
    for name, program in programs.items():
        program.network.cuda().half().eval()
        loops.update({f"{name}-{variant.name}": loop_of(program, variant) for variant in VARIANTS})

    # All timing comes first, since calls can stay slower once the profiler has been attached.
    walls = median_walls_us(loops, given.repeats)
    (given.output / "walls_us.json").write_text(json.dumps(walls, indent=1) + "\n")
    for name in programs:
        trace = given.output / f"{name}-pageable.json"
        for _ in range(2):  # The first recording pays for the profiler's start, and is overwritten.
            trace.unlink(missing_ok=True)
            record(loops[f"{name}-pageable"], trace)
        for variant in VARIANTS:
            label = f"{name}-{variant.name}"
            print_error(given.dovetail, trace, variant.change, label, walls[label])


if __name__ == "__main__":
    main()
