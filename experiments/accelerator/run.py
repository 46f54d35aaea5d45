"""What to run on the day that a GPU is at hand. It needs no network, and keeps one JSON file.

`python -m experiments.accelerator.run --parts rules train --games xiangqi`
"""

import dataclasses
import functools
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args

import jax

import envs_jax
import plyzero
from envs_jax import InputError
from experiments import study
from experiments.accelerator import rules
from plyzero.store.runs import RunFolder
from plyzero.training.config import configure

Part = Literal["rules", "steps", "search", "selfplay", "batches", "loops", "train"]
Figures = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Size:
    """How much each part does for one game."""

    games: tuple[str, ...]
    #: Games at once, and decisions in each, when the rules are compared.
    rules: tuple[int, int]
    #: The usual batch, and then the others to try.
    batches: tuple[int, ...]
    deep_sims: int
    rounds: int
    peers: bool
    #: Arguments of `train`.
    budget: dict[str, Any]
    match_games: int
    #: Changes to the accelerator presets.
    changes: dict[str, Any] = dataclasses.field(default_factory=dict)


SIZES = {
    "full": Size(
        games=("tactics-8x8", "xiangqi", "yuxi-4x4"),
        rules=(256, 400),
        batches=(1024, 256, 4096),
        deep_sims=256,
        rounds=5,
        peers=True,
        budget={"minutes": 4},
        match_games=200,
    ),
    "smoke": Size(
        games=("yuxi-3x3",),
        rules=(4, 12),
        batches=(4, 8),
        deep_sims=4,
        rounds=2,
        peers=False,
        budget={"steps": 1},
        match_games=2,
        changes={
            "network": {"blocks": 1, "channels": 8},
            "search": {"sims": 2},
            "selfplay": {"games": 4, "chunk": 2},
            "learner": {"batch": 8, "replay": 8},
            "evaluation": {"games": 2, "opponents": "random"},
        },
    ),
}


def main(
    size: Literal["smoke", "full"] = "full",
    parts: tuple[Part, ...] = get_args(Part),
    games: tuple[str, ...] = (),
    out: Path | None = None,
) -> None:
    """Runs each part that is not yet on record, for each game. The rest go on after a failure.

    Args:
      size: `smoke` proves the script on a CPU, and its figures mean nothing.
      parts: Each is sized to take under 8 minutes for one game.
      games: Without it, tactics-8x8, xiangqi and yuxi-4x4; at `smoke` size, yuxi-3x3.
      out: The folder for results.json. Without it, runs/accelerator/SIZE.
    """
    if size == "full" and jax.default_backend() == "cpu":
        raise InputError("JAX has no accelerator here; --size smoke runs on a CPU")
    folder = out or Path("runs", "accelerator", size)
    folder.mkdir(parents=True, exist_ok=True)
    results, failed = study.Study(folder / "results.json", folder), []
    for part in parts:
        for game in games or SIZES[size].games:
            try:
                results.measure(f"{part}, {game}", _PARTS[part], game, SIZES[size])
            except Exception:
                traceback.print_exc()
                failed.append(f"{part} for {game}")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


def _rules(game: str, size: Size) -> Figures:
    found = rules.compare(envs_jax.make(game), *size.rules)
    if found["different"]:
        raise AssertionError(f"the device and the CPU disagree: {found}")
    return found


def _bench(game: str, size: Size, *changes: dict[str, Any], **options: Any) -> Figures:
    preset = plyzero.preset(envs_jax.make(game).family, "gpu")
    options = {"batches": size.batches[:1], "peers": size.peers, "rounds": size.rounds, **options}
    config = configure(preset, size.changes, *changes)
    result = plyzero.bench(game, config=config, progress=True, **options)
    print(result)
    return result.to_dict()


def _batches(game: str, size: Size) -> Figures:
    return _bench(game, size, measures=["selfplay", "learner"], batches=size.batches[1:])


def _loops(game: str, size: Size) -> Figures:
    """Both loops in self-play, and in deep trees, where mctx's copies cost the most."""
    depths = {"selfplay": {}, "search": {"search.sims": size.deep_sims}}
    return {
        f"{loop}, {measure}": _bench(game, size, depth, {"search.loop": loop}, measures=[measure])
        for measure, depth in depths.items()
        for loop in ("mctx", "lean")
    }


def _train(game: str, size: Size) -> Figures:
    """As `plyzero train GAME` does. Only figures are kept, since a checkpoint is large."""
    env = envs_jax.make(game)
    # On an accelerator the preset is the one that a user gets, sized to the card.
    config = size.changes and configure(plyzero.preset(env.family, "gpu"), size.changes)
    with tempfile.TemporaryDirectory() as folder:
        run = plyzero.train(game, config=config or None, out=folder, **size.budget)
        first = next(entry for entry in run.metrics() if "score_random" in entry)
        later = run.metrics()[first["step"] :]
        return study.history(run, "loss", "score_random", "score_greedy") | {
            # An entry's clock is read before its matches, so the next one's includes them.
            "first_score_seconds": round(later[0]["seconds"]) if later else None,
            "peak_bytes": (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use"),
            "config": RunFolder(run).manifest()["config"],
            "greedy": study.play(env.with_split("test"), run, "greedy", size.match_games),
        }


_PARTS: dict[Part, Callable[[str, Size], Figures]] = {
    "rules": _rules,
    "steps": functools.partial(_bench, measures=["steps"]),
    "search": functools.partial(_bench, measures=["search"], plain=True),
    "selfplay": functools.partial(_bench, measures=["selfplay", "learner"], plain=True),
    "batches": _batches,
    "loops": _loops,
    "train": _train,
}

if __name__ == "__main__":
    study.command(main)
