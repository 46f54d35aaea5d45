"""A game that was played on the page, as a match record."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from envs_jax.core import Origin
from plyzero.serve.database import StoredGame
from plyzero.serve.positions import Position
from plyzero.store.records import to_line
from plyzero.store.replays import Recorder


def match_record(
    end: Position, game: StoredGame, names: Sequence[str], named: Origin | None, has_winner: bool
) -> str:
    """One line, which holds the key of every roll."""
    line, ending = end.line, dict[str, Any]()
    if game.resigned:
        ending["reason"] = f"{end.env.side_name(game.seat)} resigns"
        if has_winner:
            ending["result"] = [-1 if seat == game.seat else 1 for seat in (0, 1)]
    steps = [step for position in line for step in position.steps]
    keys = np.array([key for _, key in steps], np.uint32).reshape(-1, 2)
    actions, details = [action for action, _ in steps], {"date": game.began}
    recorder = Recorder(end.env, named)
    return to_line(recorder.record(line[0].state, actions, names, keys, about=details, **ending))
