"""The trainer, with recorded games in place of self-play."""

import functools
import time
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from plyzero.agents.batching import in_batches
from plyzero.algorithms import OfflineAlgorithm, Recorded, Sample
from plyzero.algorithms.base import Weights
from plyzero.store.datasets import Dataset
from plyzero.training.config import TrainConfig
from plyzero.training.parts import Parts
from plyzero.training.recorded import RecordedGames
from plyzero.training.selfplay import check_targets
from plyzero.training.trainer import Metrics, Trainer, TrainState

_VALIDATED_AT_ONCE = 128


class OfflineTrainer(Trainer):
    """A step replays the next positions of a shuffled epoch, and learns from each of them once.

    The replay buffer holds just those, a batch a row. The seed and the rows so far fix which.
    """

    def __init__(
        self,
        env: Env,
        config: TrainConfig,
        dataset: Dataset,
        source: str,
        parts: Parts | None = None,
        reward_scale: float | None = None,
    ) -> None:
        super().__init__(env, config, parts, reward_scale)
        self._algorithm = cast(OfflineAlgorithm, config.algorithm)
        self._games = RecordedGames(env, dataset.train, source, config.selfplay.td_lambda)
        self._held_out = None
        if dataset.validation and config.dataset.validation:
            games = RecordedGames(env, dataset.validation, f"{source}, validation split")
            count = min(config.dataset.validation, len(games))
            self._held_out = games.positions(games.shuffled((0,), 0, count))
        self._samples, self._judge = jax.jit(self._make_samples), jax.jit(self._validate)
        self._compiled_samples = False

    def validate(self, state: TrainState) -> Metrics:
        if self._held_out is None:
            return {}
        judge = functools.partial(self._judge, self.env, *_local(state))
        return {
            f"validation_{name}": float(np.average(values, weights=weights))
            for name, (values, weights) in in_batches(
                judge, _VALIDATED_AT_ONCE, self._held_out
            ).items()
            if weights.any()
        }

    def _collect(self, state: TrainState) -> tuple[TrainState, Metrics]:
        if not self._compiled_samples:  # Kept out of the time that training takes.
            self._compiled_samples = True
            self._next_positions(state)
        began = time.perf_counter()
        numbers, samples = self._next_positions(state)
        step, written = int(state.step) + 1, int(state.written) + self.config.updates_per_step
        fresh = [np.int32(step), None, None, None, None, samples, np.int32(written)]
        placed = self.place(TrainState._make(fresh))
        return state._replace(step=placed.step, replay=placed.replay, written=placed.written), {
            "games": int(np.sum(self._games.decision[numbers] == 0)),
            "evaluations": 0,
            "epochs": written * self.config.learner.batch / len(self._games),
            "selfplay_seconds": time.perf_counter() - began,
        }

    def _next_positions(self, state: TrainState) -> tuple[np.ndarray, Sample]:
        """The numbers of a step's positions, and this process's share of them."""
        seed = tuple(np.asarray(state.key).tolist())
        first = int(state.written) * self.config.learner.batch
        numbers = self._games.shuffled(seed, first, self.config.positions_per_step)
        rows = numbers.reshape(self.config.updates_per_step, jax.process_count(), -1)
        own = self._games.positions(rows[:, jax.process_index()].ravel())
        return numbers, self._samples(self.env, *_local(state), own)

    def _sample_shapes(self, state: TrainState) -> Sample:
        some = self._games.positions(np.zeros(self.config.updates_per_step, int))
        return jax.eval_shape(self._make_samples, self.env, state.weights, state.step, some)

    def _make_samples(self, env: Env, weights: Weights, step: Array, recorded: Recorded) -> Sample:
        context, rows = self.context(env, weights, step), self.config.updates_per_step
        targets = self._algorithm.recorded_targets(context, recorded)
        check_targets(context, targets, recorded.action.shape)
        finished = jnp.ones(recorded.action.shape, bool)
        flat = Sample(
            recorded.state, dict(targets), jnp.asarray(recorded.outcome), finished, ~finished
        )
        return jax.tree.map(lambda x: x.reshape(rows, len(x) // rows, *x.shape[1:]), flat)

    def _validate(self, env: Env, weights: Weights, step: Array, recorded: Recorded) -> dict:
        return dict(self._algorithm.validate(self.context(env, weights, step), recorded))


def _local(state: TrainState) -> tuple[Weights, Array]:
    """The weights and the step, on one of this process's devices."""
    return jax.tree.map(lambda x: x.addressable_data(0), (state.weights, state.step))
