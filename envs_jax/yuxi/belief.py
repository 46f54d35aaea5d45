"""Drawing the cards that the mover cannot see, from what the mover can."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.yuxi import piles
from envs_jax.yuxi.rules import Rules
from envs_jax.yuxi.state import EXCHANGE_DEPTH, HAND_LIMIT, YuxiState
from envs_jax.yuxi.tables import NO_CARD, Tables, look_up


def deck_posterior(tables: Tables, seen: Array, known: Array | None = None) -> Array:
    """Returns float32[deck capacity]: the chance of each known deck, given a sorted list of cards.

    A deck's weight is the number of ways to draw those cards from it. If no deck holds them all,
    the decks that lack the fewest share the chance, weighted by the cards that they do hold.
    `known`, bool[deck capacity], narrows the decks.
    """
    left = look_up(tables.copies, seen) - _copies_before(seen)[:, None]
    is_card = (seen != NO_CARD)[:, None]
    known = tables.num_decks > np.arange(left.shape[1]) if known is None else known
    missing = jnp.where(known, jnp.sum(is_card & (left <= 0), axis=0), len(seen) + 1)
    ways = jnp.prod(jnp.maximum(left, 1).astype(jnp.float32), axis=0)
    weights = jnp.where(missing == missing.min(), ways, 0)
    return weights / weights.sum()


def resample(rules: Rules, tables: Tables, state: YuxiState, key: Array) -> YuxiState:
    """Reshuffles the mover's unseen deck, and gives the enemy a likely deck and a hand from it."""
    own_key, choice_key, enemy_key = jax.random.split(key, 3)
    seen = piles.of_player(state.played, 1 - state.current_player)
    chances = deck_posterior(tables, seen)
    number = jax.random.choice(choice_key, len(chances), p=chances).astype(jnp.int32)
    cards = look_up(tables.deck_lists, number)
    spent = _copies_before(cards) < jnp.sum(cards == seen[:, None], axis=0)
    return redeal(rules, state, piles.shuffle(cards, enemy_key, last=spent), number, own_key)


def redeal(rules: Rules, state: YuxiState, pile: Array, number: Array, key: Array) -> YuxiState:
    """Reshuffles the mover's unseen deck, and deals the enemy's hand and then deck from a pile."""
    mover, enemy = state.current_player, 1 - state.current_player
    own_deck = piles.of_player(state.decks, mover)
    visible = EXCHANGE_DEPTH if rules.exchange else 0
    # Sorted first, so that the shuffle keeps no trace of the true order.
    unseen = jnp.sort(piles.ordinal(own_deck[visible:])).astype(jnp.int16)
    own_deck = jnp.concatenate([own_deck[:visible], piles.shuffle(unseen, key)])

    # An edited snapshot may hide more cards than the pile holds: it is then dealt round again.
    hand = piles.of_player(state.hands, enemy)
    deck = piles.of_player(state.decks, enemy)
    below = (piles.size(hand) + np.arange(len(deck))) % len(pile)
    deck = jnp.where(deck != NO_CARD, pile[below], NO_CARD)
    hand = piles.sort_hands(jnp.where(hand != NO_CARD, pile[:HAND_LIMIT], NO_CARD))

    is_mover = np.arange(2) == mover
    return state.replace(
        hands=jnp.where(is_mover[:, None], state.hands, hand),
        decks=jnp.where(is_mover[:, None], own_deck, deck),
        deck_numbers=jnp.where(is_mover, state.deck_numbers, number),
    )


def _copies_before(pile: Array) -> Array:
    """Counts, for each place in a pile, the equal cards in earlier places."""
    earlier = np.tri(len(pile), k=-1, dtype=bool).T
    return jnp.sum(earlier & (pile == pile[:, None]), axis=0, dtype=jnp.int8)
