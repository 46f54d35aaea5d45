import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.sweeps.plan import read_plan
from plyzero.sweeps.space import Interval, checked_values, refuse_unused, with_typed_ends
from plyzero.sweeps.study import Study
from plyzero.sweeps.trials import Outcome, TrialFolder
from plyzero.sweeps.workers import LocalWorkers
from plyzero.training.config import configure
from tests.conftest import ROOT
from tests.plyzero.sweeps.plans import write
from tests.toy import TINY

RATE = "learner.learning_rate"
PPO = {"algorithm": f"{ROOT}/examples/ppo.py:PPO", "config": {}}
TPE = {"method": "tpe", "settings": 2}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"space": {"learner.learning_rat": [0.1]}}, "did you mean '.*learning_rate'"),
        ({"space": {"lerner": {"batch": [16]}}}, "did you mean '.*learner"),
        ({"config": {"search": {"simms": 4}}}, "did you mean '.*sims'"),
        ({"judge": {"oponent": "random"}}, "did you mean '.*opponent'"),
        ({"sede": 1}, "did you mean 'seed'"),
        ({"method": "tep"}, "tpe"),
        ({"slurm": {"partion": "a"}}, "did you mean 'partition'"),
        ({"space": {"search.sims": [4, -1]}}, "sims"),
        ({"space": {"search.sims": 4}}, "should be a list"),
        ({"space": {"evaluation.games": [4]}}, "does not change what is learned"),
        ({"space": {RATE: {"low": 0.1, "high": 1}}}, "a grid needs a list"),
        ({"space": {RATE: {"low": 0, "high": 1, "log": True}}}, "above 0 with log"),
        ({"space": {"search.sims": [4, 0]}}, "at least 1"),
        ({"space": {"search.sims": {"min": 4, "max": 8}}}, "low"),
        (TPE | {"space": {"search.sims": {"low": 1.5, "high": 8}}}, "a whole number"),
        (TPE | {"space": {"learner.augment": {"low": 0, "high": 1}}}, "needs a list"),
        ({"space": {"dataset.updates": [4]}}, "without a dataset"),
        ({"space": {"network.blocks": [1], "network": [{"blocks": 2}]}}, "swept twice"),
        ({"space": {"search.exploration": [1, 2]}}, "but the rule is gumbel"),
        ({"space": {"search.rule": ["puct"], "search.considered": [2]}}, "but the rule is puct"),
        ({"algorithm": "alfazero"}, "did you mean 'alphazero'"),
        ({"network": "absent.py:Net"}, "cannot import absent.py"),
        (PPO | {"space": {"algorithm.clp": [0.1]}}, "did you mean 'algorithm.clip'"),
        (PPO | {"space": {"algorithm.clip": [0.1, "wide"]}}, "algorithm.clip must be a number"),
        (PPO | {"config": {"algorithm": {"entrpy": 0}}}, "did you mean 'algorithm.entropy'"),
        (PPO | {"space": {"search.sims": [4]}}, "PPO does not search"),
        (PPO | {"config": TINY}, "PPO does not search"),
        ({"space": {}}, "at least one option"),
        ({"method": "tpe"}, "settings is missing"),
        ({"work": None}, "work is missing"),
        ({"space": {f"selfplay.{n}": list(range(1, 200)) for n in ("games", "chunk")}}, "limit"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(here, tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"sweep\.toml.*{message}"):
        plyzero.sweep(write(tmp_path, **changes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_another_editor_means_the_same(tmp_path, encoding):
    clean = write(tmp_path)
    text = clean.read_text().replace("method", "Method").replace('"grid"', '"Grid"')
    text = text.replace("seeds = 1", 'seeds =\xa0"1"')
    (tmp_path / "other.toml").write_text(text, encoding, newline="\r\n")
    assert read_plan(tmp_path / "other.toml") == read_plan(clean)


def test_an_option_may_be_swept_if_any_trial_reads_it(tmp_path):
    space = {"search.rule": ["gumbel", "puct"], "search.exploration": [1, 2]}
    plan = read_plan(write(tmp_path, space=space))
    base = plyzero.TrainConfig()
    refuse_unused(swept := checked_values(plan.space, base, "file"), base, "file")
    assert swept == {"search.rule": ["gumbel", "puct"], "search.exploration": [1.0, 2.0]}


def test_an_interval_yields_the_type_of_its_option(tmp_path):
    ends = {"low": 1, "high": 8.0}
    space = read_plan(write(tmp_path, **TPE, space={"search": {"sims": ends}, RATE: ends})).space
    typed = with_typed_ends(space, checked_values(space, plyzero.TrainConfig(), "file"))
    assert repr(typed) == repr({"search.sims": Interval(1, 8), RATE: Interval(1.0, 8.0)})


def test_a_damaged_outcome_is_named(tmp_path):
    (tmp_path / "outcome.json").write_text('{"checks": {"0": [{"work": 1}]}}')
    with pytest.raises(InputError, match=r"outcome\.json: damaged: .*step"):
        TrialFolder(tmp_path).outcome()


def outcome(*scores, state="complete"):
    return Outcome(state, checks={"0": [{"score": score} for score in scores]})


def settle(study, count, score):
    for _ in range(count):
        number = study.add()
        found = score(study.trials[number].params)
        study.finish(number, outcome(found, found))


@pytest.mark.parametrize("method", ["grid", "random", "tpe"])
def test_no_setting_is_tried_twice_and_a_reopened_study_draws_the_same(tmp_path, method):
    space = {"search.sims": [2, 4, 8], "learner.augment": [True, False]}
    plan = read_plan(write(tmp_path, method=method, settings=6, space=space))
    straight = Study(plan, tmp_path / "straight")
    settle(straight, 6, lambda setting: setting["search.sims"] / 10)
    for _ in range(3):
        settle(again := Study(plan, tmp_path / "again"), 2, lambda s: s["search.sims"] / 10)
        with (tmp_path / "again").open("a") as journal:
            journal.write('{"op_code": 4, "cut sho')
    tried = [trial.params for trial in straight.trials]
    assert [trial.params for trial in again.trials] == tried
    assert len({tuple(setting.values()) for setting in tried}) == 6


def test_a_grid_whose_lines_were_swapped_still_tries_everything_once(tmp_path):
    space = {"search.sims": [4, 8], "learner.batch": [32, 64]}
    for lines in space, dict(reversed(space.items())):
        study = Study(read_plan(write(tmp_path, space=lines)), tmp_path / "log")
        settle(study, 2, lambda setting: 0.5)
    assert len({frozenset(trial.params.items()) for trial in study.trials}) == 4


def test_tpe_follows_the_scores_and_importance_finds_the_option_that_made_them(tmp_path):
    space = {name: {"low": 0.0, "high": 1.0} for name in (RATE, "learner.weight_decay")}
    plan = read_plan(write(tmp_path, method="tpe", settings=40, space=space))
    settle(study := Study(plan, tmp_path / "log"), 40, lambda setting: 1 - abs(setting[RATE] - 0.8))
    late = sorted(abs(trial.params[RATE] - 0.8) for trial in study.trials[20:])
    assert late[10] < 0.15  # Chance would give 0.3.
    assert study.importance()[RATE] > 0.6


def test_a_trial_is_pruned_only_below_the_median_and_before_its_end(tmp_path):
    space = {"search.sims": list(range(1, 9))}
    study = Study(read_plan(write(tmp_path, space=space)), tmp_path / "log")
    assert not study.report(study.add(), outcome(0.0, state="running"))
    settle(study, 4, lambda setting: 0.5)
    assert study.report(study.add(), outcome(0.4, state="running"))
    assert not study.report(study.add(), outcome(0.6, state="running"))
    assert not study.report(study.add(), outcome(0.4, 0.4, state="running"))


def test_each_worker_sees_one_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    workers = LocalWorkers(None, "gpu", 2)
    assert [workers.environment(n)["CUDA_VISIBLE_DEVICES"] for n in range(workers.count)] == [
        "4",
        "6",
    ]
    with pytest.raises(InputError, match="3 workers need a gpu each"):
        LocalWorkers(3, "gpu", 2)
    with pytest.raises(InputError, match="with minutes, 999 workers need a core each"):
        LocalWorkers(999, "cpu", 1, timed=True)


@pytest.mark.parametrize("name", ["xiangqi", "tactics"])
def test_each_arm_of_our_ablations_changes_the_preset(name):
    plan = read_plan(ROOT / f"experiments/learning/{name}.toml")
    preset = plyzero.preset(envs_jax.make(plan.options.game).family, "cpu")
    control, *others = (configure(preset, plan.config, arm.config) for arm in plan.arms)
    assert control == preset and others and preset not in others
