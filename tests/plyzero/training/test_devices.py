import os
import re
import subprocess
import sys
import textwrap

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from plyzero.networks.interface import encode, initialize
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        "yuxi-4x4",
        *(pytest.param(g, marks=pytest.mark.exhaustive) for g in ("tactics-8x8", "xiangqi")),
    ],
)
def test_both_steps_lower_for_accelerators_with_no_host_callback(game, backend):
    backend("gpu")
    env = envs_jax.make(game)
    options = {"network.precision": "bfloat16"}
    trainer = Trainer(env, configure(plyzero.preset(env.family, "gpu"), options))
    state = trainer.template
    for step in trainer.self_play, trainer.learn:
        text = jax.export.export(step, platforms=["cuda", "tpu"])(env, state).mlir_module()
        assert "convolution" in text
        assert not re.findall(
            r"custom_call @\w*callback|stablehlo\.(?:send|recv|infeed|outfeed)", text
        )


@pytest.mark.slow
def test_nothing_that_suits_only_a_cpu_reaches_an_accelerator(backend):
    def traced(platform):
        backend(platform)
        env = envs_jax.make("tactics-6x6")
        trainer = Trainer(env, configure(plyzero.preset(env.family), {"selfplay.games": 1024}))
        return trainer.self_play.lower(env, trainer.template).as_text()

    gpu, cpu = traced("gpu"), traced("cpu")
    assert "inlineable" in cpu and "inlineable" not in gpu
    # A CPU searches in blocks, and an accelerator all its games at once.
    assert "tensor<64x6x6x24xf32>" in cpu and "tensor<1024x6x6x96xbf16>" in gpu


@pytest.mark.slow
def test_a_second_process_finds_the_compiled_code_and_each_core_is_a_device(tmp_path):
    code = """
        import jax, plyzero.runtime
        plyzero.runtime.setup.cores = lambda: 6
        plyzero.prepare()
        jax.monitoring.register_event_listener(lambda event, **_: print(event))
        jax.jit(lambda x: x + 1)(1)
        print("devices", jax.device_count())
    """
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    first, second = (subprocess.check_output(command, env=environment, text=True) for _ in "12")
    assert "cache_hits" not in first and "cache_hits" in second
    assert f"devices {4 if jax.__version__.startswith('0.10.') else 1}" in second


@pytest.mark.slow
def test_bfloat16_activations_follow_float32():
    env, key = envs_jax.make("pgx:tic_tac_toe"), jax.random.key(0)
    single, half = (
        plyzero.ResNet.for_game(env, plyzero.NetworkConfig(precision=name))
        for name in ("float32", "bfloat16")
    )
    variables = initialize(half, env, key)
    assert {str(x.dtype) for x in jax.tree.leaves(variables)} == {"float32"}
    state = env.play(env.init(key), "4")
    inputs = encode(env, jax.tree.map(lambda x: x[None], state), np.arange(9)[None])
    exact, rough = (jax.jit(network.apply)(variables, *inputs) for network in (single, half))
    assert (rough.extras["cells"].dtype, rough.logits.dtype) == ("bfloat16", "float32")
    np.testing.assert_allclose(rough.logits, exact.logits, atol=0.05 * np.abs(exact.logits).max())
