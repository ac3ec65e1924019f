"""`offload`, and what it leaves on a model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import torch
from torch import nn

from .._core import InputError, RunError, size_in
from ..inputs import Machine, Workload
from ._card import Card
from ._choice import best_plan, workload_of
from ._plans import Plan, machine_of, plan_with
from ._recording import Recording
from ._streamer import Streamer
from ._tensor import StreamedTensor, refuse
from ._timing import Example, link_rate, record, under_load, without_dispatch_cost
from ._weights import Weights

Model = TypeVar("Model", bound=nn.Module)


def _bytes_in(memory: int | float | str) -> int:
    return size_in("memory", f"{memory // 1:.0f}" if isinstance(memory, float) else str(memory))


class Offloading:
    """An offloaded model's attribute `offloading`."""

    def __init__(self, recording: Recording, plan: Plan, restore: Callable[[], None]) -> None:
        self.plan = plan
        """The plan that the model follows."""
        self._recording = recording
        self._restore = restore

    @property
    def predicted_us(self) -> float:
        """What a pass on the example inputs will take."""
        return self.plan.predicted_us

    @property
    def least_memory(self) -> int:
        """The smallest budget that `offload` takes for this model, in bytes."""
        return self._recording.footprint.least_memory()

    def predict(self, memory: int | str) -> Plan:
        """The plan for another budget, with its `predicted_us`. Nothing runs on the GPU, and the model is unchanged."""
        size = _bytes_in(memory)
        return self.plan if size == self.plan.memory else best_plan(self._recording, size)

    def workload(self) -> Workload:
        """Five passes with the weights as buffers, on a machine with the measured link and the budget's memory."""
        return Workload({**workload_of(self._recording), "machine": self._machine()})

    def machine(self) -> Machine:
        """The machine of `workload`."""
        return Machine(self._machine())

    def restore(self) -> None:
        """Makes it a plain model again, on the device where it was, and frees the GPU's memory."""
        self._restore()
        self._restore = lambda: None

    def _machine(self) -> dict[str, Any]:
        return machine_of(self._recording, self._recording.footprint.free_in(self.plan.memory) + 1)

    def __reduce__(self) -> NoReturn:
        raise RunError("an offloaded model cannot be copied or pickled; save its state_dict(), or call its "
                       "offloading.restore() first")

    def __repr__(self) -> str:
        return repr(self.plan).replace("<Plan for", "<Offloading in")


def _for_inference(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Both autograd and autocast's cache would hold on to copies of the weights."""

    @functools.wraps(forward)
    def without_gradients(*arguments: Any, **keywords: Any) -> Any:
        was_caching = torch.is_autocast_cache_enabled()
        torch.set_autocast_cache_enabled(False)
        try:
            with torch.no_grad():
                return forward(*arguments, **keywords)
        finally:
            torch.set_autocast_cache_enabled(was_caching)

    return without_gradients


def _apply_unless_it_changes(model: nn.Module, change: Callable[[torch.Tensor], torch.Tensor],
                             recurse: bool = True) -> nn.Module:
    """Stands behind `to`, `half` and the like, so that they are refused before they have changed any weight."""
    by_type = {each.dtype: each for each in model.parameters() if isinstance(each, StreamedTensor)}
    with torch.no_grad():
        if any(change(each) is not each for each in by_type.values()):
            refuse("an offloaded model cannot be moved or converted")
    return type(model)._apply(model, change, recurse)


def _set_up(model: nn.Module, example_inputs: Any, memory: int, weights: Weights, streamer: Streamer,
            hosts: Sequence[torch.Tensor]) -> tuple[Recording, Plan]:
    link_bytes_per_s = link_rate(streamer.card, hosts)
    weights.stream(streamer)
    example = Example(model, example_inputs, streamer)
    with example.keeping_statistics():
        recording = record(example, weights, streamer, memory, link_bytes_per_s)
        plan = best_plan(recording, memory)
        stays = [number for number, name in enumerate(weights.names) if name in plan.stays]
        streamer.release()
        # Planning takes seconds, in which a shared link's rate drifts.
        recording = replace(recording, link_bytes_per_s=link_rate(streamer.card, hosts))
        streamer.arrange(set(stays), plan.room, [step.weights for step in recording.steps])
        recording = under_load(recording, example, streamer.card)
        weights.settle(stays, streamer)
        recording = without_dispatch_cost(recording, example, streamer.card, set(stays))
    return recording, plan_with(recording, memory, frozenset(stays))


def offload(model: Model, example_inputs: Any, memory: int | str, *, keep: Iterable[str] | str = (),
            device: torch.device | str | int = "cuda") -> Model:
    """Makes `model` run on the GPU with at most `memory` there for its parameters and buffers, and returns it.

    `example_inputs` is a tensor, a tuple of arguments or a dict of keywords. `memory` is a number of bytes, or text
    such as "3 GiB". `keep` names modules or parameters that must stay on the GPU. The model's new attribute
    `offloading` has the plan and its prediction.

    A budget that is too small raises `InputError`, with the least that would do. After any exception, the model is
    a plain one again.
    """
    if not isinstance(model, nn.Module):
        raise InputError(f"expected a torch.nn.Module as the model, not {type(model).__name__}")
    if any(isinstance(each, torch.jit.ScriptModule) for each in model.modules()):
        raise InputError("a TorchScript module cannot be offloaded; give the module that it was made from")
    if any(isinstance(vars(each).get("offloading"), Offloading) for each in model.modules()):
        raise InputError("the model, or a part of it, is offloaded already; call its offloading.restore() first")
    if hasattr(model, "offloading"):
        raise InputError("the model has an attribute called offloading, which offload needs for itself")
    size = _bytes_in(memory)
    weights = Weights(model, [keep] if isinstance(keep, str) else list(keep))
    card = Card(device)
    own_forward = vars(model).get("forward")
    streamer: Streamer | None = None

    def restore() -> None:
        with torch.inference_mode(False):
            weights.leave_streamer()
            if streamer:
                streamer.release()  # First, since the weights may need its memory.
            weights.return_to_origins()
        for name in ("forward", "_apply", "offloading"):
            vars(model).pop(name, None)
        if own_forward is not None:
            model.forward = own_forward

    try:
        # Tensors that were made under the caller's inference_mode could not be used outside it.
        with torch.inference_mode(False), torch.no_grad(), card.as_current():
            model.forward = _for_inference(model.forward)
            hosts = weights.pin(card)
            streamer = Streamer(card, weights.names, hosts)
            recording, plan = _set_up(model, example_inputs, size, weights, streamer, hosts)
    except BaseException as error:
        restore()
        if isinstance(error, torch.cuda.OutOfMemoryError):
            weights.footprint().require(size)
        raise
    model._apply = functools.partial(_apply_unless_it_changes, model)
    model.offloading = Offloading(recording, plan, restore)
    return model
