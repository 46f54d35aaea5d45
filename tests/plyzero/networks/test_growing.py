import jax
import numpy as np
import pytest

from envs_jax import Actions, InputError, Observation
from plyzero.networks import NetworkConfig, ResNet, growing
from plyzero.training.launch import Recipe

RNG = np.random.default_rng(0)
PLANES, VECTOR, ITEMS = (RNG.normal(size=s) for s in ((2, 3, 4, 5), (2, 6), (2, 3, 7)))
NUMBER, CELL = RNG.integers(3, size=(2, 4)), RNG.integers(12, size=(2, 4))
DESCRIBED = Actions(NUMBER, kind=NUMBER, origin=CELL, destination=CELL[::-1], item=NUMBER)


def resnet(**options):
    return ResNet(NetworkConfig(**options), num_actions=3, num_action_kinds=3, num_auxiliary=2)


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ((Observation(PLANES, VECTOR, ITEMS), DESCRIBED), {"line_pooling": True}),
        ((Observation(PLANES), Actions(NUMBER)), {"pointwise": True, "action_values": True}),
    ],
    ids=["described actions", "planes alone"],
)
def test_a_grown_network_computes_the_same_and_can_learn_to_use_its_new_units(inputs, options):
    def drawn(network):
        shapes = jax.eval_shape(network.init, jax.random.key(0), *inputs)
        return jax.tree.map(lambda x: RNG.normal(0, 0.2, x.shape).astype(x.dtype), shapes)

    def outputs(network, weights):
        return network.apply(weights, *inputs)._replace(extras=None)

    def total(weights):
        return sum(x.sum() for x in jax.tree.leaves(outputs(large, weights)))

    small, large = resnet(blocks=1, channels=8, **options), resnet(blocks=3, channels=12, **options)
    weights = drawn(small)
    grown = growing.grow(weights, small.config, drawn(large), large.config)
    before, after = jax.jit(lambda: (outputs(small, weights), outputs(large, grown)))()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), before, after)
    slopes = jax.jit(jax.grad(total))(grown)["params"]
    assert np.any(slopes["block_2"]["second"]["kernel"])
    assert np.any(slopes["block_0"]["first"]["kernel"][:, :, 8:])


def test_a_network_grows_only_in_size():
    small = NetworkConfig(blocks=2, channels=8)
    assert growing.can_grow(small, NetworkConfig(blocks=2, channels=9, precision="bfloat16"))
    for other in {"blocks": 1}, {"blocks": 3, "channels": 4}, {"pointwise": True}:
        assert not growing.can_grow(small, NetworkConfig(**other))


@pytest.mark.slow
def test_a_run_grows_the_agent_that_it_starts_from_and_refuses_to_shrink_it():
    def stem(**network):
        recipe = Recipe("tactics-6x6", {}, {"network": network}, "pretrained")
        return recipe.variables["params"]["stem"]["kernel"]

    stored, wider = stem(), stem(channels=40)
    assert wider.shape[1] == 40 and np.array_equal(wider[:, :32], stored)
    with pytest.raises(InputError, match=r"blocks of 32 channels.*only grow"):
        stem(blocks=1)
