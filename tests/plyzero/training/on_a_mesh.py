"""What must hold on any mesh of four devices. Arguments: nothing, or those of `connect`."""

import re
import sys

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

import plyzero
from plyzero.training.config import configure
from plyzero.training.sharding import AXIS
from plyzero.training.trainer import Trainer
from tests.toy import TINY, Pile

CONFIG = configure(plyzero.TrainConfig(), TINY, {"selfplay.games": 32, "learner.batch": 32})
EXCHANGE = r"\b(all-reduce|all-gather|all-to-all|collective-\w+|reduce-scatter|send|recv)[\w-]*\("


class FixedBatch(Trainer):
    """Learns from the first position of every game, which is one batch on any mesh."""

    def _draw(self, context, state, key):
        return jax.numpy.arange(state.replay.finished.shape[1]), None


def by_device(array):
    own = np.stack([np.asarray(shard.data) for shard in array.addressable_shards])
    return [part.tobytes() for part in process_allgather(own, tiled=True)]


def whole(state):
    return jax.tree.map(
        lambda x: np.asarray(x) if x.is_fully_addressable else process_allgather(x, tiled=True),
        state,
    )


def games_differ_and_weights_do_not(trainer):
    state = trainer.step(trainer.init(0))[0]
    alike = jax.tree.map(
        lambda x: jax.jit(lambda x: x * 0 + x[0], out_shardings=x.sharding)(x).astype(x.dtype),
        state.games,
    )
    assert len(set(by_device(alike.stones))) == 1
    state = state._replace(games=alike)
    for _ in range(2):
        state, _ = trainer.step(state)
    assert state.replay.state.stones.sharding.spec[1] == AXIS
    assert len(set(by_device(state.replay.state.stones))) == 4
    for weight in jax.tree.leaves(state.weights):
        assert len(by_device(weight)) == 4 and len(set(by_device(weight))) == 1
    return state


def a_learner_step_equals_that_of_one_device(state):
    before, many = whole(state), FixedBatch(Pile(), CONFIG)
    after, metrics = many.learn(many.placed_env, state)
    with jax.default_device(jax.local_devices()[0]):
        one = FixedBatch(Pile(), CONFIG, devices=jax.local_devices()[:1])
        expected, expected_metrics = one.learn(one.placed_env, before)
    found, expected = jax.device_get(
        ((after.weights, metrics), (expected.weights, expected_metrics))
    )
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-7), found, expected
    )
    moved = jax.tree.map(
        lambda a, b: np.abs(a - b).max(), found[0].variables, before.weights.variables
    )
    assert max(jax.tree.leaves(moved)) > 1e-4


def devices_meet_only_outside_loops(trainer):
    text = trainer.programs[0].result().as_text()
    inner, _, entry = text.partition("\nENTRY ")
    assert " while(" in inner and " while(" in entry
    assert re.search(EXCHANGE, entry) and not re.search(EXCHANGE, inner)


if __name__ == "__main__":
    if sys.argv[1:]:
        plyzero.connect(sys.argv[1], *map(int, sys.argv[2:]))
    assert jax.device_count() == 4
    trainer = Trainer(Pile(), CONFIG)
    a_learner_step_equals_that_of_one_device(games_differ_and_weights_do_not(trainer))
    devices_meet_only_outside_loops(trainer)
    if jax.process_count() == 1:
        assert Trainer(Pile(), configure(CONFIG, {"selfplay.games": 6})).mesh.size == 2
    print("all held")
