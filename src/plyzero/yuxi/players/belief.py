"""A learned belief about the enemy's hand and deck.

A small network rates each card by how it relates to those that the enemy has played: which known
decks hold both, and which titles and mechanics they share. No weight belongs to a card or a deck,
so it carries over to any card file, deck file and board.
"""

from pathlib import Path
from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax.inputs import PathLike
from envs_jax.yuxi import Yuxi, belief, piles
from envs_jax.yuxi.cards import COPY_LIMITS, Card, Operation, Title, Trait, Trigger, Weather
from envs_jax.yuxi.state import HAND_LIMIT, NO_DECK, YuxiState, card_limit
from envs_jax.yuxi.tables import NO_CARD, Tables
from plyzero.networks.interface import Variables
from plyzero.store import tensors

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights" / "belief.safetensors"
_MOST_COPIES = max(COPY_LIMITS.values())
_IMPOSSIBLE = -1e4
#: How a deck's likelihood forgives a card that it lacks, and the power that then softens it.
_SOFT_FILTERS = ((0.02, 1.0), (0.1, 0.5), (0.3, 0.3))


class Knowledge(NamedTuple):
    """What the belief reads besides the game's own tables."""

    limits: np.ndarray  # int32[cards]: the most copies in a deck; 0 in the padding
    tags: list[np.ndarray]  # for each kind of tag, float32[cards, tags]
    variables: Variables | None = None


class Rater(nn.Module):
    """From [..., F] clues about a card to its two logits: for the hand, and for the deck."""

    @nn.compact
    def __call__(self, clues: Array) -> Array:
        hidden = nn.relu(nn.Dense(32)(nn.relu(nn.Dense(32)(clues))))
        return nn.Dense(2)(jnp.concatenate([hidden, clues], axis=-1))


class Clues(NamedTuple):
    """What the mover can tell about each card."""

    features: Array  # float32[cards, F]
    room: Array  # [cards]: the copy limit less the copies played
    counted: Array  # [cards]: the mean copies in a known deck, times the share of the limit left
    filtered: Array  # [cards]: the copies left in the known decks that fit what was played


