"""The evaluation network of version 018.1: a regression on the engine's scores.

This is no `plyzero.Algorithm`: it reads the paper's own features, and has no policy.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import envs_jax
from envs_jax.xiangqi import points
from envs_jax.xiangqi.tables import MIRRORED
from experiments.cuhk.lessons import score_of
from experiments.fitting import Fit
from experiments.recording import Results
from plyzero.arena import statistics
from plyzero.networks.interface import Variables
from plyzero.store.datasets import Game
from plyzero.training.recorded import RecordedGames
from plyzero.xiangqi.players.cuhk import boards as inputs
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import Evaluator, Trained
from plyzero.xiangqi.players.cuhk.selection import run_on_boards

_CHUNK = 32_768
# Among the features: Red's counts of king, rook, cannon, horse, ..., and then Black's.
_RED, _BLACK, _CANNON_AND_HORSE = slice(1, 8), slice(8, 15), [2, 3]
_MATED = 9000


class Examples(NamedTuple):
    """N positions."""

    features: np.ndarray  # int8[variants, N, 213], times 4, which makes them whole
    scores: np.ndarray  # Red's, in the engine's centipawns
    games: np.ndarray

    @property
    def material(self) -> np.ndarray:
        """[N, 7]: Red's lead in each kind of piece."""
        return (self.features[0, :, _RED] - self.features[0, :, _BLACK]) / 4

    def first_games(self, count: int) -> "Examples":
        end = np.searchsorted(self.games, count)
        return Examples(self.features[:, :end], self.scores[:end], self.games[:end])


def examples(games: Sequence[Game], mirrored: bool = False) -> Examples:
    """The positions of labelled games. Their mirror images are a second variant."""
    recorded = RecordedGames(envs_jax.make("xiangqi", repetition=False), games, "labelled games")
    features = np.empty((1 + mirrored, len(recorded), 213), np.int8)
    for first in range(0, len(recorded), _CHUNK):
        numbers = np.arange(first, min(first + _CHUNK, len(recorded)))
        boards = Board.of(recorded.positions(numbers).state)
        for variant, part in enumerate(features):
            part[numbers] = run_on_boards(functools.partial(_features, bool(variant)), boards)
    scores = np.array([score_of(value) for game in games for value in game.values or ()])
    return Examples(features, scores, recorded.game)


def piece_worth(seen: Examples) -> float:
    """The engine's centipawns for a horse or cannon, by least squares where no mate is in sight."""
    quiet = np.abs(seen.scores) < _MATED
    worths = np.linalg.lstsq(seen.material[quiet], seen.scores[quiet])[0]
    return float(worths[_CANNON_AND_HORSE].mean())


def on_the_slides_scale(scores: np.ndarray, worth: float) -> np.ndarray:
    """With a horse or cannon as 100: 0 to 100 stay, up to 700 go to 170, and mates to 200."""
    size = np.interp(100 * np.abs(scores) / worth, [0, 100, 700], [0, 100, 170])
    mapped: np.ndarray = np.sign(scores) * np.where(np.abs(scores) > _MATED, 200, size)
    return mapped.astype(np.float32)


def train(
    network: Evaluator, seen: Examples, worth: float, updates: int, batch: int, rate: float
) -> Trained:
    """Adam on the mean absolute error, at a rate that falls to nothing."""
    rng, targets = np.random.default_rng(0), on_the_slides_scale(seen.scores, worth)
    # Adam learns far sooner from standardised inputs. The first layer absorbs that afterwards.
    sample = seen.features[0, :: max(len(targets) // 20_000, 1)] / 4
    centre, spread = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.25)
    numbers = np.arange(updates)
    rates = jnp.asarray(rate * np.minimum((numbers + 1) / 100, 1 - numbers / updates))
    adam = optax.adam(lambda number: rates[number])
    fit = Fit(functools.partial(loss, network), adam, network.fresh(jax.random.key(0)))
    for _ in range(updates):
        rows = rng.integers(len(targets), size=batch)
        chosen = seen.features[rng.integers(len(seen.features), size=batch), rows]
        fit.update((chosen, centre, spread, targets[rows]))
    first = fit.variables["params"]["Dense_0"]
    first["kernel"] = first["kernel"] / spread[:, None]
    first["bias"] = first["bias"] - centre @ first["kernel"]
    return Trained(network, fit.variables)


def loss(network: Evaluator, variables: Variables, batch: tuple[np.ndarray, ...]) -> Array:
    """The mean absolute error, with standardised features."""
    features, centre, spread, targets = batch
    return jnp.abs(network.apply(variables, (features / 4 - centre) / spread) - targets).mean()


def errors(evaluator: Trained, seen: Examples, held_out: Examples, worth: float) -> Results:
    """The mean absolute errors of the network, of material alone, and of always saying 0."""
    targets = on_the_slides_scale(held_out.scores, worth)
    evaluate = jax.jit(functools.partial(evaluator.network.apply, evaluator.weights))
    guesses = {
        "network": run_on_boards(evaluate, held_out.features[0] / np.float32(4)),
        "material": _from_material(seen, held_out, worth),
        "zero": 0,
    }
    found = {
        name: statistics.clustered_mean(np.abs(x - targets), held_out.games).to_dict()
        for name, x in guesses.items()
    }
    return found | {"positions": len(targets)}


def _from_material(seen: Examples, held_out: Examples, worth: float) -> np.ndarray:
    """The median target of each balance of material, which no such estimate beats in training."""
    material = np.vstack([seen.material, held_out.material])
    leads, index = np.unique(material, axis=0, return_inverse=True)
    known, asked = np.split(index.ravel(), [len(seen.scores)])
    targets, order = on_the_slides_scale(seen.scores, worth), np.argsort(known)
    guess = leads @ np.linalg.lstsq(seen.material, targets)[0]  # for a balance never seen
    balances, firsts = np.unique(known[order], return_index=True)
    guess[balances] = [np.median(part) for part in np.split(targets[order], firsts[1:])]
    return np.asarray(guess[asked])


@functools.partial(jax.jit, static_argnums=0)
def _features(mirrored: bool, boards: Board) -> Array:
    if mirrored:
        pieces = points.mirror(boards.pieces.astype(jnp.int32))
        boards = Board(pieces, boards.legal[:, MIRRORED], boards.current_player)
    return (4 * jax.vmap(inputs.features)(boards)).astype(jnp.int8)
