import dataclasses
import json

import jax
import jax.numpy as jnp
import pytest

import plyzero
from envs_jax.tactics import rules
from experiments.kimura.pv_mcts import run
from experiments.kimura.pv_mcts.maps import FOLDER, MapSet
from plyzero.search import SearchConfig
from plyzero.search.core import search
from plyzero.training.parts import Parts
from plyzero.training.trainer import Trainer


def test_the_unseen_maps_differ_from_the_training_maps():
    texts = [file.read_text() for file in FOLDER.glob("*/*.tbsmap")]
    assert len(texts) == len(set(texts)) == 4


@pytest.mark.slow
def test_the_bias_sends_early_simulations_to_attacks():
    env = MapSet("training")
    state = env.load(
        "SIZEX[8];SIZEY[8];TURNLIMIT[9];HPTHRESHOLD[0];UNITNUMRED[1];UNITNUMBLUE[1];"
        "UNIT[3,3,infantry,0,10,0];UNIT[4,4,infantry,1,10,0];MAP[0];"
        + 6 * "MAP[0,1,1,1,1,1,1,0];"
        + "MAP[0];"
    )
    states = jax.tree.map(lambda x: x[None], state)

    def blind(states, actions, keys):
        return jnp.zeros(actions.shape), jnp.zeros(1)

    @jax.jit
    def visits_to_attacks(bias):
        rule, keys = dataclasses.replace(run.RULE, bias=bias), jax.random.key(0)[None]
        config = SearchConfig(sims=4)
        found = search(env, blind, states, keys, config, selection=rule)
        return jnp.sum(found.visit_counts[0] * rules.decode(state, found.actions[0]).is_attack)

    assert (visits_to_attacks(0.0), visits_to_attacks(0.1)) == (0, 4)


@pytest.mark.exhaustive
def test_the_full_size_lowers_for_cuda(backend):
    backend("gpu")
    env, config = MapSet("training"), run.SIZES["full"].config("half the simulations")
    assert (config.network.blocks, config.search.sims) == (8, 32)
    trainer = Trainer(env, config, Parts(selection=run.RULE))
    for step in trainer.self_play, trainer.learn:
        text = jax.export.export(step, platforms=["cuda"])(env, trainer.template).mlir_module()
        assert "convolution" in text


@pytest.mark.exhaustive
def test_the_smoke_size_runs_and_resumes(tmp_path, monkeypatch):
    run.main("smoke", tmp_path)
    path = tmp_path / "pv_mcts.json"
    first = json.loads(path.read_text())
    assert [results["games"] for results in first.values() if "score" in results] == [4, 4, 4]
    path.unlink()
    monkeypatch.setitem(run.SIZES, "smoke", run.SIZES["smoke"]._replace(steps=3))
    run.main("smoke", tmp_path)
    runs = (plyzero.Run(tmp_path / "pv_mcts" / name) for name in ("PV-MCTS-0", "short-PV-MCTS-1"))
    assert [len(run.metrics()) for run in runs] == [3, 1]
