"""Two operations of the network, written so that they are quick on a CPU."""

import jax
from jax import Array

from envs_jax.backend import barrier, choose


def convolve(cells: Array, kernel: Array, *args: object, **options: object) -> Array:
    """Stands in for `lax.conv_general_dilated` in a 3×3 `nn.Conv` with the default options."""
    return choose(cpu=_convolve_on_cpu.__call__, accelerator=_convolve)(cells, kernel)


def rows(table: Array, index: Array) -> Array:
    """Picks [B, K] rows of [B, N, C]. Index -1 is the last."""
    return jax.vmap(lambda rows, i: rows.at[i].get(mode="clip"))(table, barrier(index))


def _convolve(cells: Array, kernel: Array) -> Array:
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(cells, kernel, (1, 1), [(1, 1)] * 2, None, None, layout)


def _convolve_backward(inputs: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    # XLA has quick code for one layout, and puts JAX's own gradients in it only outside loops.
    cells, kernel = inputs
    by_cell = _convolve(cotangent, kernel[::-1, ::-1].swapaxes(2, 3))
    by_weight = _convolve(cells.transpose(3, 1, 2, 0), cotangent.transpose(1, 2, 0, 3))
    return by_cell, by_weight.transpose(1, 2, 0, 3)


_convolve_on_cpu = jax.custom_vjp(_convolve)
_convolve_on_cpu.defvjp(lambda *inputs: (_convolve(*inputs), inputs), _convolve_backward)
