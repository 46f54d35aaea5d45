import math
import threading
from types import SimpleNamespace

import pytest

from plyzero.xiangqi.gui.parsing import parse_position
from plyzero.xiangqi.gui.turn import Turn


@pytest.mark.parametrize(
    ("cause", "message"),
    [("ban", "banmoves"), ("crash", "no move;"), ("clock", "in time"), ("stop", "was stopped")],
)
def test_an_unsearched_move_is_put_down_to_its_true_cause(cause, message):
    release, problems, answers = threading.Event(), [], []

    def choices(*_):
        if cause == "crash":
            raise RuntimeError("broken")
        if cause != "ban":
            release.wait(60)
        return []

    seconds = 0 if cause == "clock" else math.inf
    limits = SimpleNamespace(hold=False, aim=seconds, deadline=seconds, last_moment=seconds)
    thinker, game = SimpleNamespace(name="agent", choices=choices), parse_position(["startpos"])
    turn = Turn(thinker, game, ["a3a4", "h2h9"], limits, None, problems.append, answers.append)
    if cause == "stop":
        turn.stop()
    turn.finish()
    release.set()
    assert message in problems[-1] and answers == ["h2h9"]
