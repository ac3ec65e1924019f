"""Times `dovetail.torch.offload` on a GPU against accelerate and against placements by hand, in turns.

Start it with `./run python experiments/benchmarks/offloading.py [layers] [decoder] [vision]`. It needs accelerate,
and transformers and timm for the last two.
"""

import copy
import functools
import gc
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import accelerate
import dovetail.torch
import torch
from torch import nn

REPEATS = 7
LAYERS, WIDTH, ROOM = 24, 4096, 12


def times_ms(ways: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Each way runs twice in its turn, and the first of those brings the GPU to its clock for that way."""
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(REPEATS):
        for name, way in ways.items():
            way()
            torch.cuda.synchronize()
            start = time.perf_counter()
            way()
            torch.cuda.synchronize()
            samples[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(each) for name, each in samples.items()}


class ByHand:
    """Runs the model of layers with some of them passing through two slots, each fetched as soon as one is free."""

    def __init__(self, resident: nn.Sequential) -> None:
        self.resident = resident
        self.hosts = [[each.cpu().pin_memory() for each in layer.parameters()] for layer in resident]
        self.slots = [[torch.empty_like(each) for each in resident[0].parameters()] for _ in range(2)]
        self.copies = torch.cuda.Stream()

    def run(self, x: torch.Tensor, streamed: list[int]) -> torch.Tensor:
        kernels = torch.cuda.current_stream()
        fetch_ends: list[torch.cuda.Event] = []

        def fetch_next() -> None:
            if (turn := len(fetch_ends)) < len(streamed):
                self.copies.wait_stream(kernels)
                with torch.cuda.stream(self.copies):
                    for target, source in zip(self.slots[turn % 2], self.hosts[streamed[turn]]):
                        target.copy_(source, non_blocking=True)
                fetch_ends.append(self.copies.record_event())

        fetch_next()
        fetch_next()
        for number, layer in enumerate(self.resident):
            if number in streamed:
                turn = streamed.index(number)
                kernels.wait_event(fetch_ends[turn])
                up, down = self.slots[turn % 2]
                x = nn.functional.linear(nn.functional.gelu(nn.functional.linear(x, up)), down)
                fetch_next()
            else:
                x = layer(x)
        return x


def tensor_of(output: Any) -> torch.Tensor:
    return output if isinstance(output, torch.Tensor) else output.logits


def compare(title: str, resident: nn.Module, x: torch.Tensor, budget: int, whole: list[str],
            by_hand: dict[str, Callable[[], object]]) -> None:
    """`whole` names the classes that accelerate must not split."""
    expected = tensor_of(resident(x))
    rival = copy.deepcopy(resident).cpu()
    places = accelerate.infer_auto_device_map(rival, {0: budget, "cpu": "120GiB"}, no_split_module_classes=whole)
    rival = accelerate.dispatch_model(rival, places, main_device=0)

    model = copy.deepcopy(resident).cpu()

    def measure(name: str, memory: int, rivals: dict[str, Callable[[], object]]) -> float:
        gc.collect()  # Earlier models would otherwise be freed while this one is counted.
        before = torch.cuda.memory_allocated()
        start = time.perf_counter()
        dovetail.torch.offload(model, x, memory)
        set_up_s, held = time.perf_counter() - start, torch.cuda.memory_allocated() - before
        ways: dict[str, Callable[[], object]] = {"offload": functools.partial(model, x), **rivals}
        times = times_ms(ways)
        predicted_ms = model.offloading.predicted_us / 1000
        print(f"{name}: holds {held / memory:.2%} of {memory >> 20} MiB; set up in {set_up_s:.1f} s; "
              f"predicted {predicted_ms:.2f} ms ({predicted_ms / times['offload'] - 1:+.1%})")
        for way, each in times.items():
            verdict = "equal" if torch.equal(tensor_of(ways[way]()), expected) else "DIFFER"
            print(f"  {way:24} {each:9.2f} ms {each / times['offload']:6.2f}x  outputs {verdict}", flush=True)
        return times["offload"]

    measure(title, budget,
            {"resident": functools.partial(resident, x), "accelerate": functools.partial(rival, x), **by_hand})
    foreseen_ms = model.offloading.predict(budget // 2).predicted_us / 1000
    model.offloading.restore()
    measured_ms = measure(f"{title}, half the budget", budget // 2, {})
    print(f"  predicted under the whole budget: {foreseen_ms:.2f} ms ({foreseen_ms / measured_ms - 1:+.1%})")


def size_of(model: nn.Module) -> int:
    return sum(each.numel() * each.element_size() for each in model.parameters())


def layers() -> None:
    with torch.device("cuda"):
        model = nn.Sequential(*(nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH, False), nn.GELU(),
                                              nn.Linear(4 * WIDTH, WIDTH, False)) for _ in range(LAYERS))).bfloat16()
    away = LAYERS - ROOM + 2
    placements = {"by hand, the last": list(range(LAYERS - away, LAYERS)),
                  "by hand, spread": [i for i in range(LAYERS) if (i + 1) * away // LAYERS > i * away // LAYERS]}
    by_hand = ByHand(model)
    for rows in (1024, 8192):
        x = torch.randn(rows, WIDTH, device="cuda", dtype=torch.bfloat16)
        compare(f"layers, {rows} rows", model, x, size_of(model) * ROOM // LAYERS, [],
                {name: functools.partial(by_hand.run, x, each) for name, each in placements.items()})


def decoder() -> None:
    import transformers

    config = transformers.LlamaConfig(hidden_size=3072, intermediate_size=8192, num_hidden_layers=28,
                                      num_attention_heads=24, num_key_value_heads=8, tie_word_embeddings=True)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    for shape in ((1, 128), (4, 2048)):
        tokens = torch.randint(config.vocab_size, shape, device="cuda")
        compare(f"decoder, {shape} tokens", model, tokens, size_of(model) // 2, ["LlamaDecoderLayer"], {})


def vision() -> None:
    import timm

    with torch.device("cuda"):
        model = timm.create_model("vit_huge_patch14_224", num_classes=1000).bfloat16().eval()
    for count in (4, 32, 128):
        pictures = torch.randn(count, 3, 224, 224, device="cuda", dtype=torch.bfloat16)
        compare(f"vision, {count} pictures", model, pictures, size_of(model) // 2, ["Block"], {})


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    cases = {each.__name__: each for each in (layers, decoder, vision)}
    with torch.no_grad():
        for chosen in sys.argv[1:] or cases:
            cases[chosen]()
