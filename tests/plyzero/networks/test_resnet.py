import jax
import numpy as np

from plyzero.networks import NetworkConfig, resnet


def test_the_peak_has_the_gradient_of_a_maximum_ties_included():
    cells = np.maximum(np.random.default_rng(0).integers(-9, 3, (4, 3, 3, 5)), 0).astype(np.float32)
    ours = jax.grad(lambda x: resnet._peak(x).sum())(cells)
    np.testing.assert_allclose(ours, jax.grad(lambda x: x.max(axis=(1, 2)).sum())(cells), rtol=1e-6)


def test_that_gradient_survives_a_maximum_that_was_rounded_differently(monkeypatch):
    cells = np.arange(1, 5, dtype=np.float32).reshape(1, 2, 2, 1)
    monkeypatch.setattr(resnet, "_peak", lambda x: np.nextafter(x.max(axis=(1, 2)), np.float32(9)))
    assert resnet._peak_jvp((cells,), (10 * cells,))[1] == 40


def test_a_pointwise_block_reaches_one_cell_and_a_plain_one_two():
    cells = np.ones((1, 1, 7, 8), np.float32)
    for pointwise, reach in (True, 1), (False, 2):
        block = resnet._Block(NetworkConfig(channels=8, pointwise=pointwise), pools=False)
        variables = jax.jit(block.init)(jax.random.key(0), cells)
        plain, marked = (
            block.apply(variables, x) for x in (cells, cells + (np.arange(7) == 0)[:, None])
        )
        assert np.flatnonzero(np.any(plain != marked, axis=(0, 1, 3))).max() == reach
