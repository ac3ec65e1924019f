"""The tensor that stands in for a streamed weight."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import torch

from .._core import RunError
from ._stopwatch import now_us
from ._streamer import Streamer


class StreamedTensor(torch.Tensor):
    """A weight, or a view of one. It looks as if it were on the GPU, and is there whenever an operation uses it.

    Since it sees the operations themselves, it does not matter which module uses a weight, how often, or when.
    """

    streamer: Streamer
    weight: int
    host: torch.Tensor

    # PyTorch's layers then take the same ways as with plain tensors, and so give the same results.
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls: Any, streamer: Streamer, weight: int, host: torch.Tensor) -> StreamedTensor:
        with torch.inference_mode(False):  # A view of an ordinary tensor must be an ordinary one.
            made: StreamedTensor = torch.Tensor._make_wrapper_subclass(
                cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=streamer.card.device)
        made.streamer, made.weight, made.host = streamer, weight, host
        return made

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: object, args: tuple[Any, ...] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = kwargs or {}
        if operator.is_view and isinstance(args[0], cls):
            if (view := args[0]._view(operator, args[1:], kwargs)) is not NotImplemented:
                return view
        if torch.Tag.inplace_view in operator.tags and isinstance(args[0], cls):
            refuse(f"{operator} cannot reshape a streamed weight in place")
        return _compute(operator, args, kwargs)

    def _view(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Views are worked out on the host, and fetch nothing. NotImplemented if it cannot be done there."""
        # Under inference_mode, an operator such as `reshape` arrives before it has chosen between a view and a copy.
        if (made := operator.decompose(self, *args, **kwargs)) is not NotImplemented:
            return made
        start_us = now_us()
        made = operator(self.host, *args, **kwargs)
        if any(each.is_conj() or each.is_neg() for each in _tensors_in([made])):
            return NotImplemented
        made = _replacing(made, lambda host: StreamedTensor(self.streamer, self.weight, host))
        if self.streamer.stopwatch:
            self.streamer.stopwatch.leave_out(now_us() - start_us)
        return made

    @property
    def data(self) -> torch.Tensor:
        return self.detach()

    @data.setter
    def data(self, value: torch.Tensor) -> None:
        if not (isinstance(value, StreamedTensor) and value.host.is_set_to(self.host) and value.dtype == self.dtype):
            refuse("a streamed weight cannot be replaced, moved or converted")

    def data_ptr(self) -> NoReturn:
        raise RunError(f"{self.streamer.names[self.weight]} is streamed and has no lasting address, which a kernel "
                       "outside PyTorch's operators needs; name it in offload's `keep`")

    def untyped_storage(self) -> NoReturn:
        refuse("a streamed weight has no storage to save or share")

    def tolist(self) -> Any:
        return self.host.tolist()

    def __deepcopy__(self, memo: dict[int, Any]) -> torch.Tensor:
        return self.host.clone()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.host.__reduce_ex__(protocol)

    def __repr__(self, *, tensor_contents: object = None) -> str:
        return f"streamed {self.host!r}"


def refuse(cause: str) -> NoReturn:
    raise RunError(f"{cause}; call the model's offloading.restore() first")


def _tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from _tensors_in(value)


def _replacing(value: Any, replacement: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """An operator's argument or result, with each of its tensors replaced."""
    if isinstance(value, torch.Tensor):
        return replacement(value)
    if isinstance(value, (list, tuple)):
        items = [_replacing(each, replacement) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _written_by(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[torch.Tensor]:
    if operator._schema.is_mutable:
        for place, argument in enumerate(operator._schema.arguments):
            if argument.alias_info and argument.alias_info.is_write:
                yield from _tensors_in([args[place] if place < len(args) else kwargs.get(argument.name)])


def _compute(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs an operator on the GPU's copies of the weights. Those of a second model get their turn within that call."""
    streamed = [each for each in _tensors_in([*args, *kwargs.values()]) if isinstance(each, StreamedTensor)]
    streamer = streamed[0].streamer

    def own(tensors: Iterable[torch.Tensor]) -> list[StreamedTensor]:
        return [each for each in tensors if isinstance(each, StreamedTensor) and each.streamer is streamer]

    def call(twin_of: Callable[[StreamedTensor], torch.Tensor]) -> Any:
        twins = {id(each): twin_of(each) for each in own(streamed)}
        if torch.is_inference_mode_enabled() and not operator._schema.is_mutable:
            for each in own(streamed):  # A whole `linear` arrives then, and chooses its kernels by this flag.
                twins[id(each)].requires_grad_(each.requires_grad)
        originals = {id(twins[id(each)]): each for each in own(streamed)}

        def as_argument(tensor: torch.Tensor) -> torch.Tensor:
            return twins.get(id(tensor), tensor)

        def as_result(tensor: torch.Tensor) -> torch.Tensor:
            """No result may point into the ring, where the next fetch would overwrite it."""
            if id(tensor) in originals:
                return originals[id(tensor)]
            return tensor.clone() if streamer.holds(tensor) else tensor

        keywords = {name: _replacing(value, as_argument) for name, value in kwargs.items()}
        return _replacing(operator(*_replacing(args, as_argument), **keywords), as_result)

    if streamer.is_released:
        return call(lambda each: each.host.detach())
    return streamer.run(tuple(dict.fromkeys(each.weight for each in own(streamed))),
                        lambda: call(lambda each: streamer.on_card(each.weight, each.host)),
                        {each.weight for each in own(_written_by(operator, args, kwargs))})
