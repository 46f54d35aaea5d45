"""Batching for a CPU's vector lanes: `jax.vmap`, with the games along the last axis.

`jax.vmap` puts the batch first, so the innermost loop of each operation runs over one game's six
units or four directions, which is too short to vectorise. With the batch last, each vector
instruction serves eight or sixteen games. The rules stay written for one game, and `batch_last`
rewrites their traced operations when someone maps over them. The results are the same.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from envs_jax.backend import BARRIER_NAME, barrier, choose

F = TypeVar("F", bound=Callable[..., Any])
# JAX's traced functions and their equations, whose classes move between its releases.
Jaxpr: TypeAlias = Any
Equation: TypeAlias = Any

# A smaller batch gains too little to pay for the longer compilation.
_FEWEST_LANES = 32
# A larger batch is cut into groups of this many, whose arrays stay in the cache.
_GROUP = 64
# XLA fuses a value into its readers, and works it out again for each element that they broadcast
# it to. One that costs this many operations goes behind a barrier first.
_COSTLY = 8
_ELEMENTWISE = {
    *("add", "sub", "mul", "div", "rem", "neg", "abs", "sign", "min", "max", "clamp", "select_n"),
    *("eq", "ne", "lt", "le", "gt", "ge", "and", "or", "xor", "not", "population_count"),
    *("shift_left", "shift_right_arithmetic", "shift_right_logical", "tanh", "log1p"),
    "convert_element_type",
}
# These name the axes that they work on, so one more at the end does not concern them.
_BY_AXIS = {"argmax", "argmin", "concatenate", "rev", "split", "squeeze", "stack", "unstack"}
_LOOK_UPS = {"gather", "dynamic_slice"}
_REDUCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "reduce_sum": lax.add,
    "reduce_max": lax.max,
    "reduce_min": lax.min,
    "reduce_or": lax.bitwise_or,
    "reduce_and": lax.bitwise_and,
}


class _Value(NamedTuple):
    array: Array
    batched: bool = True  # If so, the array has one more axis at the end.
    cost: int = 0  # The operations behind each element since it was last in memory.


def batch_last(function: F, static: int = 0) -> F:
    """Makes a function quick under `jax.vmap` on a CPU. It cannot be differentiated afterwards.

    The first `static` arguments are hashable constants. The others are pytrees of arrays.
    """

    @functools.cache
    def given(*constants: Any) -> Callable[..., Any]:
        traced = jax.jit(lambda *arrays: function(*constants, *arrays))
        mapped = jax.custom_batching.custom_vmap(traced)
        mapped.def_vmap(functools.partial(_vmap, traced))
        return mapped

    def in_lanes(*arguments: Any) -> Any:
        return given(*arguments[:static])(*arguments[static:])

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return choose(cpu=cast(F, in_lanes), accelerator=function)(*arguments)

    return cast(F, call)


def _vmap(traced: Any, size: int, is_batched: Sequence[Any], *arguments: Any) -> tuple[Any, Any]:
    leaves, tree = jax.tree.flatten(arguments)
    inputs = list(map(_Value, leaves, jax.tree.leaves(is_batched)))
    if size < _FEWEST_LANES:
        results = jax.vmap(traced, jax.tree.unflatten(tree, _axes(inputs, 0)))(*arguments)
    else:
        one = [jax.typeof(x).update(shape=jnp.shape(x)[batched:]) for x, batched, _ in inputs]
        program = traced.trace(*jax.tree.unflatten(tree, one))
        results = program.out_tree.unflatten(_map(program.jaxpr, inputs, size))
    return results, jax.tree.map(lambda _: True, results)


def _map(program: Jaxpr, inputs: list[_Value], size: int) -> list[Array]:
    """Maps a traced function over the first axis of the batched inputs."""
    if size > _GROUP and size % _GROUP == 0:

        def one_group(*arrays: Array) -> list[Array]:
            group = [value._replace(array=x) for value, x in zip(inputs, arrays, strict=True)]
            return _map(program, group, _GROUP)

        groups = [x.reshape(-1, _GROUP, *x.shape[1:]) if batched else x for x, batched, _ in inputs]
        outputs = jax.vmap(one_group, _axes(inputs, 0))(*groups)
        return [x.reshape(size, *x.shape[2:]) for x in outputs]
    moved = [_Value(_move(x, 0, -1) if batched else x, batched) for x, batched, _ in inputs]
    return [_move(x, -1, 0) for x in _run_batched(program, moved, size)]


def _axes(inputs: Sequence[_Value], axis: int) -> list[int | None]:
    return [axis if value.batched else None for value in inputs]


def _move(array: Array, source: int, destination: int) -> Array:
    """Moves an axis in memory, and not only in the indexing of whatever reads the array."""
    return array if array.ndim == 1 else barrier(jnp.moveaxis(barrier(array), source, destination))


def _run_batched(program: Jaxpr, inputs: Sequence[_Value], size: int) -> list[Array]:
    return [_batched(value, size) for value in _run(program, inputs, size)]


def _run(program: Jaxpr, inputs: Sequence[_Value], size: int) -> list[_Value]:
    """Evaluates a traced function, equation by equation."""
    jaxpr = program.jaxpr
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    known |= {v: _Value(x, False) for v, x in zip(jaxpr.constvars, program.consts, strict=True)}

    def read(atom: Any) -> _Value:
        return _Value(atom.val, False) if hasattr(atom, "val") else known[atom]

    for equation in jaxpr.eqns:
        for atom in equation.invars:
            if read(atom).cost >= _COSTLY and _reads_repeatedly(equation, atom):
                known[atom] = _Value(barrier(known[atom].array))
        results = _apply(equation, [read(atom) for atom in equation.invars], size)
        known.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _reads_repeatedly(equation: Equation, atom: Any) -> bool:
    name = equation.primitive.name
    broadcasts = name in _ELEMENTWISE or name == "broadcast_in_dim"
    return name in _LOOK_UPS or (broadcasts and equation.outvars[0].aval.size > atom.aval.size)


def _apply(equation: Equation, inputs: list[_Value], size: int) -> list[_Value]:
    name, params = equation.primitive.name, equation.params
    if name == "jit" and params["name"] == BARRIER_NAME:
        arrays = barrier([value.array for value in inputs])
        return [_Value(x, value.batched) for x, value in zip(arrays, inputs, strict=True)]
    if name == "jit":
        return _run(params["jaxpr"], inputs, size)
    if not any(value.batched for value in inputs):
        return [_Value(x, False) for x in _bind(equation, [value.array for value in inputs])]
    if name in _REDUCTIONS and equation.invars[0].aval.size:
        return [_Value(_reduce(inputs[0].array, name, params["axes"]))]
    if name == "while":
        return list(map(_Value, _while(inputs, size, **params)))
    if name == "scan" and _is_fori_loop(equation):
        return list(map(_Value, _fori_loop(inputs, size, params["jaxpr"], params["length"])))

    if name in _ELEMENTWISE or _is_cast_of_bits(equation):
        shape = equation.outvars[0].aval.shape
        results = _bind(equation, [_batched(value, size, shape) for value in inputs])
    elif name in _BY_AXIS:
        results = _bind(equation, [_batched(value, size) for value in inputs])
    elif (result := _with_one_more_axis(name, params, inputs, size)) is not None:
        results = [result]
    else:  # Right for any operation, though it may move the batch to the front and back.
        mapped = jax.vmap(lambda *arrays: _bind(equation, arrays), _axes(inputs, -1), -1)
        results = mapped(*(value.array for value in inputs))
    own_cost = _COSTLY if name in _LOOK_UPS else name in _ELEMENTWISE
    return [_Value(x, True, own_cost + sum(value.cost for value in inputs)) for x in results]


def _bind(equation: Equation, arrays: Sequence[Array]) -> list[Array]:
    primitive = equation.primitive
    result = primitive.bind(*arrays, **primitive.get_bind_params(equation.params))
    return list(result) if primitive.multiple_results else [result]


def _batched(value: _Value, size: int, shape: tuple[int, ...] | None = None) -> Array:
    """The array with the batch at its end, broadcast to one game's `shape` if that is given."""
    own = jnp.shape(value.array)[: -1 if value.batched else None]
    shape = own if shape is None else shape
    if value.batched and own == shape:
        return value.array
    axes = [*range(len(own))] + [len(shape)] * value.batched
    return lax.broadcast_in_dim(value.array, (*shape, size), axes)


