"""Sweeps of a user's own algorithm and network, and of games other than duels."""

import json
import shlex
import shutil

import pytest

import plyzero
from envs_jax import InputError
from examples.ppo import PPO
from plyzero.cli import main
from plyzero.store.runs import RunFolder
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import TrialSpec, read_plan
from plyzero.sweeps.preflight import preflight
from plyzero.training import launch
from tests.conftest import ROOT
from tests.plyzero.sweeps.plans import NETWORK, SMALL, STEP_WITHOUT_SEARCH, rows, write
from tests.toy import Pile


class Secretive(Pile):
    has_hidden_state = True


def checked_plan(folder, **changes):
    plan = read_plan(write(folder, **changes)).located(folder)
    return preflight(TrialSpec(plan, []), is_new=True).plan


@pytest.mark.slow
def test_an_own_algorithm_and_network_are_swept_by_return_and_the_winner_trains(
    here, tmp_path, monkeypatch
):
    shutil.copy(ROOT / "examples/ppo.py", tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    file = write(
        tmp_path,
        game="tests.toy:Solitaire",
        algorithm="ppo.py:PPO",
        network="net.py:Net",
        work=8 * STEP_WITHOUT_SEARCH,
        config=SMALL | {"network": {"cap": "none"}, "evaluation": {"games": 0}},
        space={"algorithm.clip": [0.1], "network.widths": [[4], [8, 2]]},
        judge={"opponent": "random", "games": 8, "checks": 1},
    )
    result = plyzero.sweep(file, out=tmp_path / "out", workers=1, progress=False)
    small, large = result.trials
    assert small["steps"] == 8 > large["steps"], large["cause"]
    assert result.measure == "reward" and 3 <= small["reward"] <= 18
    assert result.finalists[0]["trial"] == max(result.trials, key=lambda r: r["reward"])["trial"]
    assert (result.best.algorithm.clip, result.best.network.cap) == (0.1, None)
    assert [row["network.widths"] for row in rows(result.path / "trials.csv")] == ["[4]", "[8,2]"]

    monkeypatch.chdir(result.path)
    command = shlex.split((result.path / "best.toml").read_text().splitlines()[1])[2:]
    assert main([*command, "--steps=1", "--out=run"]) == 0
    assert RunFolder(result.path / "run").manifest()["config"] == result.best.table()

    (tmp_path / "net.py").write_text(NETWORK.replace("relu", "tanh"))
    with pytest.raises(InputError, match="the file of its network has changed"):
        plyzero.sweep(file, out=result.path)


def test_a_stored_study_cannot_name_code_to_import(here, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/study-v1", tmp_path / "study")
    (tmp_path / "stored.py").write_text("raise SystemExit('imported')")
    manifest = json.loads((folder / "sweep.json").read_text())
    manifest["algorithm"] = f"{tmp_path}/stored.py:Own"
    (folder / "sweep.json").write_text(json.dumps(manifest))
    result = plyzero.sweep(ROOT / "tests/stored/study-v1.toml", out=folder, progress=False)
    assert type(result.best.algorithm) is plyzero.AlphaZero


def test_a_released_study_still_matches_a_file_that_leaves_the_judge_to_its_defaults(tmp_path):
    plan = read_plan(write(tmp_path, judge=None))
    stored = plan.identity() | {
        "judge": {"opponent": "greedy", "games": 200, "sims": 16, "checks": 4}
    }
    del stored["algorithm"], stored["network"]
    header = {"format": "plyzero-study", "format_version": 1, "base": {}}
    (tmp_path / "sweep.json").write_text(json.dumps(header | {"plan": stored}))
    assert SweepFolder(tmp_path).manifest(plan, "file").format_version == 1


@pytest.mark.parametrize(
    ("game", "algorithm", "expected"),
    [
        ("tests.toy:Pile", None, ("greedy", 16)),
        ("tests.toy:Trio", f"{ROOT}/examples/ppo.py:PPO", ("greedy", 0)),
        (f"{__file__}:Secretive", f"{ROOT}/examples/ppo.py:PPO", ("random", 0)),
    ],
)
def test_the_judge_suits_the_game_and_the_algorithm(tmp_path, game, algorithm, expected):
    changes = {"game": game, "algorithm": algorithm, "config": SMALL, "work": 10**6}
    judge = checked_plan(tmp_path, judge=None, **changes).options.judge
    assert (judge.opponent, judge.sims) == expected
    if judge.opponent == "random":
        with pytest.raises(InputError, match=r"judge\.sims must be 0"):
            checked_plan(tmp_path, judge={"sims": 8}, **changes)


@pytest.mark.parametrize(
    ("option", "algorithm"), [("search.sims", "alphazero"), ("learner.batch", "examples.ppo:PPO")]
)
def test_a_swept_option_counts_in_the_choice_of_algorithm(tmp_path, monkeypatch, option, algorithm):
    monkeypatch.setattr(launch, "preferred_algorithm", lambda family: PPO)
    plan = checked_plan(tmp_path, config=SMALL, space={option: [8]}, work=10**6)
    assert plan.options.algorithm == algorithm
