import dataclasses
import functools
import shutil

import pytest

import plyzero
from plyzero.common import figures
from plyzero.store.atomic import write_json
from plyzero.sweeps import plots, worker
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import Plan, TrialSpec, read_plan
from plyzero.sweeps.results import write_results
from plyzero.sweeps.study import Study
from plyzero.sweeps.trials import Outcome, read_json
from tests.conftest import ROOT
from tests.plyzero.arena.toys import TOLL
from tests.plyzero.sweeps.plans import rows, write


def outcome(score, reward):
    match = {"work": 1, "step": 1, "seconds": 1, "score": score, "low": 0.3, "high": 0.7}
    match |= {"reward": reward, "reward_low": reward - 0.1, "reward_high": reward + 0.1}
    return Outcome("complete", checks={"0": [match], "1": [match]}, tests={"0": match})


def test_the_setting_that_earns_most_wins_though_it_wins_fewer_games(tmp_path):
    plan, folder = read_plan(write(tmp_path)), SweepFolder(tmp_path)
    study = Study(plan, folder.journal)
    for found in outcome(0.6, -0.2), outcome(0.4, 1.5):
        study.finish(number := study.add(), found)
        for trial in folder.trial(number), folder.finalist(number):
            trial.path.mkdir(parents=True)
            trial.record(found)
    result = write_results(plan, folder, study, [0, 1])
    assert study.best(1) == [1] and result.best.learner.learning_rate == 0.01
    assert "trial 1    +1.5 (+1.43 to +1.57); on held-out starts +1.5" in str(result)
    assert [row["reward"] for row in rows(tmp_path / "final.csv")] == ["1.5", "-0.2"]


def test_trials_are_pruned_by_their_returns_in_the_games_own_units(tmp_path):
    plan = read_plan(write(tmp_path, space={"search.sims": list(range(1, 9))}))
    study = Study(plan, tmp_path / "log")
    for _ in range(4):
        study.finish(study.add(), outcome(0.5, 2000))
    for score, reward, weak in (1.0, 1900, True), (0.0, 2100, False):
        first = Outcome(checks={"0": outcome(score, reward).checks["0"]})
        assert study.report(study.add(), first) == weak


@pytest.mark.slow
def test_a_failed_trial_is_tried_again_only_when_asked_and_may_then_win(
    here, tmp_path, monkeypatch
):
    found = [outcome(0.4, -0.2), Outcome("failed", "out of memory"), outcome(0.4, -0.2)]
    monkeypatch.setattr(worker, "run_trial", lambda trial: trial.record(found.pop(0)))
    monkeypatch.setattr(figures, "png", lambda figure: b"")
    sweep = functools.partial(plyzero.sweep, write(tmp_path), out=tmp_path / "out", workers=1)
    for _ in range(2):
        assert [row["state"] for row in sweep().trials] == ["complete", "failed"]
    found += [outcome(0.6, 0.2)] * 2
    result = sweep(retry=True)
    assert [row["score"] for row in result.trials] == [0.4, 0.6] and not found
    assert result.best.learner.learning_rate == 0.01


def test_only_finalists_have_bands_and_those_are_intervals(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "png", lambda figure: figure)
    runs = {
        str(seed): outcome(0.5, reward).checks["0"] * 2 for seed, reward in enumerate((1, 2, 3))
    }
    found, options = {0: Outcome("complete", checks=runs)}, read_plan(write(tmp_path)).options
    search, final = plots.search_curves(found, found, options, "reward").axes
    band = final.collections[0].get_paths()[0].vertices[:, 1]
    assert not search.collections and band.max() == pytest.approx(2 + 4.303 / 3**0.5, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("by_return", [True, False])
def test_a_worker_records_returns_unless_its_study_began_without(tmp_path, by_return):
    folder = SweepFolder(shutil.copytree(ROOT / "tests/stored/study-v1", tmp_path / "study"))
    file, trial = ROOT / "tests/stored/study-v1.toml", folder.trial(0)
    plan, base = read_plan(file), read_json(folder.path / "sweep.json", dict)["base"]
    options = dataclasses.replace(plan.options, game=TOLL)
    spec = TrialSpec(Plan(options, {}, base, {}, None), [], {}, (0,), 8, by_return)
    write_json(trial.spec_file, dataclasses.asdict(spec))
    trial.record(Outcome())  # Its run is trained already, so only the matches are left.
    worker.run_trial(trial)
    found = trial.outcome()
    assert found.state == "complete"
    assert ("reward" in found.checks["0"][0]) == ("reward" in found.tests["0"]) == by_return
