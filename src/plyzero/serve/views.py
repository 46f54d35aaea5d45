"""Everything about a game that leaves the server. Secrets are held back here, and in the pages."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from envs_jax import Env
from plyzero.analysis.review.findings import Candidate, PositionAnalysis
from plyzero.serve.catalog import listed
from plyzero.serve.database import StoredGame
from plyzero.serve.messages import Json, RequestError
from plyzero.serve.pages import Page, Viewer
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending, Mark

_PUBLIC = "id began name game board opponent seat revision assisted resigned score"


def summary(page: Page, game: StoredGame) -> Json:
    return {name: getattr(game, name) for name in _PUBLIC.split()} | {
        "outcome": _outcome(page, game)
    }


def about(page: Page, env: Env) -> Json:
    """What stays the same all through a game."""
    return {
        "title": page.title,
        "sides": list(page.sides),
        "colours": list(page.colours),
        "hint": page.hint,
        "can_be_analysed": page.can_be_analysed,
        "displays": listed(page.displays),
        "guide": dataclasses.asdict(page.guide(env)),
    }


class Sight:
    """A game as its player knows it. Another's secret move is not even counted."""

    def __init__(
        self,
        page: Page,
        game: StoredGame,
        line: Sequence[Position],
        display: Mapping[str, str] | None = None,
    ) -> None:
        self._page, self._game, self._line = page, game, line
        chosen = {name: next(iter(setting.choices)) for name, setting in page.displays.items()}
        for name, value in (display or {}).items():  # A browser may remember what is now gone.
            if name in chosen and value in page.displays[name].choices:
                chosen[name] = value
        self._viewer = Viewer(game.seat, game.over, chosen)
        #: Each move that the person knows of, as its place in the line.
        self._places = [
            number
            for number, (before, after) in enumerate(itertools.pairwise(line), 1)
            if game.over or before.mover == game.seat or not page.is_secret(after.move)
        ]

    def position(self, at: int | None) -> Position:
        """The position after `at` of the known moves, or after them all."""
        at = len(self._places) if at is None else at
        if at > len(self._places):
            raise RequestError(404, "the game has not come that far")
        # It includes the secret moves that followed, or the wait for one would give it away.
        return self._line[[*self._places, len(self._line)][at] - 1]

    def played(self, at: int) -> str | None:
        """The move that was made in that position, unless it is the latest."""
        return self._line[self._places[at]].move if at < len(self._places) else None

    def may_analyse(self, position: Position) -> bool:
        """An analysis of an agent's turn would name its cards, or be stale as soon as it moved."""
        game = self._game
        if position.state.terminated or not self._page.can_be_analysed:
            return False
        if game.over or position.mover == game.seat:
            return True
        return not self._page.hides(position.env) and position is not self._line[-1]

    def view(self, at: int | None) -> Json:
        """The game as its player sees it, now or earlier."""
        page, game, position = self._page, self._game, self.position(at)
        at = len(self._places) if at is None else at
        waiting = not game.over and self._line[-1].mover != game.seat
        latest = at == len(self._places)
        live = latest and not game.over
        ways = page.clicks(position, self._viewer) if live and not waiting else []
        recent = self._recent(at)
        return summary(page, game) | {
            "waiting": waiting,
            "moves": self._moves(),
            "at": at,
            "recent": len(recent),
            "scene": dataclasses.asdict(page.scene(position, self._viewer)),
            "marks": _json([mark for place in recent for mark in self._marks(place)]),
            "legal": [vars(way) for way in ways],
            "ending": dataclasses.asdict(self._ending()) if game.over and latest else None,
            "may_undo": live and any(p.mover == game.seat for p in self._line[:-1]),
            "may_analyse": self.may_analyse(position),
            "may_download": self.may_download,
        }

    def analysis(self, position: Position, agent: str, found: PositionAnalysis) -> Json:
        def row(candidate: Candidate) -> Json:
            return {
                "text": candidate.move,
                "notation": self._page.notation(position, candidate.move, self._viewer),
                "marks": _json(self._page.marks(position, candidate.move)),
                "value": candidate.value,
                "played": candidate == found.played,
            }

        return {
            "agent": agent,
            "mover": found.mover,
            "value": found.value,
            "moves": [row(candidate) for candidate in found.moves],
            "verdict": found.verdict,
        }

    @property
    def may_download(self) -> bool:
        """A record holds the deal and the dice."""
        return self._game.over or self._page.is_open(self._line[0].env)

    def record(self) -> tuple[str, str]:
        """The suffix and the text of the game's file."""
        game = self._game
        if not self.may_download:
            raise RequestError(
                409, "this game has secrets, so it can be saved only once it is over"
            )
        names = [game.opponent] * len(self._page.sides)
        names[game.seat] = game.name or "A person"
        return self._page.record(self._line[-1], game, names)

    def _moves(self) -> list[Json]:
        moves, rounds, last = [], 0, len(self._page.sides)
        for place in self._places:
            before = self._line[place - 1]
            rounds += before.mover < last or len(self._page.sides) == 1
            last, number = before.mover, self._page.number(before)
            told = self._told(before, self._line[place])
            moves.append(told | {"number": rounds if number is None else number})
        return moves

    def _told(self, before: Position, after: Position) -> Json:
        page, viewer = self._page, self._viewer

        def tell() -> Json:
            notation = page.notation(before, after.move, viewer)
            mover = "You" if before.mover == viewer.seat else page.sides[before.mover]
            story = page.story(before, after, viewer)
            return {
                "text": after.move,
                "player": before.mover,
                "notation": notation,
                "story": story or f"{mover} played {notation}.",
                "story_adds": bool(story),
            }

        return after.remembered(repr(viewer), tell)

    def _recent(self, at: int) -> list[int]:
        """The places of the others' moves since the person's last, or else of that move itself."""
        places = self._places[:at]
        others = itertools.takewhile(
            lambda place: self._line[place - 1].mover != self._game.seat, reversed(places)
        )
        return sorted(others) or places[-1:]

    def _marks(self, place: int) -> Sequence[Mark]:
        return self._page.marks(self._line[place - 1], self._line[place].move)

    def _ending(self) -> Ending:
        if self._game.resigned:  # The heading says so.
            return Ending("The agent wins." if self._page.has_winner else "The game has no score.")
        return self._page.ending(self._line[-1], self._viewer)


def _outcome(page: Page, game: StoredGame) -> str:
    if game.score is None:
        return ""
    if game.resigned:
        return "You resigned"
    if not page.has_winner and game.reward is not None:
        return f"You scored {page.reward_unit * game.reward:,g}".replace("-", "−")
    return {1: "You won", 0.5: "A draw", 0: "You lost"}[game.score]


def _json(marks: Sequence[Mark]) -> list[Json]:
    return [vars(mark) for mark in marks]
