import jax
import numpy as np

from plyzero.networks import resnet


def test_the_peak_has_the_gradient_of_a_maximum_ties_included():
    cells = np.maximum(np.random.default_rng(0).integers(-9, 3, (4, 3, 3, 5)), 0).astype(np.float32)
    ours = jax.grad(lambda x: resnet._peak(x).sum())(cells)
    np.testing.assert_allclose(ours, jax.grad(lambda x: x.max(axis=(1, 2)).sum())(cells), rtol=1e-6)


def test_that_gradient_survives_a_maximum_that_was_rounded_differently(monkeypatch):
    cells = np.arange(1, 5, dtype=np.float32).reshape(1, 2, 2, 1)
    monkeypatch.setattr(resnet, "_peak", lambda x: np.nextafter(x.max(axis=(1, 2)), np.float32(9)))
    assert resnet._peak_jvp((cells,), (10 * cells,))[1] == 40
