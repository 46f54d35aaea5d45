"""The matches that follow a run's progress."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import flax.linen as nn

from envs_jax import Env, svg
from plyzero.agents import Agent, load_agent, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena.matches import play_match
from plyzero.arena.openings import Openings
from plyzero.search import Selection
from plyzero.store.atomic import write_atomically
from plyzero.store.runs import RunFolder
from plyzero.training.config import EvaluationConfig
from plyzero.training.loop import Metrics

_FRAMES = 12
# Games to find one with a winner among. Fewer would need a smaller search to be compiled.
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
        self._baselines = {
            name: make_agent(spec, self.env) for name, spec in self.opponents.items()
        }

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
        frames = [("start", game.start)]
        frames += [(f"{n}. {move}", s) for n, (move, s) in enumerate(game.replay(self.env), 1)]
        shown = sorted({round(n * (len(frames) - 1) / (_FRAMES - 1)) for n in range(_FRAMES)})
        sheet = svg.contact_sheet([(frames[n][0], self.env.render(frames[n][1], 0)) for n in shown])
        write_atomically(folder.path / "sample_game.svg", sheet.encode())

    @functools.cached_property
    def _openings(self) -> Openings:
        return Openings.of(self.env, split="validation")

    def _load(self, path: Path) -> Agent:
        parts: dict[str, Any] = {"network": self.network, "selection": self.selection}
        return load_agent(path, self.env, sims=self.config.sims, **parts)
