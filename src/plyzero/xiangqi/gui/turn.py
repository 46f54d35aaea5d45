"""One `go`: waits for the thinker, the clock or `stop`, and then gives exactly one answer."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from envs_jax.xiangqi.board import Board
from envs_jax.xiangqi.notation import read_move
from plyzero.xiangqi.gui.parsing import GuiPosition, Limits
from plyzero.xiangqi.gui.thinker import Choice, Thinker

# Seconds that `stop` waits for a first search, which beats an unconsidered move.
_STOP_GRACE = 0.2
# By kind of piece, for when no search has finished.
_CAPTURE_VALUES = (0, 0, 2, 2, 4, 9, 4, 1)


class Turn:
    """Runs on two threads, so that a search that overruns delays neither the answer nor input."""

    def __init__(
        self,
        thinker: Thinker,
        game: GuiPosition,
        allowed: Sequence[str],
        limits: Limits,
        on_choice: Callable[[Choice, float], None],
        on_problem: Callable[[str], None],
        on_answer: Callable[[str], None],
    ) -> None:
        self._thinker, self._game, self._allowed, self._limits = thinker, game, allowed, limits
        self._on_choice, self._on_problem, self._on_answer = on_choice, on_problem, on_answer
        self._changed = threading.Condition()
        self._started = time.monotonic()
        self._stopped_at = math.inf
        self._held, self._answered, self._failed = limits.hold, False, False
        self._thinking = len(allowed) > 1
        self._best: Choice | None = None
        if self._thinking:
            threading.Thread(target=self._think, name="search").start()
        self._clock_thread = threading.Thread(target=self._answer_in_time, name="clock")
        self._clock_thread.start()

    def stop(self) -> None:
        """Makes the answer come now, and waits for it."""
        with self._changed:
            self._stopped_at = min(self._stopped_at, time.monotonic())
            self._changed.notify()
        self._clock_thread.join()

    def ponder_hit(self) -> None:
        """Starts the clock."""
        with self._changed:
            if self._held:
                self._held, self._started = False, time.monotonic()
            self._changed.notify()

    def finish(self) -> None:
        """Waits for the answer. A search that has no end of its own is stopped."""
        if self._held:
            self.stop()
        self._clock_thread.join()

    def _seconds_left(self) -> float:
        if self._answered or self._stopped_at < math.inf:
            return 0
        return self._limits.aim - (0 if self._held else time.monotonic() - self._started)

    def _think(self) -> None:
        try:
            choices = self._thinker.choices(
                self._game, self._allowed, self._limits, self._seconds_left
            )
            for choice in choices:
                with self._changed:
                    if not self._answered:
                        self._best = choice
                        self._on_choice(choice, time.monotonic() - self._started)
                        self._changed.notify()
        except Exception as error:
            self._failed = True
            self._on_problem(f"{self._thinker.name} failed: {error}")
        finally:
            with self._changed:
                self._thinking = False
                self._changed.notify()

    def _due(self) -> float:
        """When the answer is due, as things stand."""
        if self._held:
            due = math.inf
        elif not self._thinking:
            due = 0
        else:
            due = self._started + (
                self._limits.deadline if self._best else self._limits.last_moment
            )
        return min(
            due, self._stopped_at + (_STOP_GRACE if self._thinking and not self._best else 0)
        )

    def _answer_in_time(self) -> None:
        with self._changed:
            while (wait := self._due() - time.monotonic()) > 0:
                self._changed.wait(min(wait, 3600))
            self._answered = True
            if self._best is None and len(self._allowed) > 1:
                self._on_problem(f"{self._why_no_choice()}; playing an allowed move unsearched")
            self._on_answer(self._best.move if self._best else self._biggest_capture())

    def _why_no_choice(self) -> str:
        if self._failed:
            return "the agent gave no move"
        if not self._thinking:
            return "the agent chose only moves that banmoves or searchmoves rule out"
        if self._stopped_at < math.inf:
            return "the agent was stopped before it had a move"
        return "the agent gave no move in time"

    def _biggest_capture(self) -> str:
        board = Board(self._game.board.points, self._game.board.player)

        def gain(move: str) -> int:
            return _CAPTURE_VALUES[abs(board.points[read_move(board, move)[1]])]

        return max(self._allowed, key=gain, default="")
