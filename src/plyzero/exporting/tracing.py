"""A network as plain JAX primitives, for a batch of any size, in the forms that ONNX can run.

jax2onnx would trace a network with its own stand-ins for Flax and `jax.numpy`, on a batch whose
size is a symbol. Much ordinary code fails that way, such as `len(x)` or `nn.RNN`. So we trace one
position ourselves, and hand over that trace under `vmap`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

_HALF = np.dtype(jnp.bfloat16), np.dtype(jnp.float16)
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def over_a_batch(traced: core.ClosedJaxpr) -> Callable[..., list[Array]]:
    """Turns the trace of a batch of one into a function of any batch, in float32."""

    def one(*inputs: Array) -> list[Array]:
        # ONNX reads a size of 0 in a reshape as "unchanged", so an empty input is left alone.
        batch = [lax.full((1, *x.shape), 0.0) if 0 in x.shape else x[None] for x in inputs]
        return [output[0] for output in _replay(traced, batch)]

    return jax.vmap(one)


def has_half_precision(traced: core.ClosedJaxpr) -> bool:
    """Whether `over_a_batch` rounds less than the network does."""
    return any(dtype in _HALF for dtype in _types(traced.jaxpr))


def _types(jaxpr: core.Jaxpr) -> Iterator[object]:
    for equation in jaxpr.eqns:
        yield from (getattr(output.aval, "dtype", None) for output in equation.outvars)
        for inner in core.jaxprs_in_params(equation.params):
            yield from _types(inner)


def _replay(traced: core.ClosedJaxpr, inputs: Sequence[Any]) -> list[Array]:
    jaxpr = traced.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*traced.consts, *inputs], strict=True))

    def read(variable: Any) -> Any:
        value = variable.val if isinstance(variable, core.Literal) else values[variable]
        return jnp.asarray(value, jnp.float32) if variable.aval.dtype in _HALF else value

    for equation in jaxpr.eqns:
        outputs = _apply(equation.primitive, [*map(read, equation.invars)], equation.params)
        values.update(zip(equation.outvars, outputs, strict=True))
    return [*map(read, jaxpr.outvars)]


def _apply(primitive: core.Primitive, operands: list[Array], params: dict[str, Any]) -> list[Array]:
    if primitive.name in _CALLS:
        return _replay(params[_CALLS[primitive.name]], operands)
    if primitive is lax.pad_p:
        return [_pad(operands[0], operands[1], params["padding_config"])]
    if primitive is lax.gather_p:
        operands = [operands[0], _in_bounds(operands[1], operands[0].shape, params)]
    if primitive is lax.concatenate_p:  # `vmap` would reshape an empty part.
        operands = [part for part in operands if 0 not in part.shape] or operands
    # onnxruntime has few kernels for half precision on a CPU.
    params = {
        name: np.dtype(np.float32) if isinstance(value, np.dtype) and value in _HALF else value
        for name, value in params.items()
    }
    result = primitive.bind(*operands, **primitive.get_bind_params(params))
    return result if primitive.multiple_results else [result]


def _pad(array: Array, value: Array, widths: Sequence[tuple[int, int, int]]) -> Array:
    """By concatenation, since jax2onnx's own padding needs a batch of fixed size."""
    for axis, (before, after, between) in enumerate(widths):
        if between or min(before, after) < 0:
            raise NotImplementedError("padding that is negative, or between the elements")
        shapes = ((*array.shape[:axis], n, *array.shape[axis + 1 :]) for n in (before, after))
        first, last = ([lax.broadcast(value, shape)] if shape[axis] else [] for shape in shapes)
        array = lax.concatenate([*first, array, *last], axis)
    return array


def _in_bounds(indices: Array, shape: Sequence[int], params: dict[str, Any]) -> Array:
    """ONNX fails on an index that JAX would clip, and illegal actions may have any."""
    axes, sizes = params["dimension_numbers"].start_index_map, params["slice_sizes"]
    last = np.array([shape[axis] - sizes[axis] for axis in axes], indices.dtype, ndmin=indices.ndim)
    return lax.min(lax.max(indices, np.zeros_like(last)), last)