class BelievingYuxi(Yuxi):
    """Yuxi whose sampled worlds come from the belief."""

    compile_key = Yuxi.compile_key

    @classmethod
    def of(cls, env: Yuxi, variables: Variables | None = None) -> "BelievingYuxi":
        """The same game. Its decks are the ones that the belief knows."""
        other = object.__new__(cls)
        vars(other).update(vars(env))
        padding = len(env.tables.copies) - len(env.cards)
        limits = np.pad([COPY_LIMITS[card.rarity] for card in env.cards], (0, padding))
        tags = [
            np.pad(np.array(kind, np.float32), ((0, padding), (0, 0)))
            for kind in zip(*map(_tags, env.cards), strict=True)
        ]
        knowledge = Knowledge(limits.astype(np.int32), tags, variables)
        other.tables = env.tables._replace(belief=knowledge)
        return other

    def clues(self, state: YuxiState, known: Array | None = None) -> Clues:
        """`known`, bool[deck capacity], narrows the decks that are known."""
        tables, enemy = self.tables, 1 - state.current_player
        if known is None:
            known = jnp.arange(len(tables.deck_lists)) < tables.num_decks
        played = piles.of_player(state.played, enemy)
        seen = count_cards(played, len(tables.copies))
        copies, limits = jnp.asarray(tables.copies, jnp.float32), tables.belief.limits
        left, room = jnp.maximum(copies - seen[:, None], 0), jnp.maximum(limits - seen, 0)

        counted = copies @ (known / known.sum()) * room / jnp.maximum(limits, 1)
        filtered = left @ belief.deck_posterior(tables, played, known)
        softened = [
            left @ jax.nn.softmax(power * (seen @ jnp.log(copies + slack)), where=known)
            for slack, power in _SOFT_FILTERS
        ]
        lacking = jnp.min(jnp.maximum(seen[:, None] - copies, 0).sum(0), where=known, initial=99)
        situation: list[ArrayLike] = [
            jnp.log1p(seen.sum()),
            jnp.log1p(lacking),
            lacking == 0,
            lacking / jnp.maximum(seen.sum(), 1),
            piles.of_player(piles.size(state.hands), enemy) / HAND_LIMIT,
            piles.of_player(piles.size(state.decks), enemy) / self.board.deck_size,
            jnp.mean(state.units == NO_CARD),
            self.board.deck_size / 25,
        ]
        features: list[ArrayLike] = [
            *(jnp.log(expected + 0.01) / 2 + 1 for expected in (counted, filtered, *softened)),
            *_likeness(tables, seen),
            *(seen == number for number in range(3)),
            jnp.log(jnp.maximum(room, 1)),
            limits / _MOST_COPIES,
            tables.printed.is_unit,
            tables.printed.quick,
            jnp.minimum(tables.printed.points / 5, 3),
            *situation,
        ]
        stacked = jnp.stack(jnp.broadcast_arrays(*features), axis=1, dtype=jnp.float32)
        return Clues(stacked, room, counted, filtered)

    def predict(self, state: YuxiState) -> Array:
        """Returns [cards, 2]: the log chance of each card, in a place of the hand or the deck."""
        clues = self.clues(state)
        return log_chances(self.tables.belief.variables, clues.features, clues.room)

    def resample_hidden(self, state: YuxiState, key: Array) -> YuxiState:
        """Draws the hand and then the deck, without replacement and within the copy limits.

        The draw is by Gumbel-top-k (Kool, van Hoof and Welling, 2019, arXiv:1903.06059).
        """
        own_key, draw_key, shuffle_key = jax.random.split(key, 3)
        clues = self.clues(state)
        chances = log_chances(self.tables.belief.variables, clues.features, clues.room)
        # Each copy that could be left gets an equal share of its card's chance.
        by_copy = chances.T[..., None] - jnp.log(jnp.maximum(clues.room, 1))[:, None]
        by_copy += _IMPOSSIBLE * (np.arange(_MOST_COPIES) >= clues.room[:, None])
        # An edited snapshot may leave no room at all. Even then the padding is never dealt.
        by_copy = jnp.where(self.tables.belief.limits[:, None] > 0, by_copy, -jnp.inf)
        for_hand, for_deck = (by_copy + jax.random.gumbel(draw_key, by_copy.shape)).reshape(2, -1)

        enemy, places = 1 - state.current_player, np.arange(card_limit(self.board))
        held, below = (piles.of_player(piles.size(p), enemy) for p in (state.hands, state.decks))
        hand = jax.lax.top_k(for_hand, HAND_LIMIT)[1]
        taken = jnp.where(places[:HAND_LIMIT] < held, 2 * _IMPOSSIBLE, 0)
        deck = jax.lax.top_k(for_deck.at[hand].add(taken), len(places))[1]
        # The likeliest were drawn first, so those that the deck needs are shuffled.
        deck = piles.shuffle(deck, shuffle_key, last=below <= places)
        pile = jnp.where(places < held, hand[places % HAND_LIMIT], jnp.roll(deck, held))
        cards = (pile // _MOST_COPIES).astype(jnp.int16)
        return belief.redeal(self.rules, state, cards, jnp.int32(NO_DECK), own_key)


def log_chances(variables: Variables, features: Array, room: Array) -> Array:
    """From the clues of any number of positions to log chances [..., cards, 2]."""
    chex.assert_equal_shape_prefix([features, room], room.ndim)
    logits = jnp.asarray(Rater().apply(variables, features.astype(jnp.float32)))
    return jax.nn.log_softmax(jnp.where(room[..., None] > 0, logits, _IMPOSSIBLE), axis=-2)


def count_cards(pile: Array, capacity: int) -> Array:
    """Returns float32[capacity]: the copies of each card in a pile."""
    return jnp.sum(pile[:, None] == np.arange(capacity), axis=0, dtype=jnp.float32)


def fresh_variables(env: BelievingYuxi, key: Array) -> Variables:
    """Untrained weights."""
    features = jax.eval_shape(lambda: env.clues(env.init(key)).features)
    return dict(Rater().lazy_init(key, features))


def save(path: PathLike, variables: Variables) -> None:
    tensors.save(path, "belief", FORMAT_VERSION, variables, {})


def believing(env: Yuxi, path: PathLike = SHIPPED) -> BelievingYuxi:
    """The game with a stored belief."""
    template = jax.eval_shape(lambda: fresh_variables(BelievingYuxi.of(env), jax.random.key(0)))
    arrays, _ = tensors.load(path, "belief", FORMAT_VERSION)
    return BelievingYuxi.of(env, tensors.fill(template, arrays, path))


def _tags(card: Card) -> list[list[bool]]:
    """Its titles, those that it asks for, its weathers and traits, its operations and triggers."""
    effects = card.effects
    asked = {t for e in effects for t in (e.title, e.condition_title, e.multiplier_title)}
    weathers = {weather for e in effects for weather in (e.weather, e.condition_weather)}
    return [
        [title in card.titles for title in Title],
        [title in asked for title in Title],
        [w in weathers for w in list(Weather)[1:]] + [trait in card.traits for trait in Trait],
        [any(e.operation == operation for e in effects) for operation in Operation],
        [any(e.trigger == trigger for e in effects) for trigger in Trigger],
    ]


def _likeness(tables: Tables, seen: Array) -> list[Array]:
    """For each card, how much more often than the card file the played cards show its tags."""
    titles, asked, *others = tables.belief.tags
    usual = (tables.belief.limits > 0) / jnp.sum(tables.belief.limits > 0)
    excess = (seen - usual * seen.sum()) / (seen.sum() + 1)
    pairs = [(a, b) for a in (titles, asked) for b in (titles, asked)] + [(t, t) for t in others]
    return [4 * own @ (excess @ played) for own, played in pairs]
