"""Positions for the belief, with what the enemy really held, and the two baselines."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.yuxi import Yuxi, piles, rules
from plyzero.agents.batching import in_batches, take
from plyzero.agents.searching import NetworkAgent
from plyzero.yuxi.designer import deals
from plyzero.yuxi.designer.games import Simulator
from plyzero.yuxi.players.belief import BelievingYuxi, Clues, count_cards

_A_GAME = 4


class Examples(NamedTuple):
    """N positions, `_A_GAME` from each game."""

    clues: Clues
    truth: np.ndarray  # [N, cards, 2]: the copies in the enemy's hand, and in their deck

    @property
    def games(self) -> np.ndarray:
        return np.arange(len(self.truth)) // _A_GAME


def examples(
    env: Yuxi, known: Yuxi, agent: NetworkAgent, games: int, seed: int, hide: float
) -> Examples:
    """Plays `env`'s decks, and takes clues from `known`'s.

    Where those are the same decks, the enemy's own is hidden from the clues with the chance `hide`.
    """
    dealt = deals.at_random(env, games, [seed])
    outcomes, rng = Simulator(env, agent).play(dealt), np.random.default_rng([seed, 1])
    game = np.repeat(np.arange(games), _A_GAME)
    moment, hidden = rng.integers(outcomes.length[game]), rng.random(len(game)) < hide
    given = take(dealt, game), outcomes.actions[game], moment, hidden
    replay = functools.partial(_clues_and_truth, env, BelievingYuxi.of(known))
    return Examples(*in_batches(replay, 64, *given))


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0, 0, 0))
def _clues_and_truth(
    env: Yuxi, known: BelievingYuxi, deal: deals.Deals, actions: Array, moment: Array, hidden: Array
) -> tuple[Clues, Array]:
    start = rules.start(env.rules, *map(jnp.asarray, (deal.piles, deal.decks, deal.starter)))
    state = jax.lax.fori_loop(0, moment, lambda n, state: env.step(state, actions[n]), start)
    enemy, numbers = 1 - state.current_player, np.arange(len(known.tables.deck_lists))
    visible = (numbers < known.tables.num_decks) & ~(hidden & (numbers == deal.decks[enemy]))
    held = (piles.of_player(pile, enemy) for pile in (state.hands, state.decks))
    truth = jnp.stack([count_cards(pile, len(env.tables.copies)) for pile in held], axis=1)
    clues = known.clues(state, visible)
    return clues._replace(features=clues.features.astype(jnp.float16)), truth.astype(jnp.int8)


def counting(clues: Clues, smoothing: float) -> np.ndarray:
    """[N, cards]: each card's chance by its frequency in known decks, less the copies played."""
    return _normalised(clues.counted + smoothing * clues.room)


def filtering(clues: Clues, smoothing: float, doubt: float) -> np.ndarray:
    """The chances under the known decks that fit best, with a share left to counting."""
    fitted = _normalised(clues.filtered + 1e-9 * clues.room)
    return (1 - doubt) * fitted + doubt * counting(clues, smoothing)


def log_loss(chances: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The loss, in nats, of each hidden card of `truth` [N, cards], and the position it is in."""
    position, card = np.nonzero(truth)
    position, card = (np.repeat(index, truth[truth > 0]) for index in (position, card))
    return -np.log(chances[position, card]), position


def _normalised(weights: Array) -> np.ndarray:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
