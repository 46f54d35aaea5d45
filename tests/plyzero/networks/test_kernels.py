import jax
import numpy as np
import pytest

from plyzero.networks import kernels
from plyzero.training import trainer
from plyzero.training.config import TrainConfig, configure
from tests.toy import TINY, Pile

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("ours", "plain", "second"),
    [
        (kernels.convolve, kernels._convolve, RNG.normal(size=(3, 3, 3, 6))),
        (kernels.rows, kernels._rows, np.array([[0, 0, -1, 9], [3, 2, 1, -1]])),
    ],
)
def test_the_gradients_are_those_of_jax(ours, plain, second):
    first = RNG.normal(size=(2, 4, 5, 3) if second.ndim == 4 else (2, 4, 3))
    wanted = (0, 1) if second.ndim == 4 else (0,)
    gradients = [
        jax.jit(jax.grad(lambda *x, f=f: (f(*x) ** 3).sum(), wanted))(first, second)
        for f in (ours, plain)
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
