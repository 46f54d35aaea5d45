"""What Pgx does not say about each of its games."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.traits import Traits

#: A `pgx.State`, whose fields differ from game to game.
Inner = Any


class Facts(NamedTuple):
    """What the adapter must know about one game."""

    most_legal: int | None = None
    #: `cells`: action n puts a stone on cell n, and any after those pass or swap.
    #: `columns`: it drops one in column n. `directions`: it slides left, up, right or down.
    layout: str | None = None
    #: Each flips x if s & 1, flips y if s & 2, and then swaps the axes if s & 4.
    symmetries: tuple[int, ...] = (0,)
    traits: Traits = Traits()
    #: In a game with a random start: the values that undo Pgx's draw for the seats.
    seats: dict[str, int | tuple[int, ...]] | None = None
    #: In a game with no board: makes a vector of Pgx's observation, given whose it is.
    vector: Callable[[Array, Inner, Array], Array] | None = None
    #: In a game that hides something: draws it afresh.
    resample: Callable[[Inner, Array], Inner] | None = None
    #: Where Pgx's legal actions cost most of a step: the same mask, found more quickly.
    mask: Callable[[Inner], Array] | None = None


def _flat(observation: Array, state: Inner, player: Array) -> Array:
    return observation.ravel()


def _backgammon_vector(observation: Array, state: Inner, player: Array) -> Array:
    """Gives each side four inputs a point, as in TD-Gammon (Tesauro, 1995), and then the dice."""
    # Pgx keeps the board from the mover's side, with the mover's checkers positive.
    board, moves = state._board, player == state.current_player
    turned = -board[np.array([*range(23, -1, -1), 25, 24, 27, 26])]
    board = jnp.where(moves, board, turned)
    checkers = jnp.stack([board[:24], -board[:24]])
    stacks = [checkers >= 1, checkers >= 2, checkers >= 3, jnp.maximum(checkers - 3, 0) / 2]
    bar_and_off = jnp.abs(board[24:]) / np.array([2, 2, 15, 15])
    dice = jax.nn.one_hot(state._playable_dice, 6).sum(axis=0)
    return jnp.concatenate([jnp.stack(stacks).ravel(), bar_and_off, dice / 2, moves[None]])


def _backgammon_mask(state: Inner) -> Array:
    """Action `6 * source + die - 1` passes if the source is 0, enters from the bar if it is 1, and
    otherwise moves a checker from point `source - 2`.
    """
    points, on_bar = state._board[:24], state._board[24] > 0
    mine, is_open = points > 0, points >= -1
    reached = np.arange(24)[:, None] + np.arange(1, 7)  # [point, die]; 24 is just off the board

    enters = on_bar & is_open[:6]
    advances = (reached < 24) & is_open[np.minimum(reached, 23)]
    is_rearmost = np.arange(24) == jnp.argmax(mine)
    bears_off = ~mine[:18].any() & ((reached == 24) | ((reached > 24) & is_rearmost[:, None]))
    leaves_point = ~on_bar & mine[:, None] & (advances | bears_off)

    in_hand = jnp.any(state._playable_dice[:, None] == np.arange(6), axis=0)
    moves = jnp.vstack([enters, leaves_point]) & in_hand
    return jnp.concatenate([jnp.full(6, ~moves.any()), moves.ravel()])


def _resample_kuhn(state: Inner, key: Array) -> Inner:
    mover = state.current_player
    other_card = (state._cards[mover] + jax.random.randint(key, (), 1, 3)) % 3
    return state.replace(_cards=state._cards.at[1 - mover].set(other_card))


def _resample_leduc(state: Inner, key: Array) -> Inner:
    """Pgx deals the public card at the start, so it is a secret until the second round."""
    mover, cards = state.current_player, state._cards
    public_key, other_key = jax.random.split(key)
    left = 2 - jax.nn.one_hot(cards[mover], 3)
    public = jnp.where(state._round > 0, cards[2], jax.random.choice(public_key, 3, p=left / 5))
    other_card = jax.random.choice(other_key, 3, p=(left - jax.nn.one_hot(public, 3)) / 4)
    return state.replace(_cards=cards.at[1 - mover].set(other_card).at[2].set(public))


def _resample_sparrow(state: Inner, key: Array) -> Inner:
    """Shuffles the tiles that the mover has not seen into the two other hands and the wall.

    Tile `4 * kind + copy` is one of 44, and the last of the wall is the dora, which all can see.
    """
    kinds, copies = np.divmod(np.arange(44), 4)
    is_red = ((copies == 0) & (kinds < 9)) | (kinds == 10)
    of_kind = jax.nn.one_hot(kinds, 11, dtype=jnp.int32)
    red_of_kind = of_kind * is_red[:, None]
    mover, dora = state.current_player, state._wall[-1]

    discards = jax.nn.one_hot(state._rivers.ravel(), 11, dtype=jnp.int32)
    seen = state._hands[mover] + discards.sum(axis=0) + of_kind[dora]
    red_discards = state._is_red_in_river.ravel() @ discards
    red_is_seen = state._n_red_in_hands[mover] + red_discards + red_of_kind[dora] > 0
    first = red_is_seen[kinds]  # Copy 0 is the red one, and the others are alike.
    unseen = (first <= copies) & (copies < first + 4 - seen[kinds])

    tiles = jnp.argsort(jnp.where(unseen, jax.random.uniform(key, (44,)), 2))
    others, hands = (mover + np.array([1, 2])) % 3, tiles[:10].reshape(2, 5)
    # The part of the wall that has been drawn would give away the true hands.
    wall = jnp.where(np.arange(44) >= state._draw_ix, jnp.roll(tiles, state._draw_ix - 10), 0)
    return state.replace(
        _hands=state._hands.at[others].set(of_kind[hands].sum(axis=1)),
        _n_red_in_hands=state._n_red_in_hands.at[others].set(red_of_kind[hands].sum(axis=1)),
        _wall=wall.at[-1].set(dora),
    )


_SQUARE = Facts(layout="cells", symmetries=tuple(range(8)))
GAMES = {
    "2048": _SQUARE._replace(
        layout="directions", traits=Traits("any", zero_sum=False, reward_scale=2800.0), seats={}
    ),
    "animal_shogi": Facts(),
    "backgammon": Facts(
        most_legal=30,  # fifteen checkers, by two dice
        traits=Traits("any", reward_scale=3.0),
        seats={"current_player": 0, "_turn": 0},
        vector=_backgammon_vector,
        mask=_backgammon_mask,
    ),
    "chess": Facts(most_legal=218),  # the most in any known position, as is shogi's
    "connect_four": Facts(layout="columns", symmetries=(0, 1)),
    "gardner_chess": Facts(most_legal=128),
    "go_9x9": _SQUARE,
    "go_19x19": _SQUARE,
    "hex": Facts(layout="cells", symmetries=(0, 3)),
    "kuhn_poker": Facts(
        traits=Traits(reward_scale=2.0),
        seats={"current_player": 0},
        vector=_flat,
        resample=_resample_kuhn,
    ),
    "leduc_holdem": Facts(
        traits=Traits(reward_scale=11.0),
        seats={"current_player": 0, "_first_player": 0},
        vector=_flat,
        resample=_resample_leduc,
    ),
    "othello": _SQUARE,
    "shogi": Facts(most_legal=593),
    "sparrow_mahjong": Facts(
        most_legal=6,
        seats={"current_player": 0, "_shuffled_players": (0, 1, 2)},
        vector=_flat,
        resample=_resample_sparrow,
    ),
    "tic_tac_toe": _SQUARE,
}
