"""PyTorch programs that `whatif` is checked on. Each sends batches up, works on them and brings results down."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision import models

Step = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Program:
    make_step: Callable[[], Step]
    input_shape: tuple[int, ...]
    batches: int
    # These name cures as the options of `whatif` do, joined by "+".
    applied: str  # Those that the traced program has already.
    changes: tuple[str, ...]  # Those that are tried on top of that.
    copies_each_row: bool = False  # A batch goes up in a copy for each index of its first dimension.


def inference(network: nn.Module, is_compiled: bool = False) -> Step:
    network = network.cuda().half().eval().requires_grad_(False)
    return torch.compile(network) if is_compiled else network


def training(network: nn.Module, uses_adam: bool = False) -> Step:
    """Each step returns its loss."""
    parameters = list(network.cuda().parameters())
    optimizer = torch.optim.Adam(parameters, 1e-5, capturable=True) if uses_adam else torch.optim.SGD(parameters, 1e-4)

    def step(batch: Tensor) -> Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            loss = network(batch).float().square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def linear_stack(width: int, depth: int) -> nn.Module:
    return nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.GELU())))


def gated_stack(width: int, depth: int) -> nn.Module:
    layers = ((nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GLU()) for _ in range(depth))
    return nn.Sequential(*(each for layer in layers for each in layer))


def encoder(width: int, depth: int, outputs: int) -> nn.Module:
    layers = (nn.TransformerEncoderLayer(width, 8, 4 * width, dropout=0.0, batch_first=True) for _ in range(depth))
    return nn.Sequential(*layers, nn.Linear(width, outputs))


def conv_net(*channels: int) -> nn.Module:
    pairs = zip(channels, channels[1:])
    layers = ((nn.Conv2d(old, new, 3, stride=2, padding=1), nn.BatchNorm2d(new), nn.ReLU()) for old, new in pairs)
    head = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels[-1], 1000))
    return nn.Sequential(*(each for layer in layers for each in layer), *head)


def upscaler(channels: int, factor: int) -> nn.Module:
    last = nn.Conv2d(channels, 3 * factor**2, 3, padding=1)
    return nn.Sequential(nn.Conv2d(3, channels, 5, padding=2), nn.Tanh(), last, nn.PixelShuffle(factor))


def recurrent(cell: nn.RNNCellBase) -> Step:
    cell = cell.cuda().half().requires_grad_(False)

    def step(sequence: Tensor) -> Tensor:
        state = cell(sequence[0])
        for element in sequence[1:]:
            state = cell(element, state)
        return state

    return step


def spectrum(signal: Tensor) -> Tensor:
    return torch.fft.fft(signal.float()).abs().half()


def diffusion(field: Tensor) -> Tensor:
    for _ in range(12):
        field = 0.5 * field + 0.25 * (field.roll(1, 0) + field.roll(1, 1))
    return field


def top_scores(scores: Tensor) -> Tensor:
    return scores.float().softmax(-1).topk(16).values


PINNED = "pinned+no-syncs"
OVERLAPPED = ("pinned", PINNED, f"{PINNED}+streams", f"{PINNED}+prefetch")
LAUNCH_BOUND = ("graphs", f"{PINNED}+graphs", PINNED)

# The rules of `whatif` were worked out on these.
FITTING = {
    "resnet18": Program(lambda: inference(models.resnet18()), (256, 3, 224, 224), 4, "", OVERLAPPED),
    "resnet50-single": Program(lambda: inference(models.resnet50()), (1, 3, 224, 224), 4, "", LAUNCH_BOUND),
    "upscaler": Program(lambda: inference(upscaler(32, 3)), (8, 3, 270, 480), 8, "", OVERLAPPED),
    "gated": Program(lambda: inference(gated_stack(1024, 6)), (16384, 1024), 8, "", OVERLAPPED),
    "gated-compiled": Program(lambda: inference(gated_stack(512, 4), True), (2048, 512), 12, "", LAUNCH_BOUND),
    "encoder": Program(lambda: inference(encoder(512, 2, 2048)), (64, 256, 512), 6, "no-syncs", ("pinned",)),
    "conv": Program(lambda: inference(conv_net(3, 32, 64, 128)), (64, 3, 224, 224), 8, "", OVERLAPPED),
    "spectrum": Program(lambda: spectrum, (4096, 4096), 8, "", OVERLAPPED),
    "spectrum-pinned": Program(lambda: spectrum, (2048, 4096), 8, PINNED, ("streams", "prefetch")),
    "linear-small": Program(lambda: inference(linear_stack(256, 20)), (64, 256), 12, "", LAUNCH_BOUND),
    "linear-deep": Program(lambda: inference(linear_stack(512, 20)), (8192, 512), 8, "", (*OVERLAPPED, "graphs")),
    "linear-graph": Program(lambda: inference(linear_stack(1024, 12)), (2048, 1024), 12, "graphs", ("pinned", PINNED)),
    "recurrent": Program(lambda: recurrent(nn.GRUCell(256, 256)), (16, 32, 256), 8, PINNED, ("graphs", "streams")),
    "train-linear": Program(lambda: training(linear_stack(512, 6)), (256, 512), 8, "", LAUNCH_BOUND),
    "train-conv": Program(
        lambda: training(conv_net(3, 64, 128, 256)), (128, 3, 224, 224), 6, "", ("pinned", PINNED, f"{PINNED}+prefetch")
    ),
    "train-encoder": Program(lambda: training(encoder(256, 2, 64), True), (16, 128, 256), 4, "pinned", ("graphs",)),
    "blocks": Program(lambda: top_scores, (128, 8192), 4, PINNED, ("batch-copies",), copies_each_row=True),
}

# These were first recorded when those rules were final.
UNSEEN = {
    "resnet34": Program(lambda: inference(models.resnet34()), (128, 3, 224, 224), 4, "", OVERLAPPED),
    "squeezenet": Program(lambda: inference(models.squeezenet1_1()), (4, 3, 224, 224), 6, "", LAUNCH_BOUND),
    "alexnet": Program(lambda: inference(models.alexnet()), (256, 3, 224, 224), 6, "pinned", ("no-syncs+streams",)),
    "encoder-small": Program(lambda: inference(encoder(256, 6, 256)), (4, 64, 256), 6, "", LAUNCH_BOUND),
    "linear-compiled": Program(lambda: inference(linear_stack(2048, 6), True), (8192, 2048), 6, "", OVERLAPPED),
    "gated-graph": Program(lambda: inference(gated_stack(768, 8)), (6144, 768), 10, "graphs", ("pinned", PINNED)),
    "diffusion": Program(lambda: diffusion, (3072, 4096), 6, PINNED, ("streams", "prefetch", "graphs")),
    "scores": Program(lambda: top_scores, (512, 32768), 8, "", ("pinned", PINNED, f"{PINNED}+prefetch")),
    "train-resnet18": Program(
        lambda: training(models.resnet18()), (128, 3, 224, 224), 3, "", (PINNED, f"{PINNED}+prefetch", "graphs")
    ),
    "train-gated": Program(lambda: training(gated_stack(384, 4), True), (512, 384), 6, "", LAUNCH_BOUND),
    "rows": Program(
        lambda: inference(linear_stack(2048, 3)), (96, 4, 2048), 5, PINNED, ("batch-copies",), copies_each_row=True
    ),
}
