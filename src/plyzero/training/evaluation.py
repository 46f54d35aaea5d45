"""The matches that follow a run's progress."""

import dataclasses
import functools
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

import flax.linen as nn

from envs_jax import Env, svg
from envs_jax.lookahead import check_look_ahead
from plyzero.agents import Agent, load_agent, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena.games import PlayedGame
from plyzero.arena.matches import play_match
from plyzero.arena.openings import Openings
from plyzero.arena.returns import format_return
from plyzero.search import Selection, can_look_ahead
from plyzero.store.atomic import write_atomically
from plyzero.store.runs import RunFolder
from plyzero.training.config import EvaluationConfig
from plyzero.training.loop import Metrics

_FRAMES = 11
# The sample game is one of this many, with a winner if any has. Fewer would compile a new search.
_SAMPLES = 16


@dataclasses.dataclass
class Tracker:
    """Plays a run's agents against fixed baselines on validation starts, and draws the run."""

    env: Env
    config: EvaluationConfig
    network: nn.Module
    selection: Selection | None
    #: By their names in the log.
    opponents: Mapping[str, AgentLike]

    def __post_init__(self) -> None:
        self.env = self.env.with_split("validation")
        if self.config.sims:
            check_look_ahead(self.env)  # Better now than at the first evaluation.
        specs = dict(self.opponents)
        if self.config.opponents == EvaluationConfig().opponents and not can_look_ahead(self.env):
            specs.pop("greedy", None)
        self._baselines = {name: make_agent(spec, self.env) for name, spec in specs.items()}

    def evaluate(self, current: Path, earlier: Path) -> Iterator[Metrics]:
        """Scores an agent. The starts are the same every time, which steadies the curves."""
        if self.config.games == 0:
            return
        agent = self._load(current)
        for name, opponent in {**self._baselines, "earlier": self._load(earlier)}.items():
            result = play_match(self._openings, (agent, opponent), self.config.games)
            yield {f"score_{name}": result.to_log()}

    def draw_game(self, folder: RunFolder) -> None:
        """Writes `sample_game.svg`: positions from a game of the latest agent against itself."""
        agent = self._load(folder.agent_file)
        games = play_match(
            self._openings, (agent, agent), min(max(self.config.games, 1), _SAMPLES)
        ).games
        game = max(games, key=lambda game: game.score != 0.5)
        write_atomically(folder.path / "sample_game.svg", _contact_sheet(self.env, game).encode())

    @functools.cached_property
    def _openings(self) -> Openings:
        return Openings.of(self.env, split="validation")

    def _load(self, path: Path) -> Agent:
        """The agent plays by its stored options, such as sampling its moves, but for `sims`."""
        return load_agent(
            path, self.env, network=self.network, selection=self.selection, sims=self.config.sims
        )


def _contact_sheet(env: Env, game: PlayedGame) -> svg.Svg:
    """Evenly spaced positions as player 0 saw them, and then how the game ended."""
    moves = [(f"{n}. {move}", state) for n, (move, state) in enumerate(game.replay(), 1)]
    positions = [("start", game.start), *moves]
    shown = sorted({round(n * len(moves) / (_FRAMES - 1)) for n in range(_FRAMES)})
    frames: list[tuple[str, str]] = [
        (positions[n][0], env.render(positions[n][1], 0)) for n in shown
    ]
    lines = textwrap.wrap(f"{game.ending}.", 24)
    lines += [f"Player {seat}: {format_return(r)}" for seat, r in enumerate(game.returns)]
    words = [
        svg.text(line, 10, 20 + 18 * n, 13, text_anchor="start") for n, line in enumerate(lines)
    ]
    return svg.contact_sheet([*frames, ("result", svg.document(190, 10 + 18 * len(lines), words))])