def _is_cast_of_bits(equation: Equation) -> bool:
    same_shape = equation.invars[0].aval.shape == equation.outvars[0].aval.shape
    return bool(equation.primitive.name == "bitcast_convert_type" and same_shape)


def _with_one_more_axis(
    name: str, params: dict[str, Any], inputs: list[_Value], size: int
) -> Array | None:
    """Operations that spell out every axis. Returns None for any other."""
    x, last = inputs[0].array, jnp.ndim(inputs[0].array) - 1
    if name == "broadcast_in_dim":
        shape, axes = params["shape"], params["broadcast_dimensions"]
        return lax.broadcast_in_dim(x, (*shape, size), (*axes, len(shape)))
    if name == "reshape" and params["dimensions"] is None:
        return lax.reshape(x, (*params["new_sizes"], size))
    if name == "transpose":
        return lax.transpose(x, (*params["permutation"], last))
    if name == "slice":
        starts, limits = (*params["start_indices"], 0), (*params["limit_indices"], size)
        return lax.slice(x, starts, limits, params["strides"] and (*params["strides"], 1))
    if name == "pad" and not inputs[1].batched:
        return lax.pad(x, inputs[1].array, (*params["padding_config"], (0, 0, 0)))
    if name == "gather" and not inputs[0].batched:  # From a table that all games share.
        indices, numbers = jnp.swapaxes(inputs[1].array, -1, -2), params["dimension_numbers"]
        mode = {"mode": params["mode"], "fill_value": params["fill_value"]}
        return lax.gather(x, indices, numbers, params["slice_sizes"], **mode)
    if name == "gather" and last == 1 and _picks_and_clips(params):  # From each game's own row.
        index = _batched(inputs[1], size)[..., 0, :].astype(jnp.int32).clip(0, len(x) - 1)
        place = index * size + jnp.arange(size, dtype=jnp.int32)
        return x.ravel().at[place].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return None


