"""Trains our agents for 6×6 and 8×8 maps, and plays them against the older algorithms.

`python -m experiments.kimura.best.run cpu --maps TUBSTAP_MAPS --out runs/again`
"""

import dataclasses
import functools
from pathlib import Path
from typing import Any, NamedTuple

import envs_jax
import plyzero
from envs_jax.tactics import maps as map_files
from envs_jax.tactics.env import FixedTactics
from envs_jax.tactics.notation import army_size
from experiments import study as studies
from experiments.kimura import PAPER, Maps
from experiments.kimura.best.starts import VariedTactics
from experiments.recording import Results
from plyzero.store.runs import RunFolder

#: The folders of TUBSTAP's maps for whole battles.
REAL_FOLDERS = ("standard", "gat2016")


class Stage(NamedTuple):
    """A run, on the 6×6 training maps or on a pool of varied 8×8 ones."""

    after: str | None  # the stage whose agent it starts from
    options: dict[str, Any]
    #: Of standard maps, battles and skirmishes in the pool. Skirmishes are far the shortest games.
    shares: tuple[float, float, float] | None = None
    in_doubt: bool = False


def _later(rate: float, averaging: float, **selfplay: float) -> Results:
    return {
        "selfplay": selfplay,
        "learner": {"learning_rate": rate, "averaging": averaging, "replay": 60_000},
    }


def _deeper(rate: float) -> Results:
    """The first such stage grows the network."""
    learner = {"reuse": 1.5, "replay": 120_000, "window": 0.5, "averaging": 0.997}
    return {
        "network.blocks": 4,
        "search": {"sims": 12, "considered": 6},
        "selfplay": {"shaping": 0, "td_lambda": 0.9},
        "learner": learner | {"learning_rate": rate},
    }


#: The last two ship.
STAGES = {
    "warm-up": Stage(None, {}),
    "varied": Stage("warm-up", _later(4e-3, 0.99, td_lambda=0.85), (0.12, 0.13, 0.75)),
    "narrowed": Stage("varied", _later(2e-3, 0.995, shaping=0.005)),
    "sharpened": Stage("narrowed", _later(1e-3, 0.997, shaping=0) | {"search.sims": 20}),
    "deepened": Stage("sharpened", _deeper(2.5e-3)),
    "tactics-6x6": Stage("deepened", _deeper(7e-4)),
    "tactics-8x8": Stage("deepened", _deeper(1.5e-3), (0.04, 0.06, 0.9), in_doubt=True),
}


class Size(NamedTuple):
    """Every option of one size. Its `options` overrule a stage's."""

    options: dict[str, Any]
    steps: tuple[int, ...]  # of each stage
    varied_maps: int
    sims: int
    opponents: dict[str, str]
    games: int
    real_opponent: str
    games_a_real_map: int


SIZES = {
    "smoke": Size(
        {"network": {"blocks": 1, "channels": 4}, "search.sims": 2, "selfplay.games": 8},
        steps=(1, 1, 1, 1, 1, 1, 1),
        varied_maps=40,
        sims=0,
        opponents={"tactics-8x8": "random"},
        games=4,
        real_opponent="random",
        games_a_real_map=2,
    ),
    "cpu": Size(
        {},
        steps=(300, 500, 400, 200, 900, 400, 480),
        varied_maps=40_000,
        sims=64,
        opponents={"tactics-6x6": "uct:sims=1000", "tactics-8x8": "greedy"},
        games=200,
        real_opponent="m-uct:sims=2000",
        games_a_real_map=10,
    ),
    "full": Size(
        {
            "network": {"blocks": 8, "channels": 128},
            "search": {"sims": 32, "considered": 16},
            "selfplay.games": 4096,
            "learner": {"batch": 2048, "replay": 1_000_000, "learning_rate": 1e-3},
        },
        steps=(500, 2000, 1000, 500, 2000, 1000, 2000),
        varied_maps=1_000_000,
        sims=64,
        opponents={"tactics-6x6": "uct:sims=1000", "tactics-8x8": "greedy"},
        games=2000,
        real_opponent="m-uct:sims=2000",
        games_a_real_map=100,
    ),
}


def train(size: studies.SizeName, out: Path | None, name: str) -> RunFolder:
    """Trains a stage and those before it, as far as is still needed."""
    chosen, study, stage = SIZES[size], PAPER.study("best", size, out), STAGES[name]

    def prepare() -> dict[str, Any]:
        earlier = train(size, out, stage.after) if stage.after else None
        env = envs_jax.make("tactics-6x6")
        if stage.shares:
            env = pool = VariedTactics(chosen.varied_maps, stage.shares, seed=int(stage.in_doubt))
            if earlier and stage.in_doubt:
                env = pool.in_doubt(plyzero.load_agent(earlier, pool))
        config = PAPER.pinned(stage.options, chosen.options)
        return {"env": env, "config": config, "init_from": earlier}

    steps = chosen.steps[list(STAGES).index(name)]
    return study.stage(name, steps, prepare, "loss_policy", "value_error")


def real_maps(root: Path) -> dict[str, FixedTactics]:
    """The distinct maps for whole battles, with armies padded alike so that they compile less."""
    boards: dict[map_files.Map, Path] = {}
    for folder in REAL_FOLDERS:
        if not (files := sorted((root / folder).glob("*.tbsmap"))):
            raise envs_jax.InputError(f"{root / folder}: no .tbsmap file")
        for file in files:
            board = map_files.read_map(file)
            boards.setdefault(dataclasses.replace(board, units=tuple(sorted(board.units))), file)
    slots = max(map(army_size, boards))
    return {f.stem: FixedTactics(map_files.read_map(f), slots, f) for f in boards.values()}


def main(
    size: studies.SizeName,
    /,
    maps: Maps = None,
    out: studies.Out = None,
    ship: studies.Ship = False,
) -> None:
    """Writes `best.json`."""
    studies.check_shipping(size, ship)
    chosen, study = SIZES[size], PAPER.study("best", size, out)
    real = real_maps(maps) if maps else {}
    trained = functools.cache(functools.partial(train, size, out))

    def match(game: str, env: envs_jax.Env, opponent: str, games: int) -> Results:
        agent = plyzero.load_agent(trained(game), env, sims=chosen.sims)
        settings = {"opponent": opponent, "sims": agent.sims}
        return studies.judge(env, agent, opponent, games) | settings

    for game, opponent in chosen.opponents.items():
        env = envs_jax.make(game, split="test")
        study.measure(game, match, game, env, opponent, chosen.games)
        if ship:
            studies.ship(trained(game), env)
    for name, env in real.items():
        terms = chosen.real_opponent, chosen.games_a_real_map
        study.measure(f"real, {name}", match, "tactics-8x8", env, *terms)


if __name__ == "__main__":
    studies.command(main)
