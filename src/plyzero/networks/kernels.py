"""Two operations of the network, with gradients that are quick on a CPU."""

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax.backend import barrier, choose

# Past this many rows, a product with a one-hot matrix costs more than a scatter.
_MOST_ROWS_BY_PRODUCT = 400


def convolve(cells: Array, kernel: Array, *args: object, **options: object) -> Array:
    """Stands in for `lax.conv_general_dilated` in a 3×3 `nn.Conv` with the default options."""
    return choose(cpu=_convolve_on_cpu, accelerator=_convolve)(cells, kernel)


def rows(table: Array, index: Array) -> Array:
    """Picks [B, K] rows of [B, N, C]. Index -1 is the last."""
    on_cpu = _rows_on_cpu if table.shape[1] <= _MOST_ROWS_BY_PRODUCT else _rows
    return choose(cpu=on_cpu, accelerator=_rows)(table, barrier(index))


def _convolve(cells: Array, kernel: Array) -> Array:
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(cells, kernel, (1, 1), [(1, 1)] * 2, None, None, layout)


def _convolve_backward(inputs: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    # XLA has quick code for one layout, and puts JAX's own gradients in it only outside loops.
    cells, kernel = inputs
    by_cell = _convolve(cotangent, barrier(kernel[::-1, ::-1].swapaxes(2, 3)))
    by_weight = _convolve(*barrier((cells.transpose(3, 1, 2, 0), cotangent.transpose(1, 2, 0, 3))))
    return by_cell, barrier(by_weight).transpose(1, 2, 0, 3)


def _rows(table: Array, index: Array) -> Array:
    return jax.vmap(lambda rows, i: rows.at[i].get(mode="clip"))(table, index)


def _rows_backward(inputs: tuple[Array, Array], cotangent: Array) -> tuple[Array, None]:
    # JAX's own gradient is a scatter, which XLA runs as a loop with several calls for each row.
    count, index = inputs[0].shape[1], inputs[1]
    index = jnp.clip(jnp.where(index < 0, index + count, index), 0, count - 1)
    picked = barrier(index)[:, None, :] == jnp.arange(count)[:, None]
    return barrier(picked.astype(cotangent.dtype)) @ cotangent, None


_convolve_on_cpu, _rows_on_cpu = jax.custom_vjp(_convolve), jax.custom_vjp(_rows)
_convolve_on_cpu.defvjp(lambda *inputs: (_convolve(*inputs), inputs), _convolve_backward)
_rows_on_cpu.defvjp(lambda *inputs: (_rows(*inputs), inputs), _rows_backward)
