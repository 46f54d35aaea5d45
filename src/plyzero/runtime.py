"""The process that the code runs in: its versions, its hardware and its compilation cache."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path
from typing import Any

import jax

_LIBRARIES = ("plyzero", "jax", "jaxlib", "flax", "optax", "mctx", "numpy")
# XLA's older CPU code generator compiles the games in half the time, and runs them faster.
_CPU_FLAGS = {"xla_cpu_use_fusion_emitters": "false", "xla_cpu_prefer_vector_width": "512"}
_TRIED_ON = ("0.10.",)


def describe() -> dict[str, Any]:
    """The versions and the hardware, to record beside a result."""
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    hardware = {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": cores,
        "devices": f"{jax.device_count()} x {jax.devices()[0].device_kind}",
    }
    return {"versions": {"python": platform.python_version(), **versions}, "hardware": hardware}


def prepare() -> None:
    """Sets JAX up as the `plyzero` command does. Call it before JAX first computes anything.

    Compiled code is kept between processes, unless JAX was already told where to keep it.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    # XLA aborts on a flag that it does not know, so these go only to releases they were tried on.
    if importlib.metadata.version("jaxlib").startswith(_TRIED_ON):
        ours = [f"--{name}={value}" for name, value in _CPU_FLAGS.items() if name not in flags]
        os.environ["XLA_FLAGS"] = " ".join([flags, *ours]).strip()
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        jax.config.update("jax_compilation_cache_dir", os.path.join(home, "plyzero", "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
