"""The selectors and the evaluation network, and the files that hold them."""

from pathlib import Path
from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.inputs import InputError, PathLike
from plyzero.networks.interface import Variables
from plyzero.networks.kernels import convolve
from plyzero.store import tensors
from plyzero.xiangqi.players.cuhk.boards import CELLS

FORMAT_VERSION = 1
#: The piece selector, and then a move selector for each kind of piece, numbered as `KINDS` is.
PIECE_SELECTOR, SELECTORS = 0, 8


class Selector(nn.Module):
    """Two convolutions and two dense layers, from planes to the logits of 90 cells."""

    sizes: tuple[int, ...] = (32, 128, 256)

    @nn.compact
    def __call__(self, planes: Array) -> Array:
        for channels in self.sizes[:2]:
            planes = nn.relu(nn.Conv(channels, (3, 3), conv_general_dilated=convolve)(planes))
        hidden = nn.relu(nn.Dense(self.sizes[2])(planes.reshape(len(planes), -1)))
        return nn.Dense(CELLS)(hidden)

    def fresh(self, key: Array) -> list[Variables]:
        """New weights for all eight."""
        shapes = [(1, 10, 9, 8 + (number != PIECE_SELECTOR)) for number in range(SELECTORS)]
        keys = jax.random.split(key, SELECTORS)
        return [dict(self.init(k, jnp.zeros(shape))) for k, shape in zip(keys, shapes, strict=True)]


class Evaluator(nn.Module):
    """Dense layers from the 213 features to Red's score on the slides' scale."""

    sizes: tuple[int, ...] = (256, 512, 256)

    @nn.compact
    def __call__(self, features: Array) -> Array:
        for size in self.sizes:
            features = nn.relu(nn.Dense(size)(features))
        return 100 * nn.Dense(1)(features)[:, 0]

    def fresh(self, key: Array) -> Variables:
        """New weights."""
        return dict(self.init(key, jnp.zeros((1, 213))))


class Trained(NamedTuple):
    """A network with its weights."""

    network: Selector | Evaluator
    weights: chex.ArrayTree


def save(path: PathLike, trained: Trained) -> None:
    """Writes the weights as float16."""
    halved = jax.tree.map(lambda x: np.asarray(x, np.float16), trained.weights)
    header = {"network": type(trained.network).__name__, "sizes": trained.network.sizes}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tensors.save(path, "cuhk-network", FORMAT_VERSION, halved, header)


def load(path: PathLike, kind: type[Selector] | type[Evaluator]) -> Trained:
    """Reads what `save` wrote."""
    arrays, header = tensors.load(path, "cuhk-network", FORMAT_VERSION)
    if header["network"] != kind.__name__:
        raise InputError(f"{path}: holds {header['network']} weights, not {kind.__name__} weights")
    network = kind(tuple(header["sizes"]))
    template = jax.eval_shape(network.fresh, jax.random.key(0))
    widened = {name: array.astype(np.float32) for name, array in arrays.items()}
    return Trained(network, jax.device_put(tensors.fill(template, widened, path)))
