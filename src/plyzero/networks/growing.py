"""Carrying a ResNet's weights into a wider or deeper one, which then computes the same.

This is Net2Net (Chen et al. 2016, arXiv 1511.05641), but with zeros in place of copies: a new unit
has fresh weights coming in, and no old unit listens to it until training says so.
"""

import dataclasses

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from plyzero.networks.interface import NetworkConfig, Variables


def can_grow(old: NetworkConfig, new: NetworkConfig) -> bool:
    """Whether they differ in size alone, and the new one is in no way smaller."""
    same_kind = dataclasses.replace(
        old, blocks=new.blocks, channels=new.channels, precision=new.precision
    )
    return same_kind == new and old.blocks <= new.blocks and old.channels <= new.channels


def grow(weights: Variables, old: NetworkConfig, fresh: Variables, new: NetworkConfig) -> Variables:
    """Returns `fresh`, the first weights of the larger network, with `weights` inside them."""
    known, grown = flatten_dict(weights), {}
    for path, drawn in flatten_dict(fresh).items():
        layer, array = path[-2], np.array(drawn)
        # A new block adds nothing, and a new channel no product to an action's score.
        if layer == "second" or layer.endswith("_query"):
            array[...] = 0
        if path in known:
            kept = known[path] * _rescaling(layer, old, new)
            outputs = array[..., : kept.shape[-1]]
            outputs[...] = 0
            if array.ndim == 1:
                outputs[...] = kept
            else:
                outputs[..., _old_inputs(layer, kept.shape[-2], old, new), :] = kept
        grown[path] = array
    return unflatten_dict(grown)


def _rescaling(layer: str, old: NetworkConfig, new: NetworkConfig) -> float:
    """Undoes the divisions by the root of a size that `ResNet` makes."""
    if layer == "second":
        return (new.blocks / old.blocks) ** 0.5
    return (new.channels / old.channels) ** 0.5 if layer.endswith("_query") else 1.0


def _old_inputs(layer: str, count: int, old: NetworkConfig, new: NetworkConfig) -> np.ndarray:
    """Where a layer's old inputs now lie. Two layers read the means, the peaks and the rest."""
    inputs = np.arange(count)
    if layer not in ("global", "summary"):
        return inputs
    return inputs + np.minimum(inputs // old.channels, 2) * (new.channels - old.channels)
