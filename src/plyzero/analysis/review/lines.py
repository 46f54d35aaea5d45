"""Turning a search's decisions into whole moves that a person can read."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from envs_jax import Env, State
from envs_jax.moves import legal_actions, take
from envs_jax.traits import needs_key
from plyzero.analysis.review.findings import Ply, Reply
from plyzero.search.outline import Branch

Decisions = tuple[int, ...]

_LONGEST_LINE = 8
_MOST_REPLIES = 3
# So many equal outcomes show that a move rolls nothing.
_TRIAL_ROLLS = 16


def ply(env: Env, state: State, move: str) -> Ply:
    return Ply(int(state.current_player), move, env.move_name(state, move))


def made(env: Env, state: State, decisions: Decisions, roll: int = 0) -> tuple[State, np.ndarray]:
    """The position after some decisions, and what they pay each player."""
    paid = np.zeros(env.num_players)
    for action in decisions:
        key = jax.random.key(roll) if needs_key(env) else None
        state = jax.device_get(take(env, state, [action], key))
        paid += state.rewards
    return state, paid


def foreseen(env: Env, state: State, decisions: Decisions) -> State | None:
    """The position after a move, if its mover can tell how the game would go on from there."""
    rolls = range(_TRIAL_ROLLS if needs_key(env) else 1)
    after, *others = (made(env, state, decisions, roll)[0] for roll in rolls)
    certain = all(jax.tree.all(jax.tree.map(np.array_equal, after, other)) for other in others)
    unseen = env.has_hidden_state and after.current_player != state.current_player
    return after if certain and not (unseen or after.terminated) else None


def below(
    env: Env, state: State, decisions: Decisions, last: Branch
) -> tuple[tuple[Ply, ...], tuple[Reply, ...]]:
    """The expected line after a move and the replies to it, from the tree of its last decision."""
    if not last.replies:
        return (), ()
    if env.forced_steps:
        last = _with_forced(env, made(env, state, decisions[:-1])[0], last, env.forced_steps)
    mover, (after, paid) = int(state.current_player), made(env, state, decisions)
    tried = list(_whole_moves(env, after, last.replies))
    # The best stays first, since a search gives a move no more visits once it has proved it.
    tried[1:] = sorted(tried[1:], key=lambda found: -found[2].visits)
    replies = tuple(
        Reply(
            ply(env, after, move),
            reply.visits,
            float(paid[mover]) + (reply.value if reply.player == mover else -reply.value),
        )
        for place, (move, _, reply) in enumerate(tried[:_MOST_REPLIES])
        if reply.visits > 1 or not place  # One visit is no more than a glance.
    )
    return tuple(itertools.islice(_line(env, after, last), _LONGEST_LINE - 1)), replies


def _line(env: Env, state: State, branch: Branch) -> Iterator[Ply]:
    while found := next(_whole_moves(env, state, branch.replies), None):
        move, decisions, branch = found
        yield ply(env, state, move)
        state = made(env, state, decisions)[0]


def _whole_moves(
    env: Env, state: State, branches: Sequence[Branch]
) -> Iterator[tuple[str, Decisions, Branch]]:
    """Yields each move that the tree holds whole, best first, with the branch that ends it."""
    texts = {path: move for move, path in env.whole_moves(state).items()} if branches else {}

    def walk(
        begun: Decisions, branches: Sequence[Branch]
    ) -> Iterator[tuple[str, Decisions, Branch]]:
        for branch in branches:
            if (path := (*begun, branch.action)) in texts:
                yield texts[path], path, branch
            else:
                yield from walk(path, branch.replies)

    return walk((), branches)


def _with_forced(env: Env, before: State, branch: Branch, left: int) -> Branch:
    """Puts in the forced decisions, of which a search takes up to `forced_steps` unrecorded."""
    state = made(env, before, (branch.action,))[0]
    if left and not state.terminated and len(only := legal_actions(env, state)) == 1:
        player = int(state.current_player)
        value = branch.value if player == branch.player else -branch.value
        forced = dataclasses.replace(branch, action=only[0], player=player, value=value)
        return dataclasses.replace(branch, replies=(_with_forced(env, state, forced, left - 1),))
    replies = (_with_forced(env, state, reply, env.forced_steps) for reply in branch.replies)
    return dataclasses.replace(branch, replies=tuple(replies))
