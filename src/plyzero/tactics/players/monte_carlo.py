"""Primitive Monte Carlo: no tree, and the same number of playouts for every move."""

from collections.abc import Sequence

import numpy as np

from envs_jax.tactics.state import TacticsState
from plyzero.common.options import checked
from plyzero.runtime.parallel import on_every_core
from plyzero.tactics.players import kernel, playouts
from plyzero.tactics.players.jit import compiled, copy_record
from plyzero.tactics.players.m_uct import Sims
from plyzero.tactics.players.position import Record, Setup, set_up
from plyzero.tactics.players.whole_moves import WholeMoveAgent


class MonteCarlo(WholeMoveAgent):
    """Plays the whole move with the best mean result, and breaks ties at random."""

    name = "monte-carlo"

    def __init__(self, sims: int = 1000) -> None:
        super().__init__()
        self._sims = checked(sims, Sims, "monte-carlo: sims")

    def choose(self, games: Sequence[TacticsState], seeds: Sequence[int]) -> list[int]:
        return on_every_core(self._search, games, seeds)

    def _search(self, game: TacticsState, seed: int) -> int:
        setup = set_up(game)
        moves = np.random.default_rng(seed).permutation(kernel.legal_moves(setup))
        share = -(-self._sims // len(moves))
        return int(moves[np.argmax(total_results(setup, moves, share, seed))])


def total_results(setup: Setup, moves: np.ndarray, share: int, seed: int) -> np.ndarray:
    """The mover's wins less its losses in `share` attack-first playouts after each move."""
    totals, scratch = np.zeros(len(moves), np.int64), np.empty(1, setup.position.dtype)[0]
    random, policy = np.array([seed], np.uint64), playouts.ATTACK_FIRST
    _add_results(setup.board, setup.position, moves, share, policy, random, totals, scratch)
    return -totals if setup.position["turn"] % 2 else totals


@compiled
def _add_results(
    board: Record,
    root: Record,
    moves: np.ndarray,
    share: int,
    policy: int,
    seed: np.ndarray,
    totals: np.ndarray,
    position: Record,
) -> None:
    for index in range(len(moves)):
        for _ in range(share):
            copy_record(position, root)
            kernel.play(board, position, moves[index])
            totals[index] += playouts.play_out(board, position, policy, seed)
