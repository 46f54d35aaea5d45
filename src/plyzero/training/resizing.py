"""Carrying a checkpoint's games and replay over to other sizes."""

import jax
import numpy as np

from envs_jax import InputError
from plyzero.training import hosts
from plyzero.training.trainer import Trainer

Arrays = dict[str, np.ndarray]
_PENDING = "replay/pending"


def refit(trainer: Trainer, arrays: Arrays, columns: int) -> Arrays:
    """Fits this process's share of a checkpoint, whose whole replay had that many columns."""
    if columns < jax.process_count():
        raise InputError(f"{jax.process_count()} processes cannot share {columns} stored games")
    wanted = trainer.own_share(trainer.template)
    shape, games = wanted.replay.value.shape, wanted.games.terminated.shape[0]
    written, old = int(arrays["written"]), arrays["replay/value"]
    stored_size, size = (len(old), columns), trainer.template.replay.value.shape
    if trainer.awaits_outcomes and _PENDING not in arrays:
        arrays = arrays | {_PENDING: np.zeros_like(old)}
    waits_in_vain = _PENDING in arrays and not trainer.awaits_outcomes
    chunk = trainer.positions_per_step // size[1]
    if stored_size == size and not waits_in_vain and (written % chunk == 0 or not trainer.searches):
        return arrays

    if trainer.searches:
        places = _newest(arrays, written, shape, chunk)
        written = len(places[0]) // shape[1]
    else:  # Recorded games fill the replay anew at each step, from where they had come to.
        places, written = np.zeros((2, 0), int), -(-written * columns // size[1])
    fitted = arrays | {"written": np.array(written, np.int32)}
    for name, array in arrays.items():
        if name.startswith("replay/"):
            flat = np.zeros((shape[0] * shape[1], *array.shape[2:]), array.dtype)
            flat[: len(places[0])] = array[places[0], places[1]]
            fitted[name] = flat.reshape(*shape, *array.shape[2:])
        elif name.startswith("games/"):
            # Further games start as copies of those in progress, and soon go their own ways.
            fitted[name] = array[np.arange(games) % max(len(array), 1)]
    if waits_in_vain:
        del fitted[_PENDING]
    return fitted


def _newest(arrays: Arrays, written: int, shape: tuple[int, ...], chunk: int) -> np.ndarray:
    """The rows and columns of the positions to keep, oldest first: whole steps of the new size."""
    rows = len(arrays["replay/value"])
    by_age = np.arange(max(written - rows, 0), written) % rows
    known = arrays.get(_PENDING, np.zeros_like(arrays["replay/value"])) == 0
    age, column = np.nonzero(known[by_age])
    (fewest,) = hosts.greatest(-(len(age) // shape[1] // chunk))
    count = min(-fewest * chunk, shape[0]) * shape[1]
    return np.stack([by_age[age], column])[:, len(age) - count :]
