"""The page of any game, made from its picture and its list of moves."""

import dataclasses
import inspect
import itertools
from collections.abc import Sequence

import jax
import numpy as np

from envs_jax import Env, Observation, State, svg
from envs_jax.breaches import blaming
from envs_jax.core import Actions, Origin
from envs_jax.traits import needs_key, traits
from plyzero.search import can_look_ahead, suits_tree_search
from plyzero.serve import secrecy
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.drawings import picture_of
from plyzero.serve.fingerprints import fingerprint
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import BASELINES, Page, Rules, Viewer
from plyzero.serve.positions import Position, first_state
from plyzero.serve.recording import match_record
from plyzero.serve.scenes import (
    Ending,
    Guide,
    Mark,
    MoveClicks,
    Picture,
    Preview,
    Scene,
    Section,
    Standing,
    Tile,
    Topic,
)


class PlainPage(Page[Env, State]):
    """Shows `render`, and lists the moves that cannot be clicked on it.

    A kit's page may extend it. `named` is the name and the options that made the game.
    """

    hint = "Choose one of the moves that are marked or listed."

    def __init__(self, env: Env, named: Origin | None = None) -> None:
        self.env, self._named = env, named
        self.family, self.title = env.family, type(env).__name__
        self.sides = [env.side_name(player) for player in range(env.num_players)]
        self.boards = {"standard": {}}
        self._paragraphs = _description(env)
        self.summary = self._paragraphs[0]
        self.can_be_analysed = can_look_ahead(env)
        self.has_winner = env.num_players == 2 and traits(env).zero_sum
        able = {
            "uct": self.can_be_analysed and suits_tree_search(env),
            "greedy": self.can_be_analysed,
        }
        self.players = {name: about for name, about in BASELINES.items() if able.get(name, True)}
        self._rules = fingerprint(env, named)
        # The default picture is drawn from `observe`, and so can hold no secret.
        self._draws_itself = type(env).render is not Env.render and (
            not self.hides(env) or secrecy.keeps_secrets(env)
        )
        if not self._draws_itself:
            self.hint += " The picture is the game's observation, since it draws none of its own."
        with blaming(env):
            first = Position(env, first_state(env))
            board = self.picture(first.state, first.mover)
            # Where the first moves are all on the picture, any other is rare enough for a button.
            self._lists_moves = bool(self._off_the_picture(board, first, Viewer(first.mover)))

    def sample(self) -> Env:
        return self.env

    def rules(self, choice: NewGame, database: Database) -> Rules:
        return self._rules

    def can_make(self, rules: Rules) -> bool:
        return rules == self._rules

    def make(self, rules: Rules, database: Database) -> Env:
        return self.env

    def start(self, env: Env, choice: NewGame, seed: int) -> str:
        return env.dump(first_state(env, seed))

    def variant(self, rules: Rules) -> str:
        """Text is left out, since it may be a path."""
        options = rules["options"].items()
        return ", ".join(f"{k}={v}".lower() for k, v in options if isinstance(v, int | float))

    def preview(self, env: Env, choice: NewGame) -> Preview:
        board = self.picture(first_state(env), choice.side)
        return Preview(svg=board.svg)

    def guide(self, env: Env) -> Guide:
        first, *rest = self._paragraphs
        return Guide(first, [Topic("Rules", rest)] if rest else ())

    def picture(self, state: State, seat: int) -> Picture:
        if self._draws_itself:
            return picture_of(self.env.render(state, seat))
        planes, side = _observe(self.env, state, seat).planes, svg.PLANE_CELL
        cells = enumerate(np.ndindex(planes.shape[:2]) if planes is not None else ())
        spots = {f"cell {n}": (x * side, y * side, side, side) for n, (y, x) in cells}
        return Picture(Env.render(self.env, state, seat), spots)

    def scene(self, position: Position, viewer: Viewer) -> Scene:
        board = self.picture(position.state, viewer.seat)
        others = self._off_the_picture(board, position, viewer)
        scene = Scene(board, standings=self.standings(position, viewer))
        if not self._lists_moves:
            return dataclasses.replace(scene, buttons=others)
        tiles = [Tile(spot, name) for spot, name in others.items()]
        return dataclasses.replace(scene, hands=[Section("Your moves", tiles)])

    def standings(self, position: Position, viewer: Viewer) -> list[Standing]:
        """What each player has been paid so far, unless that is a secret or says only who won."""
        paid, secret = position.returns, self.hides(self.env) and not viewer.revealed
        if paid is None or not paid.any() or secret or self._is_bare_result(position):
            return [Standing() for _ in self.sides]
        return [Standing(_number(total)) for total in paid]

    def clicks(self, position: Position, viewer: Viewer) -> list[MoveClicks]:
        cells, warnings = self._cells(position), self.warnings(position)
        return [
            MoveClicks(move, cells.get(move) or [f"move {move}"], warning=warnings.get(move, ""))
            for move in position.legal
        ]

    def warnings(self, position: Position) -> dict[str, str]:
        """For the moves that would end the game without a win, as a repetition or a pass may."""

        def find() -> dict[str, str]:
            ends = {m: end for m in position.legal if (end := position.after(m)).state.terminated}
            if len(ends) == len(position.legal):
                return {}
            return {
                move: f"This move ends the game, {'and you lose' if paid else 'as a draw'}."
                for move, end in ends.items()
                if end.returns is not None and (paid := end.returns[position.mover]) <= 0
            }

        foreseeable = self.has_winner and self.is_open(self.env)
        return position.remembered("warnings", find) if foreseeable else {}

    def marks(self, position: Position, move: str) -> Sequence[Mark]:
        if self._draws_itself:
            return [Mark(f"move {move}")] if not self._lists_moves else ()
        if self.hides(self.env) or not (cells := self._cells(position).get(move)):
            return ()
        # The cells are the mover's, and a game may turn the board round for each player.
        state = position.after(move).state
        seen = [
            np.any(_observe(self.env, state, p).planes, axis=-1) for p in range(len(self.sides))
        ]
        if not all(np.array_equal(seen[0], other) for other in seen):
            return ()
        return [Mark(cells[-1], cells[0] if len(cells) > 1 else None)]

    def notation(self, position: Position, move: str, viewer: Viewer) -> str:
        return self.env.move_name(position.state, move)

    def ending(self, position: Position, viewer: Viewer) -> Ending:
        assert position.returns is not None
        sums = [f"{_number(total)} in all" for total in position.returns]
        reason = f"{self.env.ending(position.state)}."
        return Ending(reason, () if self._is_bare_result(position) else sums)

    def hides(self, env: Env) -> bool:
        return env.has_hidden_state or not self.can_be_analysed

    def is_open(self, env: Env) -> bool:
        return not self.hides(env) and not needs_key(env)

    def is_secret(self, move: str) -> bool:
        return self.hides(self.env) and not self.env.public_moves

    def record(self, end: Position, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        return "jsonl", match_record(end, game, names, self._named, self.has_winner)

    def _is_bare_result(self, position: Position) -> bool:
        """Whether the game is over, and its returns are just those of a win or a draw."""
        assert position.returns is not None
        over = self.has_winner and bool(position.state.terminated)
        return over and abs(position.returns[0]) in (0, 1)

    def _off_the_picture(
        self, board: Picture, position: Position, viewer: Viewer
    ) -> dict[str, str]:
        """The viewer's moves that the picture has no spot for: the name of each, by its spot."""
        return {
            way.clicks[0]: self.notation(position, way.text, viewer)
            for way in (self.clicks(position, viewer) if position.mover == viewer.seat else ())
            if way.clicks[0] not in board.spots
        }

    def _cells(self, position: Position) -> dict[str, list[str]]:
        """The cells to click for each move that they tell from the rest, on the default picture."""

        def find() -> dict[str, list[str]]:
            found = jax.device_get(_describe(self.env, position.state))
            parts = [p for p in (found.origin, found.destination, found.target) if p is not None]
            cells = {
                move: [f"cell {part[actions[0]]}" for part in parts if part[actions[0]] >= 0]
                for move, actions in position.legal.items()
                if len(actions) == 1
            }
            # In sorted order, a list of clicks comes just before any that it begins.
            ordered = sorted(filter(None, cells.values()))
            alike = [a for a, b in itertools.pairwise(ordered) if b[: len(a)] == a]
            return {move: clicks for move, clicks in cells.items() if clicks not in alike}

        if self._draws_itself or _observe(self.env, position.state, 0).planes is None:
            return {}
        return position.remembered("cells", find)


def _description(env: Env) -> list[str]:
    """The paragraphs of the game's own docstring, or else of its file's."""
    kind = type(env)
    text = vars(kind).get("__doc__") or getattr(inspect.getmodule(kind), "__doc__", None)
    text = inspect.cleandoc(text or "This game's author has not described its rules.")
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _number(value: float) -> str:
    return f"{value + 0:g}".replace("-", "−")


@jax.jit
def _describe(env: Env, state: State) -> Actions:
    return env.describe_actions(state, jax.numpy.arange(env.num_actions))


@jax.jit
def _observe(env: Env, state: State, player: int) -> Observation:
    return env.observe(state, player)
