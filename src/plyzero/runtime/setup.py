"""Setting JAX up: its cache, its devices, and XLA's options on a CPU."""

import contextlib
import ctypes
import gc
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys

import jax

from plyzero.runtime.machine import cache_folder, cores

_COLLECTIVE_TIMEOUT = "xla_cpu_collective_call_terminate_timeout_seconds"
#: What `prepare` tells XLA on a CPU. The games need none of these to be quick.
CPU_FLAGS = {
    # XLA's older code generator, where it still exists, compiles in less than half the time.
    "xla_cpu_use_fusion_emitters": "false",
    # Unrolling takes a fifth of the time to compile, and gains nothing.
    "xla_backend_extra_options": "xla_cpu_disable_loop_unrolling",
    # By default a process that is suspended for 40 s during a collective operation is killed.
    _COLLECTIVE_TIMEOUT: "1000000",
}
if not importlib.metadata.version("jaxlib").startswith("0.10."):
    # Here YNNPACK takes a fifth longer than Eigen over a small convolution.
    CPU_FLAGS["xla_cpu_experimental_ynn_fusion_type"] = "-individual_convolution"
# The abort is expected, so it leaves no core file.
_TRIAL = "import resource as r; r.setrlimit(r.RLIMIT_CORE, (0, 0)); import jax; jax.numpy.zeros(1)"
# Each device gets at least 8 of the CPU presets' games.
_MOST_CPU_DEVICES = 8
# glibc's M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX.
_KEEP_FREED_MEMORY = {-1: 2**30, -4: 0, -8: 1}


def prepare() -> None:
    """Sets JAX up as the `plyzero` command does. Call it before JAX first computes anything.

    Compiled code is kept between processes. Where JAX has no accelerator, each core becomes a
    device, and XLA and the allocator are tuned for a CPU. Whatever JAX was already told stands.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "jax"))
    # By default the first process takes 75% of a GPU, and leaves no room for a second command.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # Tracing makes millions of objects, and with the default of 700 a tenth of its time is spent
    # looking for garbage among them.
    gc.set_threshold(50_000)
    accelerated = importlib.util.find_spec("jax_plugins") or importlib.util.find_spec("libtpu")
    if not accelerated or jax.config.values["jax_platforms"] == "cpu":
        _tune_for_cpu()


def usual_cpu_devices() -> int:
    """How many devices `prepare` makes of this machine's cores: a power of two."""
    return min(1 << cores().bit_length() - 1, _MOST_CPU_DEVICES)


def _tune_for_cpu() -> None:
    flags = os.environ.get("XLA_FLAGS", "")
    known = _known_flags()
    ours = [f"--{name}={CPU_FLAGS[name]}" for name in known if name not in flags]
    os.environ["XLA_FLAGS"] = " ".join([flags, *ours]).strip()
    # One device keeps only one core busy with operations as small as ours. Several are safe only
    # with the longer timeout.
    told = jax.config.values["jax_num_cpu_devices"] >= 0 or "host_platform_device" in flags
    if _COLLECTIVE_TIMEOUT in known and not told:
        with contextlib.suppress(RuntimeError):  # JAX has already made its devices.
            jax.config.update("jax_num_cpu_devices", usual_cpu_devices())
    # Otherwise glibc hands each call's working memory back to the system, and the page faults of
    # the next call take a third of a learner's time.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _KEEP_FREED_MEMORY.items():
            ctypes.CDLL(None).mallopt(option, value)


def _known_flags() -> list[str]:
    """XLA aborts on a flag that it does not know, so another process tries them, once a release."""
    file = cache_folder() / f"xla-flags-{importlib.metadata.version('jaxlib')}.json"
    with contextlib.suppress(OSError, ValueError, KeyError):
        verdicts = json.loads(file.read_bytes())
        return [name for name in CPU_FLAGS if verdicts[name]]
    flags = " ".join(f"--{name}={value}" for name, value in CPU_FLAGS.items())
    trial = subprocess.run(
        [sys.executable, "-c", _TRIAL],
        env=os.environ | {"XLA_FLAGS": flags, "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    refused = re.search("Unknown flags? in XLA_FLAGS:(.*)", trial.stderr)
    if trial.returncode and not refused:
        return []
    verdicts = {name: not (refused and name in refused[1]) for name in CPU_FLAGS}
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(verdicts))
    return [name for name in CPU_FLAGS if verdicts[name]]
