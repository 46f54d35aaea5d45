"""One run over several processes: joining them, and deciding things together."""

import contextlib
import ipaddress
import os
import secrets
import socket
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.experimental.compilation_cache import compilation_cache

from envs_jax.inputs import InputError, PathLike
from plyzero.common.options import Range, checked

# JAX ends every process this long after one falls silent. It is all that frees a process that
# waits on an accelerator for a peer that is gone.
_SILENCE_SECONDS = 60


class HostError(RuntimeError):
    """Another process of the run failed or died. The last checkpoint is kept."""


def connect(coordinator: str, processes: int | None = None, process: int | None = None) -> None:
    """Joins this process to the others of one run. Call it before JAX first computes anything.

    Args:
      coordinator: `HOST:PORT` of process 0, which listens there. With `auto`, JAX finds all three
        from Slurm, Open MPI or a TPU pod.
      processes: How many there are.
      process: This one's number, from 0.
    """
    # That service would swallow SIGTERM, on which a run saves and stops.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator.strip().lower() != "auto":
        _join(coordinator.strip(), processes, process)
    elif (processes, process) != (None, None):
        raise InputError("the coordinator auto finds the processes itself, so leave them out")
    else:
        try:
            jax.distributed.initialize(heartbeat_timeout_seconds=_SILENCE_SECONDS)
        except ValueError:
            raise InputError("found no cluster; give the coordinator as HOST:PORT") from None
    if jax.process_count() > 1:
        _cache_only_if_shared()


def _join(coordinator: str, processes: int | None, process: int | None) -> None:
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"the coordinator should be HOST:PORT or auto, not {coordinator!r}")
    if processes is None or process is None:
        raise InputError("with a coordinator, give the number of processes and this one's too")
    checked(processes, Annotated[int, Range(1)], "processes")
    checked(process, Annotated[int, Range(0, processes - 1)], "process")
    jax.distributed.initialize(
        coordinator,
        processes,
        process,
        cluster_detection_method="deactivate",
        coordinator_bind_address=_listening_address(host, port) if process == 0 else None,
        heartbeat_timeout_seconds=_SILENCE_SECONDS,
    )


def _listening_address(host: str, port: str) -> str:
    """Just the address that was given, unless that is a name which means loopback only here.

    Debian and Ubuntu resolve a machine's own name to 127.0.1.1, where no other host can reach it.
    """
    with contextlib.suppress(ValueError):
        ipaddress.ip_address(host.strip("[]"))
        return f"{host}:{port}"
    try:
        found = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        raise InputError(f"the coordinator's host {host!r} is not known here") from None
    hidden = all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)
    return f"[::]:{port}" if hidden and host.lower() != "localhost" else f"{host}:{port}"


def _cache_only_if_shared() -> None:
    """Turns the compilation cache off unless every process sees the same one.

    Only process 0 writes it. If that alone found a program there, the others would wait for its
    share of the autotuning for ever.
    """
    wanted = jax.config.values["jax_enable_compilation_cache"]
    folder = str(jax.config.values["jax_compilation_cache_dir"] or "")
    in_a_bucket = "://" in folder
    jax.config.update("jax_enable_compilation_cache", False)
    mark = Path(folder, f"shared-{all_max(secrets.randbits(31))[0]}")
    with contextlib.ExitStack() as stack:
        if leads() and folder and not in_a_bucket:
            with contextlib.suppress(OSError):
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()
                stack.callback(mark.unlink)
        barrier()
        (apart,) = all_max(not (wanted and (in_a_bucket or os.path.exists(mark))))
    jax.config.update("jax_enable_compilation_cache", not apart)
    compilation_cache.reset_cache()


def leads() -> bool:
    """Whether this is the process that logs, evaluates and writes the agent."""
    return jax.process_index() == 0


def all_max(*numbers: int) -> list[int]:
    """The greatest of each number over all processes, which must all ask at the same point."""
    if jax.process_count() == 1:
        return [int(number) for number in numbers]
    everyone = multihost_utils.process_allgather(np.array(numbers, np.int32))
    return [int(number) for number in everyone.max(axis=0)]


def barrier() -> None:
    """Waits until every process has come this far."""
    all_max(0)


def agree(**choices: object) -> None:
    """Refuses to go on unless each of these reads the same in every process."""
    for name, choice in choices.items():
        own = zlib.crc32(repr(choice).encode()) >> 1
        if all_max(own, -own) != [own, -own]:
            raise InputError(f"the processes of this run differ in their {name}")


@contextlib.contextmanager
def together(run: PathLike) -> Iterator[None]:
    """Names the likely cause when an exchange between the processes breaks."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        broken = any(word in str(error).lower() for word in ("gloo", "nccl", "unavailable"))
        if jax.process_count() == 1 or isinstance(error, InputError) or not broken:
            raise
        raise HostError(
            f"lost another process of this run; start them all again with --resume {run}"
        ) from error
