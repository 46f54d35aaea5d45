"""Training the toy game many times, at the cost of compiling it once."""

import copy
import dataclasses

import pytest
from safetensors.numpy import load_file

import envs_jax
import plyzero
from plyzero.training import launch
from plyzero.training.curves import Curves
from plyzero.training.evaluation import Tracker
from tests.toy import TINY, Pile

GAME = "tests.toy:Pile"
#: The toy's options, with no matches.
QUIET = [TINY, {"evaluation.games": 0}]
_make_trainer, _trainers = launch.make_trainer, {}


def _shared_trainer(env, config, parts, dataset, reward_scale=None):
    if type(env) is not Pile or parts.own() or dataset:
        return _make_trainer(env, config, parts, dataset, reward_scale)
    key = dataclasses.replace(config, evaluation=None, checkpoint_seconds=None), parts.network
    if key not in _trainers:
        _trainers[key] = _make_trainer(env, config, parts, dataset, reward_scale)
        _trainers[key].programs  # noqa: B018
    trainer = copy.copy(_trainers[key])
    trainer.config = config
    return trainer


def shorten(patch):
    """Shares the toy's compiled steps, and leaves out the check of the game and the pictures."""
    patch.setattr(launch, "make_trainer", _shared_trainer)
    patch.setattr(envs_jax, "check", lambda env, **options: None)
    patch.setattr(Curves, "png", lambda curves: b"")
    patch.setattr(Tracker, "draw_game", lambda tracker, folder: None)


@pytest.fixture
def quick(monkeypatch):
    shorten(monkeypatch)


def train(*game, **options):
    return plyzero.train(*game, progress=False, **options)


def steps(run):
    return [entry["step"] for entry in run.metrics()]


def arrays(run):
    return load_file(run.path / "checkpoint.safetensors")


def files(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
