"""Finds the likely whole moves of positions, and gives each a search of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from envs_jax import Env, State
from envs_jax.inputs import InputError
from envs_jax.moves import take
from plyzero.agents import batching, make_agent, pretrained
from plyzero.agents.searching import SearchingAgent
from plyzero.agents.specs import AgentLike
from plyzero.analysis.review.findings import Candidate, Ply, PositionAnalysis


class _Path(NamedTuple):
    decisions: tuple[int, ...]
    share: float
    visits: int
    value: float


def analyse_position(
    env: Env, state: State, agent: AgentLike | None = None, *, moves: int = 5, seed: int = 0
) -> PositionAnalysis:
    """Lists the best whole moves of a position, from what its mover knows.

    Args:
      env: The game.
      state: The position.
      agent: A player that searches fairly. The default is `pretrained`, and otherwise `uct`.
      moves: The most moves to list.
      seed: Draws the cards and the dice that the search imagines.
    """
    if state.terminated:
        raise InputError(f"there is no move to analyse: {env.ending(state)}")
    player = make_agent(agent or ("pretrained" if pretrained.ships_for(env.family) else "uct"), env)
    if not isinstance(player, SearchingAgent) or player.config.privileged:
        raise InputError(f"{player.name} cannot analyse; name a run, pretrained or uct")
    texts = {decisions: move for move, decisions in env.whole_moves(state).items()}
    key, mover = jax.random.key(seed), int(state.current_player)
    whole: list[_Path] = []
    values: list[float] = []
    begun: Sequence[_Path] = [_Path((), 1.0, 0, 0.0)]
    while begun:
        states = [take(env, state, path.decisions, key) for path in begun]
        found = player.analyse(env, jax.tree.map(lambda *x: np.stack(x), *states), key)
        values += found.value.tolist()
        longer = [
            _Path((*path.decisions, int(action)), path.share * float(share), int(visits), float(q))
            for path, row in zip(begun, map(batching.take, [found] * moves, range(moves)))  # noqa: B905
            for action, share, visits, q in zip(
                row.actions, row.weights, row.visit_counts, row.q, strict=True
            )
            if share > 0
        ]
        longer.sort(key=lambda path: -path.share)
        whole += [path for path in longer if path.decisions in texts]
        begun = [path for path in longer if path.decisions not in texts][:moves]
    listed = [
        Candidate(move := texts[path.decisions], path.value, *path[1:3], (Ply(mover, move),))
        for path in sorted(whole, key=lambda path: -path.share)[:moves]
    ]
    return PositionAnalysis(env, state, player.name, mover, values[0], tuple(listed))
