import jax
import numpy as np
import pytest

from plyzero.networks import kernels
from plyzero.training import trainer
from plyzero.training.config import TrainConfig, configure
from tests.toy import TINY, Pile

RNG = np.random.default_rng(0)


def test_the_gradients_of_a_convolution_are_those_of_jax():
    cells, kernel = RNG.normal(size=(2, 4, 5, 3)), RNG.normal(size=(3, 3, 3, 6))
    gradients = [
        jax.jit(jax.grad(lambda *x, f=f: (f(*x) ** 3).sum(), (0, 1)))(cells, kernel)
        for f in (kernels.convolve, kernels._convolve)
    ]
    for one, other in zip(*gradients, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-3)


@pytest.mark.slow
def test_a_batch_learned_in_blocks_gives_the_step_of_the_whole(monkeypatch):
    def weights(block):
        monkeypatch.setattr(trainer.backend, "LEARNER_BLOCK", block)
        made = trainer.Trainer(
            Pile(), configure(TrainConfig(), TINY, {"learner.warmup_updates": 0})
        )
        return made._blocks(16), jax.tree.leaves(made.step(made.init(0))[0].weights.variables)

    (four, in_blocks), (one, whole) = weights(4), weights(16)
    assert (four, one) == (4, 1)
    for a, b in zip(in_blocks, whole, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)