def _picks_and_clips(params: dict[str, Any]) -> bool:
    picks = params["dimension_numbers"].collapsed_slice_dims == (0,)
    return bool(picks and params["mode"] != lax.GatherScatterMode.FILL_OR_DROP)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _reduce(x: Array, name: str, axes: tuple[int, ...]) -> Array:
    """Combines halves until one is left. XLA's own reduction would not vectorise over the games."""
    combine = _REDUCTIONS[name]
    for axis in axes:
        left_over: list[Array] = []
        while (length := x.shape[axis]) > 1:
            first, second, *odd = lax.split(x, [length // 2] * 2 + [1] * (length % 2), axis)
            x, left_over = combine(first, second), left_over + odd
        x = functools.reduce(combine, left_over, x)
    return barrier(lax.squeeze(x, axes))


def _while(
    inputs: list[_Value],
    size: int,
    cond_jaxpr: Jaxpr,
    cond_nconsts: int,
    body_jaxpr: Jaxpr,
    body_nconsts: int,
) -> list[Array]:
    """Goes on until every game is done, and leaves those that are done as they were."""
    first = cond_nconsts + body_nconsts

    def goes_on(carry: list[Array]) -> Array:
        return _run_batched(cond_jaxpr, [*inputs[:cond_nconsts], *map(_Value, carry)], size)[0]

    def body(loop: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
        active, carry = loop
        after = _run_batched(body_jaxpr, [*inputs[cond_nconsts:first], *map(_Value, carry)], size)
        carry = [jnp.where(active, new, old) for new, old in zip(after, carry, strict=True)]
        return goes_on(carry), carry

    start = [_batched(value, size) for value in inputs[first:]]
    return lax.while_loop(lambda loop: loop[0].any(), body, (goes_on(start), start))[1]


def _is_fori_loop(scan: Equation) -> bool:
    """Whether a scan slices no inputs and stacks no outputs."""
    body = scan.params["jaxpr"]
    outer = [atom.aval.shape for atom in (*scan.invars, *scan.outvars)]
    return outer == [aval.shape for aval in (*body.in_avals, *body.out_avals)]


def _fori_loop(inputs: list[_Value], size: int, body: Jaxpr, length: int) -> list[Array]:
    first = len(inputs) - len(body.out_avals)

    def step(_: Array, carry: list[Array]) -> list[Array]:
        return _run_batched(body, [*inputs[:first], *map(_Value, carry)], size)

    carry: list[Array] = lax.fori_loop(0, length, step, [_batched(v, size) for v in inputs[first:]])
    return carry
