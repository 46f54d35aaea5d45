"""Running a function on each device's share of its arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding


def on_each_device(
    function: Callable[..., Any], mesh: Mesh, in_specs: Any, out_specs: Any
) -> Callable[..., Any]:
    """`jax.shard_map`, with empty arrays made inside: jaxlib 0.11 crashes on passing one in."""

    def whole(*arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        specs = jax.tree.leaves(jax.tree.broadcast(in_specs, arguments))
        passed = {n: leaf for n, leaf in enumerate(leaves) if leaf.size}

        def share(given: dict[int, Any]) -> Any:
            def empty(n: int) -> Any:
                shape = NamedSharding(mesh, specs[n]).shard_shape(leaves[n].shape)
                return jnp.zeros(shape, leaves[n].dtype)

            own = [given[n] if n in given else empty(n) for n in range(len(leaves))]
            return function(*jax.tree.unflatten(tree, own))

        # mctx does not trace where shard_map checks which values vary between devices.
        return jax.shard_map(
            share,
            mesh=mesh,
            in_specs=({n: specs[n] for n in passed},),
            out_specs=out_specs,
            check_vma=False,
        )(passed)

    return whole
