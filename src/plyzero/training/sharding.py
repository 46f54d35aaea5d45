"""The mesh of devices, and running a function on each device's share of its arguments."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding

from envs_jax import InputError, backend

T = TypeVar("T")
#: The one axis of the mesh.
AXIS = "devices"


def make_mesh(devices: Sequence[jax.Device] | None, *batches: int) -> Mesh:
    """A mesh of these devices. The default is all, or as many CPU cores as share the batches."""
    if devices is None:
        # In this order each process holds one unbroken stretch of the games.
        devices = sorted(jax.devices(), key=lambda device: (device.process_index, device.id))
        if len(devices) != jax.local_device_count() * jax.process_count():
            raise InputError("every process must have the same number of devices")
        if jax.process_count() == 1:
            sharing = devices[: math.gcd(len(devices), *batches)]
            devices = backend.choose(cpu=sharing, accelerator=devices)
    return Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))


def spread(sharding: NamedSharding, tree: T) -> T:
    """Puts this process's share of some arrays on its devices."""
    return jax.tree.map(functools.partial(jax.make_array_from_process_local_data, sharding), tree)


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
