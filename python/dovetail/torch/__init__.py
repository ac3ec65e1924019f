"""Runs PyTorch models whose weights are larger than the GPU's memory. docs/offloading.md is the manual."""

from ._offloading import Offloading, offload
from ._plans import Plan

__all__ = ["Offloading", "Plan", "offload"]
