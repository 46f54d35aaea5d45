import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plyzero
from envs_jax import InputError
from plyzero.cli import main
from tests.conftest import ROOT
from tests.plyzero.sweeps.plans import rows
from tests.toy import TINY

GAME = "tests.toy:Pile"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = [TINY, {"selfplay.games": 64, "learner.replay": 2000, "evaluation.every": 20}]
    out = tmp_path_factory.mktemp("runs") / "$x^$"
    return plyzero.train(GAME, config=config, steps=40, out=out, progress=False, tensorboard=True)


def test_a_run_is_rated_along_its_time_above_the_first_fixed_agent(run, tmp_path, capsys):
    agents = [f"{run}:sims=0", "random", "greedy"]
    options = ["--game", GAME, "--games=100", "--points=20", "--out", str(tmp_path), "--json"]
    assert main(["compare", *agents, *options]) == 0
    found = json.loads(capsys.readouterr().out)
    *own, anchor, greedy = found["ratings"]
    assert (found["anchor"], anchor["elo"], greedy["step"]) == ("random", 0, None)
    times = [rating["seconds"] for rating in own]
    assert len(own) > 1 and times == sorted(times) and own[-1]["step"] == 40
    assert 0 < own[-1]["elo_low"] < own[-1]["elo"] < own[-1]["elo_high"]
    assert [row["agent"] for row in rows(tmp_path / "ratings.csv")][-3:] == agents
    assert (tmp_path / "elo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_the_game_is_that_of_the_first_run(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/run-v1", tmp_path / "run")
    result = plyzero.compare("random", f"{run}:sims=0", games=2, out=tmp_path / "out")
    assert [rating.step for rating in result.ratings] == [None, 2] and "the anchor" in str(result)


def test_a_named_game_keeps_the_options_of_its_run(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    manifest = json.loads((copy / "run.json").read_text())
    (copy / "run.json").write_text(json.dumps(manifest | {"env": {"need": 3}}))
    with pytest.raises(InputError, match="need"):  # The toy game has no such option.
        plyzero.compare(copy, "random", game=GAME, out=tmp_path / "out")


def test_a_game_is_checked_again_on_resuming(run):
    with pytest.raises(InputError, match="absorb"):
        plyzero.train("tests.envs_jax.test_checker:KeepsPaying", resume=run, steps=1)


def test_what_cannot_be_compared_is_refused(run):
    with pytest.raises(InputError, match="your own game; name it with --game"):
        plyzero.compare(run, "random")
    with pytest.raises(InputError, match="none of these is a run folder"):
        plyzero.compare("random", "greedy")
    with pytest.raises(InputError, match="2 to 100 players, not 1"):
        plyzero.compare("random", "random", game=GAME)
    with pytest.raises(InputError, match="over the limit"):
        plyzero.compare("random", "greedy", game=GAME, games=10**6)
    with pytest.raises(InputError, match="already exists"):
        plyzero.compare("random", "greedy", game=GAME, out=run)


def test_tensorboard_reads_each_step_once_after_a_resume(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    log = plyzero.train(GAME, resume=copy, steps=1, progress=False, tensorboard=True).metrics()
    events = EventAccumulator(str(copy / "tensorboard")).Reload()
    found = {event.step: event.value for event in events.Scalars("loss/policy")}
    assert len(events.Scalars("loss/policy")) == 41
    assert found == pytest.approx({entry["step"]: entry["loss_policy"] for entry in log})
    assert events.Scalars("score/random")
