"""Time to 60% against `uct:sims=200`: our trainer and the plain recipe, on a quiet machine.

`python -m experiments.speed.race tune GAME`, and then `python -m experiments.speed.race run GAME`.
Each run is a new process with an empty compilation cache, timed from its launch. It is judged
afterwards, so that matches cost neither side any time.
"""

import atexit
import contextlib
import dataclasses
import functools
import itertools
import json
import math
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, Literal

import tyro

import envs_jax
import plyzero
from experiments.recording import record
from experiments.speed import plain_training
from experiments.speed.plain_training import Recipe
from plyzero import runtime
from plyzero.store.agents import save_agent
from plyzero.store.runs import RunFolder

RESULTS = Path(__file__).with_name("race.json")
OPPONENT, TARGET, SIMS, GAMES = "uct:sims=200", 0.6, 64, 200
SEEDS, TUNING_SEED, MATCH_SEED = (1, 2, 3), 100, 2
# Agents are kept at most this often, and each judged one is this much older than the next.
_SECONDS_BETWEEN_AGENTS, _RUNG = 3, 1.25

System = Literal["plyzero", "plain"]

#: The plain recipe's first setting for each game, and what `tune` tries in its place.
_FIRST = {
    "pgx:connect_four": Recipe(games=32, length=42, sims=16, batch=64, learning_rate=3e-3),
    "tactics-6x6": Recipe(games=16, length=64, sims=8, batch=64, learning_rate=3e-3),
}
# Games grow longer as play improves, and one that is cut short teaches the plain recipe no value.
_LONGEST_GAME = {"pgx:connect_four": 42, "tactics-6x6": 80}
_TRIES: dict[str, tuple[Any, ...]] = {
    "learning_rate": (1e-3, 1e-2),
    "batch": (32, 256),
    "games": (64,),
    "sims": (8, 16),
}


def train(game: str, system: System, seed: int, seconds: float, began: float, out: Path, /) -> None:
    """Trains until `seconds` after the clock read `began`, and names agents by their age."""
    kept = -math.inf

    def keep(agent: Path) -> None:
        nonlocal kept
        if (age := time.time() - began) >= min(kept + _SECONDS_BETWEEN_AGENTS, seconds):
            kept = age
            shutil.copyfile(agent, out / f"{age:08.1f}.safetensors")
        if age >= seconds:
            sys.exit()

    if system == "plyzero":
        run, options = RunFolder(out / "run"), {"evaluation.every": 2**30, "checkpoint_seconds": 2}
        plyzero.train(
            game,
            config=options,
            seed=seed,
            out=run,
            minutes=seconds,
            progress=False,
            on_metrics=lambda _: keep(run.agent_file),
        )
    else:
        env, recipe = envs_jax.make(game), Recipe(**_results()[f"{game}, best plain"]["recipe"])
        recipe = dataclasses.replace(recipe, length=_LONGEST_GAME[game])
        network = plyzero.ResNet.for_game(env, plyzero.preset(env.family).network)
        for variables in plain_training.train(env, network, recipe, seed):
            save_agent(out / "latest", env, network, variables)
            keep(out / "latest")


