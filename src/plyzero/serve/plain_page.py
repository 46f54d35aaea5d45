"""The page of any game, made from its picture and its list of moves."""

import dataclasses
import hashlib
import html
import inspect
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from envs_jax import Env, Observation, State, svg
from envs_jax.breaches import ContractError, blaming
from envs_jax.core import Actions, Origin, is_shipped
from envs_jax.traits import needs_key, traits
from plyzero.search import can_look_ahead, suits_tree_search
from plyzero.serve import secrecy
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import Page, Rules, Viewer
from plyzero.serve.positions import Position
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
from plyzero.store import digests
from plyzero.store.records import to_line
from plyzero.store.replays import Recorder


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
        self.players = ["uct"] * suits_tree_search(env) + ["greedy"] if self.can_be_analysed else []
        self.players.append("random")
        self._rules = _identity(env, named)
        # The default picture is drawn from `observe`, and so can hold no secret.
        self._draws_itself = type(env).render is not Env.render and (
            not self.hides(env) or secrecy.keeps_secrets(env)
        )
        if not self._draws_itself:
            self.hint += " The picture is the game's observation, since it draws none of its own."
        with blaming(env):
            first = Position(env, jax.device_get(_init(env, 0)))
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
        return env.dump(_init(env, seed))

    def variant(self, rules: Rules) -> str:
        """Text is left out, since it may be a path."""
        options = rules["options"].items()
        return ", ".join(f"{k}={v}".lower() for k, v in options if isinstance(v, int | float))

    def preview(self, env: Env, choice: NewGame) -> Preview:
        board = self.picture(jax.device_get(_init(env, 0)), choice.side)
        return Preview(svg=board.svg)

    def guide(self, env: Env) -> Guide:
        first, *rest = self._paragraphs
        return Guide(first, [Topic("Rules", rest)] if rest else ())

    def picture(self, state: State, seat: int) -> Picture:
        if self._draws_itself:
            drawn = _as_svg(self.env.render(state, seat))
            return Picture(drawn, _marked_moves(drawn))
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
        """What each player has been paid so far, unless that could tell a secret."""
        paid = position.returns
        if paid is None or not paid.any() or (self.hides(self.env) and not viewer.revealed):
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

    def story(self, before: Position, after: Position, viewer: Viewer) -> str:
        mover = "You" if before.mover == viewer.seat else self.sides[before.mover]
        return f"{mover} played {self.notation(before, after.move, viewer)}."

    def ending(self, position: Position, viewer: Viewer) -> Ending:
        assert position.returns is not None
        sums = [f"{_number(total)} in all" for total in position.returns]
        only_a_winner = self.has_winner and abs(position.returns[0]) in (0, 1)
        return Ending(f"{self.env.ending(position.state)}.", () if only_a_winner else sums)

    def hides(self, env: Env) -> bool:
        return env.has_hidden_state or not self.can_be_analysed

    def is_open(self, env: Env) -> bool:
        return not self.hides(env) and not needs_key(env)

    def is_secret(self, move: str) -> bool:
        return self.hides(self.env) and not self.env.public_moves

    def record(self, env: Env, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        position = first = Position(env, jax.device_get(env.load(game.start)))
        steps: list[tuple[int, np.ndarray]] = []
        for move in game.moves:
            position = position.after(move, game.seed)
            steps += position.steps
        ending: dict[str, Any] = {}
        if game.resigned:
            ending["reason"] = f"{self.sides[game.seat]} resigns"
            if self.has_winner:
                ending["result"] = [-1 if seat == game.seat else 1 for seat in (0, 1)]
        keys = np.array([key for _, key in steps], np.uint32).reshape(-1, 2)
        actions, details = [action for action, _ in steps], {"date": game.began}
        recorder = Recorder(env, self._named)
        record = recorder.record(first.state, actions, names, keys, about=details, **ending)
        return "jsonl", to_line(record)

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


def _identity(env: Env, named: Origin | None) -> Rules:
    """What tells these rules from others. It is only ever compared, and nothing is made from it."""
    options = dict(named.options if named else {})
    rules: Rules = {"version": env.version, "files": digests.of_files(options)}
    if not is_shipped(type(env)):
        own = vars(env).items()
        options |= {k: v for k, v in own if k[0] != "_" and isinstance(v, int | float | str)}
        source = getattr(inspect.getmodule(type(env)), "__file__", None)
        rules["code"] = source and hashlib.sha256(Path(source).read_bytes()).hexdigest()
    found: Rules = json.loads(json.dumps(rules | {"options": options}, default=str, sort_keys=True))
    return found


def _as_svg(drawn: object) -> str:
    """A browser shows an SVG as an image only if it names its namespace."""
    if not (isinstance(drawn, str) and (tag := re.search(r"<svg\b[^>]*>", drawn))):
        raise ContractError("render must return SVG; envs_jax.svg.lines makes that of plain text")
    namespace = '<svg xmlns="http://www.w3.org/2000/svg"'
    return drawn if "xmlns=" in tag[0] else drawn.replace("<svg", namespace, 1)


def _marked_moves(drawn: str) -> dict[str, list[float]]:
    """The boxes of a picture's `<rect data-move="TEXT">`, each of which makes its move."""
    spots = {}
    for tag in re.findall(r"<rect\b[^>]*\bdata-move=[^>]*>", drawn):
        found = {name: value for name, _, value in re.findall(r"""([\w-]+)=(["'])(.*?)\2""", tag)}
        box = [float(found.get(name, 0)) for name in ("x", "y", "width", "height")]
        spots[f"move {html.unescape(found['data-move'])}"] = box
    return spots


def _number(value: float) -> str:
    return f"{value + 0:g}".replace("-", "−")


@jax.jit
def _init(env: Env, seed: int) -> State:
    return env.init(jax.random.key(seed))


@jax.jit
def _describe(env: Env, state: State) -> Actions:
    return env.describe_actions(state, jax.numpy.arange(env.num_actions))


@jax.jit
def _observe(env: Env, state: State, player: int) -> Observation:
    return env.observe(state, player)
