"""All tuning for a backend: the one module that asks whether it is compiled for a CPU.

Nothing here changes a result beyond rounding. `experiments/speed/barriers.py` measures what each
use of it gains.
"""

from typing import TypeVar

import jax
from jax.experimental.xla_metadata import set_xla_metadata

T = TypeVar("T")

#: The games whose search trees fit a core's cache.
SEARCH_BLOCK = 64
#: The positions whose activations fit a core's cache.
LEARNER_BLOCK = 32


def choose(*, cpu: T, accelerator: T) -> T:
    """Picks the kernel, size or setting that suits the backend."""
    return cpu if jax.default_backend() == "cpu" else accelerator


def block_size(batch: int, most: int) -> int:
    """How much of a batch to work on at a time. The size divides the batch.

    A CPU takes blocks that fit its cache, unless they would be tiny. An accelerator takes it whole.
    """
    sizes = (size for size in range(most, most // 4, -1) if batch % size == 0)
    return choose(cpu=next(sizes, batch), accelerator=batch)


def barrier(arrays: T) -> T:
    """A fusion barrier: returns its argument, which on a CPU is computed once and kept.

    XLA's CPU backend otherwise works a value out again inside each gather or concatenation that
    reads it, one element at a time. It drops `lax.optimization_barrier` before it fuses, but never
    fuses across a call that it may not inline, and such a call copies nothing.
    """
    if jax.default_backend() != "cpu":
        return arrays
    with set_xla_metadata(inlineable="false"):
        kept: T = _fusion_barrier(arrays)
    return kept


@jax.jit
def _fusion_barrier(arrays: T) -> T:
    return arrays


#: The name of the `jit` equation that `barrier` leaves in a traced function.
BARRIER_NAME = "_fusion_barrier"
