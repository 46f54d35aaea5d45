"""What a search leaves for people: its tables, its plots and the best setting."""

import shlex
from collections.abc import Sequence
from typing import cast

import tomli_w

from plyzero.algorithms import AlphaZero
from plyzero.networks import NetworkConfig, building
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes
from plyzero.sweeps import estimates, plots, space
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import Plan
from plyzero.sweeps.study import Study
from plyzero.sweeps.summary import Row, SweepResult
from plyzero.sweeps.trials import Outcome, Score, measure_of
from plyzero.training.config import TrainConfig, configure
from plyzero.training.parts import Parts


def write_results(
    plan: Plan, folder: SweepFolder, study: Study, finalists: Sequence[int | None]
) -> SweepResult:
    """Sums up a sweep as far as it has come."""
    settings = {trial.number: trial.params for trial in study.trials}
    searched = {number: folder.trial(number).outcome() for number in settings}
    trials = [_row(number, settings[number], found) for number, found in searched.items()]
    final = {number: folder.finalist(number).outcome() for number in finalists}
    rows = [_row(n, {} if n is None else settings[n], found) for n, found in final.items()]
    measure = measure_of([*searched.values(), *final.values()])
    rows.sort(key=lambda row: (row["state"] != "complete", -row.get(measure, 0)))
    write_atomically(folder.path / "trials.csv", csv_bytes(trials, ["trial"]))
    if rows:  # Until a sweep that was extended has new finalists, its earlier ones stand.
        write_atomically(folder.path / "final.csv", csv_bytes(rows, ["trial"]))
    picture = plots.search_curves(searched, final, plan.options, measure)
    write_atomically(folder.path / "curves.png", picture)
    picture = plots.importance(study.importance(), trials, plan.space, measure)
    write_atomically(folder.path / "importance.png", picture)
    best = None
    if rows and all(row["state"] != "running" for row in rows) and rows[0]["state"] == "complete":
        winner = rows[0]["trial"]
        changes = {} if winner == "base" else space.changes(plan.space, settings[winner])
        best = configure(_blank_config(plan), plan.config, changes)
        write_atomically(folder.path / "best.toml", _toml(best, winner, plan).encode())
    return SweepResult(folder.path, trials, rows, best, measure)


def _row(number: int | None, setting: Row, outcome: Outcome) -> Row:
    """The score is the mean over the seeds at the furthest check that they have all reached."""
    row = {"trial": "base" if number is None else number, "state": outcome.state, **setting}
    if runs := list(outcome.checks.values()):
        last = [run[-1] for run in runs if len(run) == len(runs[0])]
        row |= _scores(last, "") | {"seeds": len(last)}
        for column, key in ("work", "work"), ("steps", "step"), ("seconds", "seconds"):
            row[column] = estimates.whole_mean(last, key)
    if outcome.tests:
        row |= _scores(list(outcome.tests.values()), "test_")
    return row | {"cause": outcome.cause}


def _scores(matches: list[Score], prefix: str) -> Row:
    """The score and, if it was recorded, the mean return, each with its interval."""
    row = estimates.columns("score", estimates.pooled(matches, "score"))
    if all("reward" in match for match in matches):
        row |= estimates.columns("reward", estimates.pooled(matches, "reward"))
        row["reward_by_seed"] = " ".join(f"{match['reward']:.5g}" for match in matches)
    row["by_seed"] = " ".join(f"{match['score']:.4f}" for match in matches)
    return {prefix + name: value for name, value in row.items()}


def _blank_config(plan: Plan) -> TrainConfig:
    """One with the options of the plan's algorithm and network.

    It imports a user's code, which may start JAX, so it must wait until the workers are done.
    """
    parts = Parts.named(plan.options.algorithm, plan.options.network)
    algorithm, network = parts.algorithm or AlphaZero, parts.network
    return TrainConfig(
        algorithm=algorithm() if isinstance(algorithm, type) else algorithm,
        network=building.default_options(network) if isinstance(network, type) else NetworkConfig(),
    )


def _toml(config: TrainConfig, winner: int | str, plan: Plan) -> str:
    """Every option is written, so that the file means the same whatever the preset."""

    def spelled(value: object) -> object:
        if isinstance(value, dict):
            return {key: spelled(inner) for key, inner in value.items()}
        return "none" if value is None else value

    options = plan.options
    parts = {"--algorithm": options.algorithm, "--network": options.network}
    words = [word for flag, value in parts.items() if value for word in (flag, value)]
    command = shlex.join(["plyzero", "train", options.game, *words, "--config", "best.toml"])
    name = "The base" if winner == "base" else f"Trial {winner}"
    comment = (
        f"# {name} won the sweep. To train with its options:\n# {' '.join(command.splitlines())}"
    )
    return f"{comment}\n{tomli_w.dumps(cast(dict, spelled(config.table())))}"
