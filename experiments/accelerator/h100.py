"""An H100 to compile for, on a machine that has none. It needs JAX's CUDA plugin and NVCC."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax
from jax.experimental import topologies

_DESCRIPTION = """
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  device_memory_size: 85049802752 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  thread_dim_limit_x: 1024 thread_dim_limit_y: 1024 thread_dim_limit_z: 64
}
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 13 minor: 0 }
dnn_version_info { major: 9 minor: 22 }
"""


@contextlib.contextmanager
def as_target() -> Iterator[Any]:
    """Yields the device. Meanwhile code traces as on a GPU, and what it places is only a shape."""
    # The plugin would look for cuDNN and cuBLAS, which only running needs.
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    jax.devices()  # Loads the plugin.
    topology = topologies.get_topology_desc(
        "h100", "cuda", target_config=_DESCRIPTION, topology="1x1x1"
    )
    with (
        mock.patch.object(jax, "default_backend", lambda: "gpu"),
        mock.patch.object(jax, "make_array_from_process_local_data", shape_on),
    ):
        yield topology.devices[0]


def shape_on(sharding: jax.sharding.Sharding, array: Any) -> jax.ShapeDtypeStruct:
    """Stands in for an array on the device."""
    kind = jax.typeof(array)
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype, sharding=sharding)


def compiled(lowered: jax.stages.Lowered) -> jax.stages.Compiled:
    """Compiles with XLA's defaults, but for autotuning, which times kernels on the card."""
    return lowered.compile({"xla_gpu_autotune_level": "0"})
