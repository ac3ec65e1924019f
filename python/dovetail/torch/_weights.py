"""Moves a model's parameters and buffers to where offloading wants them, and back."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import torch
from torch import nn

from .._core import InputError
from ._card import Card
from ._recording import Footprint, memory_for
from ._ring import ALIGNMENT, Use
from ._streamer import Streamer
from ._tensor import StreamedTensor

# Biases and norms stay, since a fetch would cost more than their room is worth.
_SMALL_WEIGHT = 1 << 20
_SHARE_OF_SMALL_WEIGHTS = 0.01


def _size_of(tensor: torch.Tensor) -> int:
    return -(-tensor.numel() * tensor.element_size() // ALIGNMENT) * ALIGNMENT


def _viewed_like(like: torch.Tensor, raw: torch.Tensor) -> torch.Tensor:
    """`raw`, which starts its storage, with the type, shape and order of dimensions of `like`."""
    return raw.view(like.dtype).as_strided(like.shape, torch.empty_like(like, device="meta").stride())


def set_values(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """Points `tensor` at the memory of `values`. One that was made under inference_mode takes only its like."""
    if tensor.is_inference():
        with torch.inference_mode():
            values = values.new_empty(0).set_(values)
    tensor.data = values


def _tensors_of(model: nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [*model.named_parameters(), *model.named_buffers()]


def _unstreamable(model: nn.Module, keep: Collection[str]) -> set[int]:
    """The identities of the parameters that stay under any plan."""
    named = dict(model.named_parameters(remove_duplicate=False))
    found = {id(each) for each in named.values() if type(each) is not nn.Parameter or each.layout != torch.strided}
    for wanted in keep:
        if not isinstance(wanted, str):
            raise InputError(f"keep: expected names such as \"lm_head\", not a {type(wanted).__name__}")
        matches = {id(each) for name, each in named.items() if name == wanted or name.startswith(wanted + ".")}
        if not matches:
            raise InputError(f"keep: the model has no parameter, and no module with parameters, called {wanted!r}")
        found |= matches
    # cuDNN wants all the weights of a recurrent layer in one piece.
    found |= {id(each) for module in model.modules() if isinstance(module, nn.RNNBase) for each in module.parameters()}
    allowance = _SHARE_OF_SMALL_WEIGHTS * sum(map(_size_of, model.parameters()))
    for each in sorted(model.parameters(), key=_size_of):
        allowance -= _size_of(each)
        if allowance < 0 or _size_of(each) > _SMALL_WEIGHT:
            break
        found.add(id(each))
    return found


class Weights:
    """A model's tensors. The parameters that can be streamed have numbers, and a tied one has only one."""

    def __init__(self, model: nn.Module, keep: Collection[str]) -> None:
        for name, each in _tensors_of(model):
            if each.is_meta or nn.parameter.is_lazy(each):
                raise InputError(f"{name} has no values yet; load the model's weights first")
            if isinstance(each, StreamedTensor):
                raise InputError(f"{name} is streamed already; call its model's offloading.restore() first")
        unstreamable = _unstreamable(model, keep)
        named = {name: each for name, each in model.named_parameters() if id(each) not in unstreamable}
        self._model = model
        self._parameters = list(named.values())
        self._numbers = {id(each): number for number, each in enumerate(self._parameters)}
        self._fixed = [each for each in [*model.parameters(), *model.buffers()] if id(each) not in self._numbers]
        self._origins = {name: each.device for name, each in _tensors_of(model)}
        self._places = [(module, name, each) for module in model.modules()
                        for name, each in module._parameters.items() if id(each) in self._numbers]
        self.names = list(named)
        self.sizes = [_size_of(each) for each in self._parameters]
        self._fixed_bytes = sum(memory_for(_size_of(each)) for each in self._fixed)
        # A weight and its bias may be needed together, even if the example never leads there.
        self._groups = {(number,) for number in range(len(self.names))} | set(map(self._pair_of, model.modules()))

    def footprint(self) -> Footprint:
        """As far as it is known before any pass."""
        return Footprint(self.names, self.sizes, sorted(self._groups), self._fixed_bytes)

    def _pair_of(self, module: nn.Module) -> Use:
        pair = (module._parameters.get(name) for name in ("weight", "bias"))
        return tuple(self._numbers[id(each)] for each in pair if id(each) in self._numbers)

    def pin(self, card: Card) -> list[torch.Tensor]:
        """Moves the weights to pinned memory, and returns the bytes of each.

        PyTorch rounds each piece of pinned memory up to a power of two, so the weights share pieces of such sizes.
        """
        hosts: dict[int, torch.Tensor] = {}
        unused: list[torch.Tensor] = []
        for number in sorted(range(len(self.sizes)), key=self.sizes.__getitem__, reverse=True):
            size, parameter = self.sizes[number], self._parameters[number]
            if not any(len(each) >= size for each in unused):
                remaining = sum(each for other, each in enumerate(self.sizes) if other not in hosts)
                unused.append(card.pinned(1 << max((size - 1).bit_length(), min(remaining.bit_length() - 1, 31))))
            piece = next(place for place, each in enumerate(unused) if len(each) >= size)
            # By way of NumPy it gets a storage of its own, so that saving one weight does not save its neighbours.
            hosts[number], unused[piece] = torch.from_numpy(unused[piece][:size].numpy()), unused[piece][size:]
            set_values(parameter, _viewed_like(parameter, hosts[number]).copy_(parameter.data))
        return [hosts[number] for number in range(len(hosts))]

    def stream(self, streamer: Streamer) -> None:
        """Gives the model a stand-in for each weight, and moves all else to the GPU."""
        stand_ins = [nn.Parameter(StreamedTensor(streamer, number, each.data), each.requires_grad)
                     for number, each in enumerate(self._parameters)]
        for stand_in, parameter in zip(stand_ins, self._parameters):
            vars(stand_in).update(vars(parameter) | vars(stand_in))
        for module, name, parameter in self._places:
            module._parameters[name] = stand_ins[self._numbers[id(parameter)]]
        for each in self._fixed:
            set_values(each, each.data.to(streamer.card.device))
        self._flatten_recurrent_layers()

    def settle(self, stays: Sequence[int], streamer: Streamer) -> None:
        """Makes plain parameters of the weights that stay, so that they cost the host nothing."""
        for number in stays:
            parameter = self._parameters[number]
            # By way of DLPack it gets a storage of its own, which no operation can take for a part of the ring.
            set_values(parameter, _viewed_like(parameter, torch.from_dlpack(streamer.bytes_of(number))))
        self._put_back({id(self._parameters[number]) for number in stays})

    def leave_streamer(self) -> None:
        """Afterwards no parameter points into a streamer's memory, on the GPU or pinned."""
        self._put_back(self._numbers)
        for each in self._parameters:
            set_values(each, each.data.to("cpu", copy=True))

    def return_to_origins(self) -> None:
        """Puts each tensor on the device that it came from. One that a pass has added goes where the first was."""
        usual = next(iter(self._origins.values()), torch.device("cpu"))
        for name, tensor in _tensors_of(self._model):
            set_values(tensor, tensor.data.to(self._origins.get(name, usual)))
        self._flatten_recurrent_layers()

    def _put_back(self, identities: Collection[int]) -> None:
        for module, name, parameter in self._places:
            stand_in = module._parameters.get(name)
            if id(parameter) in identities and isinstance(stand_in, StreamedTensor):
                if stand_in.requires_grad != parameter.requires_grad:
                    parameter.requires_grad_(stand_in.requires_grad)
                module._parameters[name] = parameter

    def _flatten_recurrent_layers(self) -> None:
        for module in self._model.modules():
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters()
