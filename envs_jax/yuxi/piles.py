"""Hands, decks and played cards: int16 lists of card ids, padded at the end with `NO_CARD`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from envs_jax.yuxi.state import HAND_LIMIT
from envs_jax.yuxi.tables import NO_CARD


def of_player(pair: Array, player: ArrayLike) -> Array:
    """Returns one player's row of an array [2, ...], without a gather."""
    return jnp.where(player == 0, pair[0], pair[1])


def in_slot(hand: Array, slot: Array) -> Array:
    """Returns the card in a slot, or `NO_CARD` for `NO_SLOT`, without a gather."""
    return jnp.where(slot == np.arange(HAND_LIMIT), hand, NO_CARD).max()


def size(pile: Array) -> Array:
    """Counts the cards of piles [..., n]."""
    return jnp.sum(pile != NO_CARD, axis=-1, dtype=jnp.int32)


def is_first_copy(pile: Array) -> Array:
    """Marks one copy of each card in a sorted pile."""
    return (pile != NO_CARD) & (pile != jnp.pad(pile[:-1], (1, 0), constant_values=NO_CARD))


def ordinal(pile: Array) -> Array:
    """Returns uint16 keys that order cards by id, with `NO_CARD` last."""
    return pile.astype(jnp.uint16)


def insert(piles: Array, cards: Array) -> Array:
    """Adds int16[2] cards to sorted piles [2, n]. Adding `NO_CARD` changes nothing."""
    keys = ordinal(piles)
    previous = jnp.pad(keys[:, :-1], ((0, 0), (1, 0)))
    return jnp.maximum(previous, jnp.minimum(keys, ordinal(cards)[:, None])).astype(jnp.int16)


def sort_hands(hands: Array) -> Array:
    """Sorts hands [..., 7] by counting the cards before each, which is quicker than a sort."""
    slots = np.arange(HAND_LIMIT, dtype=np.int32)
    keys = ordinal(hands).astype(jnp.int32) * HAND_LIMIT + slots
    ranks = sum(keys[..., slot, None] < keys for slot in range(HAND_LIMIT))
    result = jnp.zeros_like(hands)
    for slot in range(HAND_LIMIT):
        result = jnp.where(
            jnp.asarray(ranks)[..., slot, None] == slots, hands[..., slot, None], result
        )
    return result


def draw(hands: Array, decks: Array, wanted: Array) -> tuple[Array, Array]:
    """Draws int32[2] cards, or as many as fit and are left. The hands may have gaps."""
    # The cards in hand are sorted afterwards, so each gap may take any of those that are drawn.
    drawn, filled = jnp.zeros_like(wanted), []
    for slot in range(HAND_LIMIT):
        fills = (hands[:, slot] == NO_CARD) & (drawn < wanted)
        # A deck that runs out deals its padding, which leaves the gap as it was.
        filled.append(jnp.where(fills, _at(decks, drawn, slot + 1), hands[:, slot]))
        drawn += fills
    for places in 1, 2, 4:
        shifted = jnp.pad(decks[:, places:], ((0, 0), (0, places)), constant_values=NO_CARD)
        decks = jnp.where(drawn[:, None] & places != 0, shifted, decks)
    return sort_hands(jnp.stack(filled, axis=1)), decks


def _at(decks: Array, place: Array, choices: int) -> Array:
    """The card at a place among the first few of each deck."""
    return lax.select_n(place, *(decks[:, n] for n in range(choices)))


def shuffle(pile: Array, key: Array, last: Array | bool = False) -> Array:
    """Shuffles piles [..., n]. Cards marked `last` go below the others, and padding stays last."""
    noise = jax.random.bits(key, pile.shape) >> 2 | jnp.asarray(last, jnp.uint32) << 30
    noise |= (pile == NO_CARD).astype(jnp.uint32) << 31
    return lax.sort((noise, pile), num_keys=1)[1]
