"""Saving and restoring a trainer's state. Each process handles only its own games and replay."""

import dataclasses
import functools
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

import jax
import numpy as np

from plyzero.store import tensors
from plyzero.store.runs import RunFolder
from plyzero.training import hosts, resizing
from plyzero.training.resizing import Arrays
from plyzero.training.trainer import GAME_AXES, Metrics, Trainer, TrainState

# A checkpoint that takes this long, or is this large, costs about 1% of a minute. The time between
# checkpoints grows in proportion beyond either.
_CHEAP_SECONDS, _CHEAP_BYTES = 0.6, 2**28


@dataclasses.dataclass
class _Writing:
    """A checkpoint that is on its way to the disk."""

    cpu_seconds: Future[float]
    copy_seconds: float
    common: TrainState  # what all processes share
    progress: Metrics


class Checkpointer:
    """Writes a copy of the state in the background, and never holds more than that one copy.

    Every process makes the same calls. With several, each writes a part, and `finish` then writes
    the main file, which so names only whole parts.
    """

    def __init__(self, folder: RunFolder, saved_step: int = 0) -> None:
        #: That of the latest whole checkpoint.
        self.saved_step = saved_step
        self._folder, self._thread = folder, ThreadPoolExecutor(1, "checkpoints")
        self._writing: _Writing | None = None
        self._saved_at, self._cost_seconds = time.monotonic(), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._thread.shutdown()

    @property
    def busy(self) -> bool:
        return self._writing is not None and not self._writing.cpu_seconds.done()

    def period(self, state: TrainState, seconds: float) -> float:
        """The time between checkpoints of this state, if that between cheap ones is `seconds`."""
        size = sum(x.nbytes for x in jax.tree.leaves(state.replay)) / jax.process_count()
        size *= min(int(state.written) / len(state.replay.finished), 1)
        return seconds * max(1, self._cost_seconds / _CHEAP_SECONDS, size / _CHEAP_BYTES)

    def due(self, state: TrainState, seconds: float) -> bool:
        waited = time.monotonic() - self._saved_at
        return waited >= seconds and waited >= self.period(state, seconds)

    def begin(self, state: TrainState, progress: Metrics) -> None:
        """Returns once the state is copied, so that training may overwrite it."""
        self.finish()
        self._saved_at = time.monotonic()
        common = jax.tree.map(np.array, tensors.without_keys(state.without(*GAME_AXES)))
        rows = {"replay": int(state.written)}  # Those that were never filled are left out.
        own = {
            field: jax.tree.map(
                functools.partial(_copy_of_own_share, axis, rows.get(field)), getattr(state, field)
            )
            for field, axis in GAME_AXES.items()
        }
        writing = self._thread.submit(self._write, common, own, progress)
        self._writing = _Writing(writing, time.monotonic() - self._saved_at, common, progress)

    def finish(self) -> None:
        """Waits until the checkpoint that was begun, if any, is whole. Raises what writing did."""
        if (writing := self._writing) is None:
            return
        self._writing = None
        self._cost_seconds = writing.copy_seconds + writing.cpu_seconds.result()
        if (count := jax.process_count()) > 1:
            hosts.barrier()
            if hosts.leads():
                self._folder.save_checkpoint(writing.common, writing.progress, parts=count)
            hosts.barrier()
        self.saved_step = writing.progress["step"]

    def _write(self, common: TrainState, own: dict, progress: Metrics) -> float:
        began = time.thread_time()
        if (count := jax.process_count()) == 1:
            self._folder.save_checkpoint(common._replace(**own), progress)
        else:
            self._folder.save_part(progress["step"], jax.process_index(), count, own)
        return time.thread_time() - began


def load(trainer: Trainer, folder: RunFolder) -> tuple[TrainState, Metrics]:
    """Returns the state, spread over the devices, and the progress. Any number may have saved."""
    me, count, columns = jax.process_index(), jax.process_count(), 0

    def read(file: Path, part: int, parts: int) -> tuple[Arrays, dict]:
        def own(name: str, array: np.ndarray) -> np.ndarray:
            nonlocal columns
            columns = array.shape[1] * parts if name == resizing.MOVERS else columns
            if (axis := GAME_AXES.get(name.partition("/")[0])) is None or parts == count:
                return array
            size = array.shape[axis]
            first, end = (size * parts * n // count - size * part for n in (me, me + 1))
            return array.take(np.arange(max(first, 0), min(end, size)), axis)

        return folder.read_checkpoint(file, own)

    arrays, header = read(folder.checkpoint_file, 0, 1)
    progress = header["progress"]
    if parts := header.get("parts"):
        overlapping = range(me * parts // count, -(-(me + 1) * parts // count))
        pieces = [
            read(folder.part_file(progress["step"], n, parts), n, parts)[0] for n in overlapping
        ]
        for name in list(pieces[0]):
            axis = GAME_AXES[name.partition("/")[0]]
            arrays[name] = np.concatenate([piece.pop(name) for piece in pieces], axis)
    if header["format_version"] < 4:
        _migrate(arrays, progress, columns)
    resizing.refit(trainer, arrays, columns)
    state = tensors.fill(trainer.own_share(trainer.template), arrays, folder.checkpoint_file)
    return trainer.place(state), progress


def _migrate(arrays: Arrays, progress: Metrics, columns: int) -> None:
    """Earlier formats held AlphaZero's targets for two players. Their values stand for outcomes."""
    arrays.setdefault("written", np.array(progress["positions"] // columns, np.int32))
    progress.setdefault("updates", int(arrays["weights/updates"]))
    for name in "policy", "value", "auxiliary":
        arrays[f"replay/targets/{name}"] = arrays.pop(f"replay/{name}")
    value = arrays["replay/targets/value"]
    is_mover = arrays[resizing.MOVERS][..., None] == np.arange(2)
    arrays["replay/outcome"] = np.where(is_mover, value[..., None], -value[..., None])
    arrays["replay/finished"] = arrays.pop("replay/pending", np.zeros_like(value)) == 0
    arrays["replay/running"] = np.zeros(value.shape, bool)
    arrays["returns"] = np.zeros_like(arrays["games/rewards"])


def _copy_of_own_share(axis: int, rows: int | None, array: jax.Array) -> np.ndarray:
    """The first rows of this process's shards, joined along the axis of the games."""
    shards = sorted(array.addressable_shards, key=lambda shard: shard.device.id)
    # JAX keeps an accelerator's array on the host once it is read, so each is read through a twin.
    twins = (
        jax.make_array_from_single_device_arrays(data.shape, data.sharding, [data])
        for data in (shard.data for shard in shards)
    )
    return np.concatenate([np.asarray(twin)[:rows] for twin in twins], axis)
