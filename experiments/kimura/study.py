"""What the parts of the reproduction share: where they keep things, and not doing work twice."""

import dataclasses
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import plyzero
from envs_jax import Env
from experiments.recording import record
from plyzero.agents.specs import AgentLike
from plyzero.options import read_toml
from plyzero.store.runs import RunFolder
from plyzero.training.config import configure

SizeName = Literal["smoke", "cpu", "full"]
RESULTS = Path(__file__).with_name("results")
MATCH_SEED = 1


def pinned(*changes: dict[str, Any]) -> plyzero.TrainConfig:
    """The options of `options.toml`, which names every one, with changes."""
    return configure(plyzero.TrainConfig(), read_toml(RESULTS.with_name("options.toml")), *changes)


@dataclasses.dataclass(frozen=True)
class Study:
    """One part at one size. A figure on record, or a step in a run folder, is not made again."""

    results: Path
    runs: Path

    @classmethod
    def open(cls, part: str, size: SizeName, out: Path | None) -> "Study":
        """Without `out`, runs go in `runs/kimura`, and the `cpu` size's figures are published."""
        folder = out or Path("runs/kimura", size)
        folder.mkdir(parents=True, exist_ok=True)
        published = out is None and size == "cpu"
        return cls((RESULTS if published else folder) / f"{part}.json", folder / part)

    def figures(self, name: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Measures, unless that is on record. The seconds include any training that it set off."""
        known = json.loads(self.results.read_text()) if self.results.exists() else {}
        if name not in known:
            began = time.monotonic()
            known[name] = measure() | {"seconds": round(time.monotonic() - began)}
            record(self.results, name, known[name])
        figures: dict[str, Any] = known[name]
        return figures

    def train(
        self, name: str, env: Env[Any], config: plyzero.TrainConfig, steps: int, **options: Any
    ) -> plyzero.Run:
        """Trains a run up to `steps`. The options are `seed`, `init_from` and `selection`."""
        run = RunFolder(self.runs / name)
        if not run.path.exists():
            return plyzero.train(env, config=config, steps=steps, out=run, **options)
        if (left := steps - run.checkpoint_step()) > 0:
            plyzero.train(env, resume=run, steps=left, selection=options.get("selection"))
        return run


def play(env: Env[Any], agent: AgentLike, opponent: str, games: int) -> dict[str, Any]:
    """A match from the exact starts of the maps, for the record."""
    result = plyzero.match(env, agent, opponent, games=games, seed=MATCH_SEED, opening_moves=0)
    return {"opponent": opponent, "seed": MATCH_SEED} | result.to_dict()
