"""The process that the code runs in: its versions, its hardware and how JAX is set up."""

from plyzero.runtime.machine import (
    cache_folder,
    cores,
    describe,
    device_summary,
    is_out_of_memory,
    unused_gpu,
)
from plyzero.runtime.setup import CPU_FLAGS, prepare

__all__ = [
    "CPU_FLAGS",
    "cache_folder",
    "cores",
    "describe",
    "device_summary",
    "is_out_of_memory",
    "prepare",
    "unused_gpu",
]
