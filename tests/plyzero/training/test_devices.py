import os
import re
import subprocess
import sys
import textwrap

import jax
import pytest

import envs_jax
import plyzero
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT


@pytest.mark.parametrize("game", ["tactics-8x8", "xiangqi", "yuxi-4x4"])
def test_both_steps_lower_for_accelerators_with_no_host_callback(game):
    env = envs_jax.make(game)
    options = {"search.loop": "mctx", "network.precision": "bfloat16"}
    trainer = Trainer(env, configure(plyzero.preset(env.family, "gpu"), options))
    state = trainer.template()
    for step in trainer.self_play, trainer.learn:
        text = jax.export.export(step, platforms=["cuda", "tpu"])(env, state).mlir_module()
        assert "convolution" in text
        assert not re.findall(
            r"custom_call @\w*callback|stablehlo\.(?:send|recv|infeed|outfeed)", text
        )


def test_four_devices_play_different_games_and_keep_one_set_of_weights(tmp_path):
    code = """
        import sys, jax, numpy as np
        from plyzero.training.config import TrainConfig, configure
        from plyzero.training.trainer import Trainer
        from tests.toy import TINY, Pile

        config = configure(TrainConfig(), TINY, {"selfplay.games": 32})
        trainer = Trainer(Pile(), config)
        state = jax.device_get(trainer.init(0))
        alike = jax.tree.map(lambda x: np.full_like(x, x[0]), state.games)
        state = trainer.place(state._replace(games=alike))
        for _ in range(3):
            state, _ = trainer.step(state)
        shards = lambda x: [np.asarray(shard.data).tobytes() for shard in x.addressable_shards]
        assert len(set(shards(state.replay.state.stones))) == 4
        for weight in jax.tree.leaves(state.weights):
            assert len(shards(weight)) == 4 and len(set(shards(weight))) == 1
        two = Trainer(Pile(), config, devices=jax.devices()[:2])
        assert two.step(two.place(jax.device_get(state)))[0].step == 4
    """
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], env=environment, cwd=ROOT, check=True
    )
