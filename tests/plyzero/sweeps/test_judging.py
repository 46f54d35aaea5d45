import dataclasses
import shutil

import pytest

from plyzero.store.atomic import write_json
from plyzero.sweeps import worker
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
