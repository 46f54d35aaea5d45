"""Where the games of a match start, and how training, validation and test are kept apart."""

import dataclasses
import functools
from typing import Annotated, Literal

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.agents.simple import legal_masks
from plyzero.arena.decided import is_decided
from plyzero.arena.games import LeadIn, put, random_keys, step_games
from plyzero.common.options import Range, checked
from plyzero.runtime import traces
from plyzero.search.dynamics import belongs_to, fingerprint

Split = Literal["train", "validation", "test"]

# Under a seed's key, training takes the first few streams and a test match those below a million.
_STREAMS = {"validation": 2**30, "train": 2**30 + 1}
# A survey draws this many openings, and looks ahead in some of them.
_SURVEYED, _EXAMINED = 1024, 64
# With fewer undecided openings than this in its share, a split draws from them all.
_FEWEST_HELD_OUT = 12
# A start keeps its unopened position after this many tries. Of the surveyed ones, 1 in 64 succeed.
_TRIES = 1024
# An opening is given up if its whole moves take more decisions than this on average.
_LONGEST_MOVE = 100


@dataclasses.dataclass(frozen=True)
class Openings:
    """The starts of one split of a game: `env.init`, and then `moves` random whole moves."""

    env: Env
    moves: int = 0
    split: Split = "test"
    #: Whether the game has enough openings for the split to keep to its own share of them.
    held_out: bool = False

    @classmethod
    def of(cls, env: Env, moves: int | None = None, split: Split = "test") -> "Openings":
        """Surveys a game's openings. If nearly all decide the game, their length is halved."""
        moves = env.opening_moves if moves is None else moves
        moves = checked(moves, Annotated[int, Range(0, 1000)], "opening_moves")
        rng = np.random.default_rng(0)
        while moves:
            starts = cls(env).draw(_SURVEYED, jax.random.key(0))
            positions, whole, _ = _random_moves(env, starts, moves, rng)
            fingerprints = _fingerprints(positions)
            distinct = rng.permutation(np.unique(fingerprints, return_index=True)[1])
            own = distinct[(whole & belongs_to(split, fingerprints))[distinct]][:_EXAMINED]
            if np.sum(~is_decided(env, take(positions, own))) >= _FEWEST_HELD_OUT:
                return cls(env, moves, split, held_out=True)
            some = np.flatnonzero(whole[:_EXAMINED])
            if np.sum(~is_decided(env, take(positions, some))) >= _EXAMINED / 8:
                return cls(env, moves, split)
            moves //= 2
        return cls(env, 0, split)

    def key(self, seed: int) -> Array:
        """The source of a match's starts, its chance and its agents' random choices."""
        key = jax.random.key(seed)
        return key if self.split == "test" else jax.random.fold_in(key, _STREAMS[self.split])

    def groups(self, starts: State) -> list[int | None]:
        """Each start's fingerprint if openings are held out, since those are few and repeat."""
        return _fingerprints(starts).tolist() if self.held_out else [None] * size_of(starts)

    def draw(self, count: int, key: Array) -> State:
        """Draws starts."""
        return self.draw_with_moves(count, key)[0]

    def draw_with_moves(self, count: int, key: Array) -> tuple[State, list[LeadIn | None]]:
        """Draws starts, each with the opening that led to it, if any.

        Only the moves are drawn again, so that deals keep their odds.
        """
        keys = split_keys(key, count)
        starts: State = jax.tree.map(
            np.array, in_batches(functools.partial(_init, self.env), batch_size(128), keys)
        )
        rng, waiting = np.random.default_rng(keys[0]), np.arange(count if self.moves else 0)
        lead_ins: list[LeadIn | None] = [None] * count
        tries = 8 if self.held_out else 2
        for _ in range(_TRIES // tries):
            if not waiting.size:
                break
            owner = np.repeat(waiting, tries)
            positions, usable, trail = _random_moves(self.env, take(starts, owner), self.moves, rng)
            if self.held_out:
                usable &= belongs_to(self.split, _fingerprints(positions))
            chosen = np.flatnonzero(usable)[np.unique(owner[usable], return_index=True)[1]]
            chosen = chosen[~is_decided(self.env, take(positions, chosen))]
            unopened = take(starts, owner[chosen])
            for n, (actions, chance) in enumerate(zip(*take(trail, chosen), strict=True)):
                taken = tuple(actions[actions >= 0].tolist())
                lead_ins[owner[chosen[n]]] = LeadIn(take(unopened, n), self.moves, taken, chance)
            put(starts, owner[chosen], take(positions, chosen))
            waiting = np.setdiff1d(waiting, owner[chosen])
        return starts, lead_ins


def _random_moves(
    env: Env, starts: State, moves: int, rng: np.random.Generator
) -> tuple[State, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Returns the positions after that many whole moves, and which games lasted through them.

    Then come each game's decisions, padded with -1, and its chance.
    """
    count, states, masks = size_of(starts), jax.tree.map(np.array, starts), legal_masks(env, starts)
    chance, made = random_keys(rng, count), np.zeros(count, int)
    taken = []
    for number in range(_LONGEST_MOVE * moves):
        if not (games := np.flatnonzero((made < moves) & ~states.terminated)).size:
            break
        nth = rng.integers(masks[games].sum(axis=1))
        actions = np.argmax(masks[games].cumsum(axis=1) > nth[:, None], axis=1)
        after = step_games(
            env, take(states, games), actions, chance[games], np.full_like(games, number)
        )
        put((states, masks), games, (after.states, after.masks))
        made[games] += ~after.mid_move
        taken.append(np.full(count, -1))
        taken[-1][games] = actions
    return states, (made == moves) & ~states.terminated, (np.reshape(taken, (-1, count)).T, chance)


def _fingerprints(states: State) -> np.ndarray:
    return in_batches(_fingerprint_each, batch_size(128), states)


_fingerprint_each = jax.jit(jax.vmap(fingerprint))


@jax.jit
@traces.kept
def _init(env: Env, keys: Array) -> State:
    return jax.vmap(lambda key: env.init(jax.random.split(key)[0]))(jax.random.wrap_key_data(keys))
