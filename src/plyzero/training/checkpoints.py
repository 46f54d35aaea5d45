"""Saving and restoring a trainer's state. Each process handles only its own games and replay."""

import functools
from pathlib import Path
from typing import Any

import jax
import numpy as np

from plyzero.store import tensors
from plyzero.store.runs import RunFolder
from plyzero.training import hosts, resizing
from plyzero.training.trainer import GAME_AXES, Trainer, TrainState


def save(folder: RunFolder, state: TrainState, progress: dict[str, Any]) -> None:
    """Every process calls it. The main file is written last, so it names only whole parts."""
    step, count = progress["step"], jax.process_count()
    if count == 1:
        folder.save_checkpoint(state, progress)
    else:
        own = {
            field: jax.tree.map(functools.partial(_held_here, axis), getattr(state, field))
            for field, axis in GAME_AXES.items()
        }
        folder.save_part(step, jax.process_index(), count, own)
        hosts.meet()
        if hosts.leads():
            left_out: dict[str, Any] = dict.fromkeys(GAME_AXES)
            common = jax.device_get(state._replace(**left_out))
            folder.save_checkpoint(common, progress, parts=count)
        hosts.meet()


def load(trainer: Trainer, folder: RunFolder) -> tuple[TrainState, dict[str, Any]]:
    """Returns the state, spread over the devices, and the progress. Any number may have saved."""
    me, count, columns = jax.process_index(), jax.process_count(), 0

    def read(file: Path, part: int, parts: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        def own(name: str, array: np.ndarray) -> np.ndarray:
            nonlocal columns
            columns = array.shape[1] * parts if name == "replay/value" else columns
            if (axis := GAME_AXES.get(name.partition("/")[0])) is None or parts == count:
                return array
            size = array.shape[axis]
            first, end = (size * parts * n // count - size * part for n in (me, me + 1))
            return array.take(np.arange(max(first, 0), min(end, size)), axis)

        return folder.read_checkpoint(file, own)

    arrays, header = read(folder.checkpoint_file, 0, 1)
    if parts := header.get("parts"):
        overlapping = range(me * parts // count, -(-(me + 1) * parts // count))
        step = header["progress"]["step"]
        pieces = [read(folder.part_file(step, n, parts), n, parts)[0] for n in overlapping]
        for name in list(pieces[0]):
            axis = GAME_AXES[name.partition("/")[0]]
            arrays[name] = np.concatenate([piece.pop(name) for piece in pieces], axis)
    progress = header["progress"]
    if header["format_version"] < 3:  # Sizes could not change, and updates were not logged.
        arrays["written"] = np.array(progress["positions"] // columns, np.int32)
        progress["updates"] = int(arrays["weights/updates"])
    arrays = resizing.refit(trainer, arrays, columns)
    state = tensors.fill(trainer.own_share(trainer.template), arrays, folder.checkpoint_file)
    return trainer.place(state), progress


def _held_here(axis: int, array: jax.Array) -> np.ndarray:
    shards = sorted(array.addressable_shards, key=lambda shard: shard.device.id)
    return np.concatenate([np.asarray(shard.data) for shard in shards], axis)
