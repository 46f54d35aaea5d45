"""What an earlier release stored must open, and mean the same. Never regenerate these files."""

import json
import shutil

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.serve.catalog import Catalog
from plyzero.store import tensors
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints
from plyzero.training.parts import Parts
from plyzero.training.resuming import Resumption
from tests.conftest import ROOT
from tests.plyzero.serve.visitors import server
from tests.plyzero.training.quick import arrays, shorten, steps

STORED = ROOT / "tests/stored"


@pytest.mark.slow
@pytest.mark.parametrize("game", ["tactics-6x6", "xiangqi", "yuxi-3x3"])
def test_a_stored_agent_judges_a_position_as_it_did(game):
    env, expected = envs_jax.make(game), json.loads((STORED / "agents-v1.json").read_text())[game]
    agent = plyzero.load_agent(STORED / f"agent-v1-{env.family}.safetensors", env, sims=0)
    states = jax.tree.map(lambda x: np.asarray(x)[None], env.load(expected["position"]))
    found = agent.analyse(env, states, jax.random.key(0))
    assert found.raw_value[0] == pytest.approx(expected["value"], abs=1e-3)
    assert sorted(found.prior[0])[::-1][: len(expected["policy"])] == pytest.approx(
        expected["policy"], abs=1e-3
    )


@pytest.mark.slow
def test_a_stored_run_resumes_and_keeps_all_that_it_had(tmp_path, monkeypatch):
    shorten(monkeypatch)
    run = RunFolder(shutil.copytree(STORED / "run-v1", tmp_path / "run"))
    before = arrays(run)
    state, _ = checkpoints.load(Resumption(run, None, None, Parts()).trainer, run)
    opened = {k.replace("/targets", ""): v for k, v in tensors.flatten(state).items()}
    assert all(np.array_equal(opened[name], stored) for name, stored in before.items())
    log = plyzero.train(resume=run, config={"evaluation.history": 2}, steps=1).metrics()
    assert (steps(run), run.history_steps(), log[-1]["updates"]) == ([1, 2, 3], [0, 2, 3], 12)
    assert log[1]["training_seconds"] == pytest.approx(0.2963, abs=1e-4)
    assert log[2]["training_seconds"] > log[1]["training_seconds"]
    np.testing.assert_array_equal(
        arrays(run)["replay/targets/value"][:8], before["replay/value"][:8]
    )
    assert run.manifest()["resumes"][0]["changes"]["learner.decay_floor"]["to"] == 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["checkpoint-v2", "run-v2"])
def test_a_checkpoint_in_parts_and_a_run_that_was_changed_resume(name, tmp_path, monkeypatch):
    shorten(monkeypatch)
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    assert steps(plyzero.train("tests.toy:Pile", resume=folder, steps=1)) == [1, 2, 3]


@pytest.mark.slow
def test_a_stored_study_keeps_its_trials_and_takes_one_more(tmp_path):
    folder, file = shutil.copytree(STORED / "study-v1", tmp_path / "study"), tmp_path / "more.toml"
    file.write_text((STORED / "study-v1.toml").read_text().replace("settings = 2", "settings = 3"))
    trials = plyzero.sweep(file, out=folder, workers=1).trials
    assert [row["state"] for row in trials] == ["complete"] * 3
    kept = [(row["learner.learning_rate"], row["score"], row["seconds"]) for row in trials[:2]]
    assert kept == [(0.00961, 0.5, 12), (0.00182, 0.375, 7)]


@pytest.mark.slow
def test_the_games_of_a_stored_database_replay(tmp_path):
    with server(Catalog(), shutil.copy(STORED / "games-v1.sqlite", tmp_path)) as visitor:
        person = visitor("plyzero_player=stored")
        tactics, xiangqi, yuxi = (person.ask(f"games/g{number}") for number in range(3))
        results = {row["game"]: row for row in person.ask("results")}
    assert (tactics["moves"][0]["text"], len({way["text"] for way in tactics["legal"]})) == (
        "1,1>1,1",
        7,
    )
    assert (xiangqi["name"], xiangqi["resigned"], len(xiangqi["moves"])) == ("象棋", True, 2)
    assert (yuxi["moves"][3]["text"], len(yuxi["legal"])) == ("Lantern Ghost@b3", 37)
    assert (results["xiangqi"]["opponent"], results["xiangqi"]["tally"]) == ("random", [1, 0, 0])
    assert results["tactics"]["unfinished"] == results["yuxi"]["unfinished"] == 1


def test_transposed_arrays_survive_and_a_later_format_is_refused(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    tensors.save(tmp_path / "a", "agent", 2, {"x": array}, {})
    np.testing.assert_array_equal(tensors.load(tmp_path / "a", "agent", 2)[0]["x"], array)
    with pytest.raises(InputError, match="format 2 is unknown to this release"):
        tensors.load(tmp_path / "a", "agent", 1)
