"""The tensor that stands in for a streamed weight."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import torch

from .._core import RunError
from ._stopwatch import now_us
from ._streamer import Streamer


class _Traits(NamedTuple):
    """What an operator does with its arguments."""

    is_view: bool
    reshapes_in_place: bool
    is_composite: bool
    """Whether PyTorch defines it by other operators. Such a one arrives whole only under `inference_mode`."""
    written: list[tuple[int, str]]
    """The places and names of the arguments that it changes."""


@functools.cache
def _traits_of(operator: Any) -> _Traits:
    return _Traits(operator.is_view, torch.Tag.inplace_view in operator.tags,
                   torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "CompositeImplicitAutograd"),
                   [(place, each.name) for place, each in enumerate(operator._schema.arguments)
                    if each.alias_info and each.alias_info.is_write])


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
        with torch._C._InferenceMode(False):  # A view of an ordinary tensor must be an ordinary one.
            made: StreamedTensor = torch.Tensor._make_wrapper_subclass(
                cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=streamer.card.device)
        made.streamer, made.weight, made.host = streamer, weight, host
        return made

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: object, args: tuple[Any, ...] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = kwargs or {}
        traits = _traits_of(operator)
        if traits.is_view and isinstance(args[0], cls):
            # An operator such as `reshape` may arrive before it has chosen between a view and a copy.
            made = operator.decompose(*args, **kwargs) if traits.is_composite else args[0]._view(operator, args, kwargs)
            if made is not NotImplemented:
                return made
        if traits.reshapes_in_place and isinstance(args[0], cls):
            refuse(f"{operator} cannot reshape a streamed weight in place")
        return _compute(operator, traits, args, kwargs)

    def _view(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Views are worked out on the host, and fetch nothing. NotImplemented if it cannot be done there."""
        start_us = now_us()
        made = operator(self.host, *args[1:], **kwargs)
        if isinstance(made, torch.Tensor) and (made.is_conj() or made.is_neg()):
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


def _streamed_in(values: Iterable[Any]) -> list[StreamedTensor]:
    found = []
    for value in values:
        if isinstance(value, StreamedTensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += _streamed_in(value)
    return found


def _replacing(value: Any, replacement: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """An operator's argument or result, with each of its tensors replaced."""
    if isinstance(value, torch.Tensor):
        return replacement(value)
    if isinstance(value, (list, tuple)):
        items = [_replacing(each, replacement) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _compute(operator: Any, traits: _Traits, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs an operator on the GPU's copies of the weights. Those of a second model get their turn within that call."""
    streamed = _streamed_in((*args, *kwargs.values()))
    streamer = streamed[0].streamer
    own = {id(each): each for each in streamed if each.streamer is streamer}
    written = [each for place, name in traits.written
               for each in _streamed_in([args[place] if place < len(args) else kwargs.get(name)]) if id(each) in own]

    def call(twins: dict[int, torch.Tensor]) -> Any:
        """`twins` has a plain tensor for the identity of each of `own`."""

        def as_argument(tensor: torch.Tensor) -> torch.Tensor:
            return twins.get(id(tensor), tensor)

        def as_result(tensor: torch.Tensor) -> torch.Tensor:
            """No result may point into the ring, where the next fetch would overwrite it."""
            for identity, twin in twins.items():
                if tensor is twin:
                    return own[identity]
            return tensor.clone() if streamer.holds(tensor) else tensor

        arguments = _replacing(args, as_argument)
        keywords = {name: _replacing(value, as_argument) for name, value in kwargs.items()}
        if not traits.is_composite or written or torch.is_grad_enabled():
            return _replacing(operator(*arguments, **keywords), as_result)
        # A whole operator chooses its parts by autocast, and by whether a view of a weight requires gradients. PyTorch
        # has turned off autocast and the tracking of views here, so both are put back as the caller had them.
        for identity, twin in twins.items():
            twin.requires_grad_(own[identity].requires_grad)
        with torch.overrides.enable_reentrant_dispatch():
            made = operator(*arguments, **keywords)
        return _replacing(made, as_result)

    if streamer.is_released:  # The model has been restored, and these weights are from an earlier `state_dict`.
        with torch.inference_mode(False):
            copies = {identity: each.host.detach().to(each.device) for identity, each in own.items()}
        made = call(copies)
        for each in written:
            each.host.copy_(copies[id(each)])
        return made
    return streamer.run(tuple({each.weight: None for each in own.values()}),
                        lambda: call({key: streamer.on_card(each.weight, each.host) for key, each in own.items()}),
                        {each.weight for each in written})
