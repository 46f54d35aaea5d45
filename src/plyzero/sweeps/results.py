"""What a sweep leaves for people: its tables, its plots and the best setting."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tomli_w

from plyzero.arena import statistics
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes
from plyzero.sweeps import plots, space
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import Plan
from plyzero.sweeps.study import Study
from plyzero.sweeps.summary import Row, SweepResult
from plyzero.sweeps.trials import Outcome, Score, measure_of
from plyzero.training.config import TrainConfig, configure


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
    opponent = Path(plan.options.judge.opponent).name
    write_atomically(folder.path / "curves.png", plots.curves(searched, final, opponent, measure))
    picture = plots.importance(study.importance(), trials, plan.space, measure)
    write_atomically(folder.path / "importance.png", picture)
    best = None
    if rows and all(row["state"] != "running" for row in rows) and rows[0]["state"] == "complete":
        winner = rows[0]["trial"]
        changes = {} if winner == "base" else space.changes(plan.space, settings[winner])
        best = configure(TrainConfig(), plan.config, changes)
        write_atomically(folder.path / "best.toml", _toml(best, winner).encode())
    return SweepResult(folder.path, trials, rows, best, measure)


def _row(number: int | None, setting: Row, outcome: Outcome) -> Row:
    """The score is the mean over the seeds at the furthest check that they have all reached."""
    row = {"trial": "base" if number is None else number, "state": outcome.state, **setting}
    if runs := list(outcome.checks.values()):
        last = [run[-1] for run in runs if len(run) == len(runs[0])]
        row |= _scores(last, "") | {"seeds": len(last)}
        row |= {"work": last[0]["work"], "steps": last[0]["step"]}
        row["seconds"] = round(float(np.mean([score["seconds"] for score in last])))
    if outcome.tests:
        row |= _scores(list(outcome.tests.values()), "test_")
    return row | {"cause": outcome.cause}


def _scores(matches: list[Score], prefix: str) -> Row:
    """The score and, if it was recorded, the mean return, each with its interval."""
    mean, low, high = statistics.over_seeds([(m["score"], m["low"], m["high"]) for m in matches])
    metrics = {"score": mean, "score_low": max(low, 0), "score_high": min(high, 1)}
    if all("reward" in match for match in matches):
        rewards = [(m["reward"], m["reward_low"], m["reward_high"]) for m in matches]
        mean, low, high = statistics.over_seeds(rewards)
        metrics |= {"reward": mean, "reward_low": low, "reward_high": high}
    by_seed = {f"{prefix}by_seed": " ".join(f"{match['score']:.4f}" for match in matches)}
    return {prefix + name: round(float(value), 4) for name, value in metrics.items()} | by_seed


def _toml(config: TrainConfig, winner: int | str) -> str:
    """Every option is written, so that the file means the same whatever the preset."""
    options = dataclasses.asdict(
        config, dict_factory=lambda f: {k: v for k, v in f if v is not None}
    )
    name = "The base" if winner == "base" else f"Trial {winner}"
    return f"# {name} won the sweep. Use it with plyzero train --config.\n{tomli_w.dumps(options)}"
