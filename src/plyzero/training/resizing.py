"""Carrying a checkpoint's games and replay over to the sizes that the run now has."""

import jax
import numpy as np

from envs_jax import InputError
from plyzero.training import hosts
from plyzero.training.trainer import Trainer

Arrays = dict[str, np.ndarray]
#: An array [rows, games] that every replay has.
MOVERS = "replay/state/current_player"


def refit(trainer: Trainer, arrays: Arrays, columns: int) -> None:
    """Fits this process's share of a checkpoint, whose whole replay had that many columns."""
    if columns < jax.process_count():
        raise InputError(f"{jax.process_count()} processes cannot share {columns} stored games")
    config, wanted = trainer.config, trainer.own_share(trainer.template)
    (rows, own_columns), (chunk, new_columns) = wanted.replay.finished.shape, config.step_shape
    written, (stored_rows, stored_columns) = int(arrays["written"]), arrays[MOVERS].shape

    same_ring = stored_rows == rows or written <= min(stored_rows, rows)
    if columns == new_columns and same_ring and (config.offline or written % chunk == 0):
        kept: slice | np.ndarray = slice(min(stored_rows, rows) * own_columns)
    elif config.offline:  # Each step fills the replay anew, from where the epoch had come to.
        kept, written = slice(0), -(-written * columns // new_columns)
    else:
        # The newest positions stay, oldest first, in whole steps of the new size.
        by_age = np.arange(max(written - stored_rows, 0), written) % max(stored_rows, 1)
        places = (by_age[:, None] * stored_columns + np.arange(stored_columns)).ravel()
        (fewest_steps,) = hosts.all_max(-(len(places) // own_columns // chunk))
        written = min(-fewest_steps * chunk, rows)
        kept = places[len(places) - written * own_columns :]
        # A position no longer lies in the column of its game, whose end it will never learn.
        arrays["replay/running"] = np.zeros_like(arrays["replay/running"])

    arrays["written"] = np.array(written, np.int32)
    for name, array in arrays.items():
        if name.startswith("replay/"):
            each = array.shape[2:]
            flat = array.reshape(stored_rows * stored_columns, *each)[kept]
            if missing := rows * own_columns - len(flat):
                flat = np.concatenate([flat, np.zeros((missing, *each), array.dtype)])
            arrays[name] = flat.reshape(rows, own_columns, *each)
        elif name.startswith(("games/", "returns")):
            # Further games start as copies of those in progress, and soon go their own ways.
            arrays[name] = array[np.arange(len(wanted.returns)) % max(len(array), 1)]
