"""The solver as a player: perfect where it reaches, and M-UCT where it does not."""

from collections.abc import Iterator, Sequence

import numpy as np

from envs_jax.tactics.state import TacticsState
from plyzero.common.options import checked
from plyzero.runtime.parallel import on_every_core
from plyzero.tactics.players import m_uct, table
from plyzero.tactics.players.proof import UNKNOWN, Question
from plyzero.tactics.players.solver import Analysis, Nodes
from plyzero.tactics.players.whole_moves import WholeMoveAgent

# On a map where searches keep failing, they get a fraction of the nodes until they succeed again.
_PATIENCE = 32
_FRACTION = 16


class SolverAgent(WholeMoveAgent):
    """Wins as fast as it can, loses as slowly as it can, and otherwise presses with safe moves.

    An action takes up to `nodes` to find the result, and as many again to choose among the moves.
    Proofs are kept until `close`, or until it is asked only about other maps.
    """

    name = "solver"

    def __init__(self, nodes: int = 1_000_000) -> None:
        super().__init__()
        self._nodes = checked(nodes, Nodes, "solver: nodes")
        self._entries: np.ndarray | None = None
        self._failures: dict[bytes, int] = {}  # by map: recent failures less successes

    def choose(self, games: Sequence[TacticsState], seeds: Sequence[int]) -> list[int]:
        maps = [table.map_salt(game.terrain, int(game.hp_threshold)).tobytes() for game in games]
        if self._entries is None or self._failures.keys().isdisjoint(maps):
            self._entries, self._failures = table.new_table(2 * self._nodes), {}
        # The games share the table, so they take turns: threads would make results vary.
        setups, candidates = [], []
        for game, board, seed in zip(games, maps, seeds, strict=True):
            analysis, failures = Analysis(game, self._entries), self._failures.get(board, 0)
            nodes = self._nodes if failures < _PATIENCE else -(-self._nodes // _FRACTION)
            analysis.prove(nodes)
            failed = analysis.goals[1 - analysis.mover].forced is None
            self._failures[board] = min(max(failures + (1 if failed else -1), 0), 2 * _PATIENCE)
            moves = np.random.default_rng(seed).permutation(analysis.moves)
            setups.append(analysis.setup)
            candidates.append(np.array(_best_moves(analysis, moves, nodes), np.int64))
        sims = [m_uct.CONTEST_SIMS] * len(games)
        return on_every_core(m_uct.best_move, setups, candidates, sims, seeds)

    def close(self) -> None:
        super().close()
        self._entries = None


def _best_moves(analysis: Analysis, moves: np.ndarray, nodes: int) -> list[int]:
    """The moves between which the proofs do not choose, in the order given."""
    us, them, limit = analysis.mover, 1 - analysis.mover, analysis.turn_limit
    ours, theirs = analysis.goals[us], analysis.goals[them]
    end = analysis.nodes + nodes

    def proved(question: Question) -> Iterator[int]:
        return (move for move, works in _try_each(analysis, question, moves, end) if works)

    if ours.forced:
        analysis.deepen(us, nodes // 2)
        win = Question(us, ours.earliest, False) if ours.exact else Question(us, limit, True)
        return [next(proved(win), ours.move)]
    if theirs.forced is False:
        return list(proved(Question(them, limit, True))) or [theirs.move]
    if theirs.forced:
        analysis.deepen(them, nodes // 2)
    if theirs.delaying_move is None:
        return moves.tolist()
    holding_out = Question(them, min(theirs.earliest - 1, limit), False)
    if theirs.forced and theirs.exact:
        return [next(proved(holding_out), theirs.delaying_move)]
    if theirs.forced:  # It is lost on HP, or by a wipe-out too far off to time.
        return list(proved(holding_out)) or [theirs.delaying_move]
    tried = _try_each(analysis, holding_out, moves, end)
    return [move for move, works in tried if works is not False]


def _try_each(
    analysis: Analysis, question: Question, moves: np.ndarray, end: int
) -> Iterator[tuple[int, bool | None]]:
    """Yields each move, and whether it gets the mover its way: None where the nodes ran out."""
    for index, move in enumerate(moves.tolist()):
        # No move may take all that is left, and one node is enough to read the table.
        nodes = max((end - analysis.nodes) // min(len(moves) - index, 4), 1)
        when, _ = analysis.ask(question, moves[index : index + 1], nodes)
        works = (when <= question.deadline) == (question.attacker == analysis.mover)
        yield move, None if when == UNKNOWN else works
