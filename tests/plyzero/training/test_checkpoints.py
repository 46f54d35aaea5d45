"""Writing checkpoints in the background."""

import signal
import threading

import jax
import numpy as np
import pytest

import plyzero
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.plyzero.training.quick import GAME, QUIET, steps, train
from tests.toy import Pile


def test_training_goes_on_while_a_checkpoint_of_an_earlier_step_is_written(
    tmp_path, quick, monkeypatch
):
    gate, saved, save = threading.Event(), [], RunFolder.save_checkpoint

    def slowly(folder, state, progress):
        assert progress["step"] == 0 or gate.wait(60)
        saved.append((progress["step"], int(state.step), len(state.replay.finished)))
        save(folder, state, progress)

    monkeypatch.setattr(RunFolder, "save_checkpoint", slowly)
    config = [QUIET, {"checkpoint_seconds": 0}]
    run = train(
        GAME, config=config, steps=5, out=tmp_path, on_metrics=lambda m: m["step"] < 5 or gate.set()
    )
    # No second copy is made meanwhile, and rows that were never filled are not written.
    assert saved == [(0, 0, 0), (1, 1, 4), (5, 5, 12)] and steps(run) == [1, 2, 3, 4, 5]


def test_a_signal_during_the_last_save_is_not_lost(tmp_path, quick, monkeypatch):
    run, save = (
        RunFolder(train(GAME, config=QUIET, steps=1, out=tmp_path)),
        RunFolder.save_checkpoint,
    )

    def signalled(*arguments):
        signal.raise_signal(signal.SIGTERM)
        save(*arguments)

    monkeypatch.setattr(RunFolder, "save_checkpoint", signalled)
    with pytest.raises(KeyboardInterrupt, match="stopped and saved at step 2"):
        train(GAME, resume=run, steps=1)
    assert run.checkpoint_step() == 2


def test_a_checkpoint_that_cannot_be_written_stops_the_run_and_keeps_the_last(
    tmp_path, quick, monkeypatch
):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    run = RunFolder(train(GAME, config=QUIET, steps=1, out=tmp_path))
    monkeypatch.setattr(RunFolder, "save_checkpoint", full_disk)
    with pytest.raises(OSError, match="No space"):
        train(GAME, resume=run, config={"checkpoint_seconds": 0}, steps=100_000)
    assert run.checkpoint_step() == 1


def test_a_large_replay_is_saved_less_often(tmp_path):
    def period(rows, written):
        template = Trainer(
            Pile(), configure(plyzero.TrainConfig(), QUIET, {"selfplay.chunk": 16})
        ).template
        one = jax.tree.map(lambda x: np.zeros(x.shape[1:], x.dtype), template.replay)
        replay = jax.tree.map(lambda x: np.broadcast_to(x, (rows, *x.shape)), one)
        size = sum(x.nbytes for x in jax.tree.leaves(replay))
        state = template._replace(replay=replay, written=written)
        return size, checkpoints.Checkpointer(RunFolder(tmp_path)).period(state, 60)

    size, seconds = period(2**23, 2**24)
    assert size > 2**31 and seconds > 480 and period(2**23, 100)[1] == 60
