"""A whole position as text: a line for each field of the state, or for each player's row of it."""

import dataclasses
import functools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.inputs import InputError
from envs_jax.mahjong import rules, tiles
from envs_jax.mahjong.notation import KIND_OF, NAMES, in_order
from envs_jax.mahjong.state import PLAYERS, MahjongState

_HEADING = "mahjong position, version 1"
# Fields that list tiles, that count tiles, and that mark actions. The rest are plain numbers.
_LISTS = "deck", "dora_indicators", "ura_dora_indicators", "last_draw", "target"
_COUNTS = "hand_with_red", "can_win", "passed"
_MASKS = ("legal_action_mask",)
# These rows end in as many of the given number as they need.
_PADDING = {"river": 0xFFFF, "melds": 0xFFFF, "pon": 0}
_TILE_WORDS = (*NAMES, "-")  # so that -1 is none


def dump(state: MahjongState) -> str:
    lines = [f"{label}: {' '.join(_words(name, row))}" for label, name, row in _rows(state)]
    return "\n".join([_HEADING, *map(str.rstrip, lines), ""])


def load(text: str) -> MahjongState:
    """Raises InputError unless the text has every field, and its tiles make one whole set."""
    heading, *lines = [
        " ".join(line.split()) for line in text.lower().split("\n") if line.strip()
    ] or [""]
    if heading.removeprefix("\ufeff") != _HEADING:
        raise InputError(f"not a position of mahjong: it must begin with {_HEADING!r}")
    given = {label.strip(): rest.split() for label, _, rest in (x.partition(":") for x in lines)}
    state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), _shapes())
    for label, name, row in _rows(state):
        try:
            _fill(name, row, given.pop(label))
        except (KeyError, ValueError, IndexError, OverflowError):
            raise InputError(f"not a position of mahjong: {label!r} is missing or wrong") from None
    for label in given:
        raise InputError(f"not a position of mahjong: it has no field {label[:40]!r}")
    for fault, sound in jax.device_get(soundness(state)).items():
        if not sound:
            raise InputError(f"not a position of mahjong: {fault}")
    return jax.device_put(state)


@jax.jit
def soundness(state: MahjongState) -> dict[str, Array]:
    """Whether a position is free of each fault."""
    mover, hands = state.current_player, state.hand_with_red
    wall = (state.deck[:, None] == np.arange(len(NAMES))) & tiles.face_down(state)[:, None]
    hidden = wall.sum(axis=0) + hands.sum(axis=0) - hands[mover]
    spare = hands.sum(axis=1) + 3 * state.meld_counts - 13
    may_hold_more = (np.arange(PLAYERS) == mover) & (state.target < 0)
    return {
        "its player to move has no seat": (mover >= 0) & (mover < PLAYERS),
        "its tiles are not four of each kind, with one red five in each suit": (
            (jnp.bincount(KIND_OF, hidden, length=34) == tiles.unseen(state, mover)).all()
            & (hidden[tiles.FIRST_RED :] == tiles.unseen_reds(state, mover)).all()
        ),
        "a hand has too many tiles, or too few": ((spare >= 0) & (spare <= may_hold_more)).all(),
        "it has no legal action": rules.legal_actions(state).any(),
    }


def _rows(state: MahjongState) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each line's label, its field, and a view of its numbers."""
    for name in (field.name for field in dataclasses.fields(state)):
        array = np.asarray(getattr(state, name))
        if array.ndim == 2 and array.shape[1] > 2:
            yield from ((f"{name} {player}", name, row) for player, row in enumerate(array))
        else:
            yield name, name, array.reshape(-1)


def _words(name: str, row: np.ndarray) -> list[str]:
    if name in _LISTS:
        return [_TILE_WORDS[tile] for tile in row]
    if name in _COUNTS:
        return [NAMES[tile] for tile in in_order(row.astype(int))]
    if name in _MASKS:
        row = np.flatnonzero(row)
    if name in _PADDING:
        row = row[: np.flatnonzero(row != _PADDING[name]).max(initial=-1) + 1]
    return [f"{number:g}" for number in row.tolist()]


def _fill(name: str, row: np.ndarray, words: list[str]) -> None:
    if name in _COUNTS:
        row[:] = np.bincount([NAMES.index(word) for word in words], minlength=len(row))
    elif name in _MASKS:
        row[[int(word) for word in words]] = True
    else:
        if name in _LISTS:
            numbers: list[float] = [-1 if word == "-" else NAMES.index(word) for word in words]
        else:
            numbers = [float(word) if row.dtype.kind == "f" else int(word) for word in words]
        if name in _PADDING:
            numbers += [_PADDING[name]] * (len(row) - len(numbers))
        row[:] = np.array(numbers, row.dtype).reshape(row.shape)


@functools.cache
def _shapes() -> MahjongState:
    shapes: MahjongState = jax.eval_shape(rules.deal, jax.random.key(0))
    return shapes
