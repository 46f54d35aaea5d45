"""The control for 018.1, which differs from it only by the evaluation network."""

import numpy as np

from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.players import Evaluating
from plyzero.xiangqi.players.cuhk.selection import Candidates


class KnowsTheRules(Evaluating):
    """Version 018, which also sees whether a candidate wins or loses at once, as by repetition."""

    name = "cuhk-018 with the rules"

    def _score(self, found: Candidates, after: Board, scores: np.ndarray, rows: np.ndarray) -> None:
        """Moves that go on are all alike, so the likeliest is played."""
