"""What an earlier release stored must open, and mean the same. Never regenerate these files."""

import json
import shutil

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.store import tensors
from tests.conftest import ROOT

STORED = ROOT / "tests/stored"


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
def test_a_stored_run_resumes(tmp_path):
    run = plyzero.train(resume=shutil.copytree(STORED / "run-v1", tmp_path / "run"), steps=1)
    assert [entry["step"] for entry in run.metrics()] == [1, 2, 3]


def test_transposed_arrays_survive_and_a_later_format_is_refused(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    tensors.save(tmp_path / "a", "agent", 2, {"x": array}, {})
    np.testing.assert_array_equal(tensors.load(tmp_path / "a", "agent", 2)[0]["x"], array)
    with pytest.raises(InputError, match="format 2 is unknown to this release"):
        tensors.load(tmp_path / "a", "agent", 1)
