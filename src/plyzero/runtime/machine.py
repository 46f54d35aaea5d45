"""The machine that the code runs on: its versions, its hardware and its cache."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path
from typing import Any

import jax

_LIBRARIES = ("plyzero", "jax", "jaxlib", "flax", "optax", "mctx", "numpy")
_DEVICE_FILES = Path("/dev")


def describe() -> dict[str, Any]:
    """The versions and the hardware, to record beside a result."""
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    hardware = {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": cores(),
        "devices": f"{jax.device_count()} x {jax.devices()[0].device_kind}",
    }
    return {"versions": {"python": platform.python_version(), **versions}, "hardware": hardware}


def device_summary() -> str:
    """The devices that JAX computes on, such as `1 x NVIDIA H100` or `the CPU (2 cores)`."""
    if jax.default_backend() == "cpu":
        return f"the CPU ({cores()} core{'s' * (cores() > 1)})"
    return f"{jax.device_count()} x {jax.devices()[0].device_kind}"


def unused_gpu() -> str | None:
    """A warning if this machine has an NVIDIA GPU that JAX was not told to leave, yet leaves."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    declined = hidden or jax.config.values["jax_platforms"] == "cpu"
    if declined or jax.default_backend() != "cpu" or not any(_DEVICE_FILES.glob("nvidia[0-9]*")):
        return None
    return 'this machine has a GPU that JAX does not use; install it with pip install ".[cuda]"'


def cores() -> int:
    """The CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_out_of_memory(error: BaseException) -> bool:
    """Whether Python, NumPy or a device ran out of memory."""
    return isinstance(error, MemoryError) or "out of memory" in str(error).lower()


def cache_folder() -> Path:
    """Where compiled and traced programs are kept. It may be deleted at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "plyzero")