def tune(
    game: str, /, seconds: float = 30, opponent: str = "uct:sims=25", games: int = 300
) -> None:
    """Changes one option of the plain recipe at a time, and keeps each change that scores better.

    The seconds leave out compilation. The opponent is weaker than the race's, so that short runs
    can be told apart.
    """
    env = envs_jax.make(game)
    network = plyzero.ResNet.for_game(env, plyzero.preset(env.family).network)
    scores: dict[Recipe, float] = {}

    def try_out(recipe: Recipe) -> None:
        iterations = plain_training.train(env, network, recipe, TUNING_SEED)
        variables, began = next(iterations), time.monotonic()
        while time.monotonic() - began < seconds:
            variables = next(iterations)
        with tempfile.TemporaryDirectory() as folder:
            save_agent(agent := Path(folder, "agent"), env, network, variables)
            played = env.with_split("validation"), f"{agent}:sims=8", opponent
            scores[recipe] = plyzero.match(*played, games=games, seed=TUNING_SEED).score
        print(recipe, scores[recipe], flush=True)

    try_out(best := _FIRST[game])
    for option, values in _TRIES.items():
        for value in values:
            if (recipe := dataclasses.replace(best, **{option: value})) not in scores:
                try_out(recipe)
        best = max(scores, key=scores.__getitem__)
    trials = [dataclasses.asdict(recipe) | {"score": score} for recipe, score in scores.items()]
    settings = {"seconds": seconds, "opponent": opponent, "games": games, "seed": TUNING_SEED}
    figures = {"recipe": dataclasses.asdict(best), **settings, "trials": trials}
    record(RESULTS, f"{game}, best plain", figures)


def run(game: str, /, seconds: float = 120) -> None:
    """Trains ours for `seconds`, and the plain recipe for three times our median.

    Runs on record are not repeated. If two plain runs take that long, the third is left out.
    """
    ours = statistics.median(_time(game, "plyzero", seed, seconds) for seed in SEEDS)
    if ours == math.inf:
        sys.exit(f"the target was not reached in {seconds:g} seconds")
    times = []
    for seed in SEEDS:
        times.append(_time(game, "plain", seed, 3 * ours))
        if sum(seconds >= 3 * ours for seconds in times) > len(SEEDS) / 2:
            break
    # With a run left out, this is the least that the median could be.
    plain = statistics.median_low(times)
    figures = {"plyzero_seconds": ours, "plain_seconds": None if plain == math.inf else plain}
    record(RESULTS, f"{game}, medians", figures)


def _time(game: str, system: System, seed: int, seconds: float) -> float:
    """The age from which every judged agent of a run reaches the target, or infinity."""
    name = f"{game}, {system}, seed {seed}"
    if name not in _results():
        with _trained(game, system, seed, seconds) as agents:
            judged = list(_judged(game, agents))
        passed = itertools.takewhile(lambda result: result["score"] >= TARGET, judged)
        reached = min((result["seconds"] for result in passed), default=None)
        record(RESULTS, name, {"reached_at": reached, "match_seed": MATCH_SEED, "judged": judged})
    return float(_results()[name]["reached_at"] or math.inf)


def _judged(game: str, agents: dict[float, Path]) -> Iterator[dict[str, Any]]:
    """Plays ever younger agents, two at a time, until one falls short."""
    ages = [max(agents)]
    while younger := [age for age in agents if age <= ages[-1] / _RUNG]:
        ages.append(max(younger))
    for pair in (ages[n : n + 2] for n in range(0, len(ages), 2)):
        results = list(_judges().map(functools.partial(_play, game), [agents[a] for a in pair]))
        yield from ({"seconds": age} | result for age, result in zip(pair, results, strict=True))
        if min(result["score"] for result in results) < TARGET:
            return


@functools.cache
def _judges() -> Executor:
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), runtime.prepare)
    atexit.register(pool.shutdown)
    return pool


def _play(game: str, agent: Path) -> dict[str, Any]:
    player = f"{agent}:sims={SIMS}"
    return plyzero.match(game, player, OPPONENT, games=GAMES, seed=MATCH_SEED).to_dict()


@contextlib.contextmanager
def _trained(game: str, system: System, seed: int, seconds: float) -> Iterator[dict[float, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = map(str, (game, system, seed, seconds, time.time(), folder))
        command = [sys.executable, "-m", __spec__.name, "train", *arguments]
        subprocess.run(command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": folder}, check=True)
        yield {float(file.stem): file for file in Path(folder).glob("*.safetensors")}


def _results() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


if __name__ == "__main__":
    runtime.prepare()
    tyro.extras.subcommand_cli_from_dict({"tune": tune, "run": run, "train": train})
