"""The trainer, with recorded games in place of self-play."""

import functools
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from plyzero.networks.interface import Variables, encode, predict
from plyzero.search.slots import legal_slots, masked, slot_count
from plyzero.store.datasets import Dataset
from plyzero.training.config import TrainConfig
from plyzero.training.recorded import Positions, RecordedGames
from plyzero.training.replay import Sample
from plyzero.training.trainer import Plugins, Trainer, TrainState

_JUDGED_AT_ONCE = 128


class SupervisedTrainer(Trainer):
    """A step replays the next positions of a shuffled epoch, and learns from each of them once.

    The replay buffer holds just those, a batch a row. The seed and the rows so far fix which.
    """

    searches = False

    def __init__(
        self,
        env: Env,
        config: TrainConfig,
        dataset: Dataset,
        source: str,
        plugins: Plugins | None = None,
        devices: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(env, config, plugins, devices)
        self.updates_per_step = config.dataset.updates
        self._compiled_samples = False
        self.positions_per_step = config.dataset.updates * config.learner.batch
        self._games = RecordedGames(env, dataset.train, source, config.selfplay.td_lambda)
        self._validation = None
        if dataset.validation and config.dataset.validation:
            games = RecordedGames(env, dataset.validation, f"{source}, validation split")
            count = min(config.dataset.validation, len(games))
            self._validation = games.positions(games.shuffled((0,), 0, count))

    @functools.cached_property
    def programs(self) -> tuple[Future[Any], ...]:
        return self._compile(self.learn)

    def validate(self, state: TrainState) -> dict[str, float]:
        if self._validation is None:
            return {}
        variables, seen = jax.device_get(state.weights.averaged), self._validation
        likeliest, value = judge(self.env, self.network, variables, seen.state)
        figures = {"validation_value_error": float(np.mean(np.square(value - seen.value)))}
        if seen.weight.any():
            accuracy = np.average(likeliest == seen.action, weights=seen.weight)
            figures["validation_accuracy"] = float(accuracy)
        return figures

    def _collect(self, state: TrainState) -> tuple[TrainState, dict[str, float]]:
        if not self._compiled_samples:  # Kept out of the time that training takes.
            self._compiled_samples = True
            self._next_positions(state)
        began = time.perf_counter()
        numbers, samples = self._next_positions(state)
        step, written = int(state.step) + 1, int(state.written) + self.updates_per_step
        fresh = [np.int32(step), None, None, None, samples, np.int32(written)]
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
        numbers = self._games.shuffled(seed, first, self.positions_per_step)
        slots = slot_count(self.env, self.config.search.slots)
        rows = numbers.reshape(self.updates_per_step, jax.process_count(), -1)
        own = self._games.positions(rows[:, jax.process_index()].ravel())
        return numbers, _samples(self.env, slots, self.updates_per_step, own)

    def _draw(self, state: TrainState, key: Array) -> tuple[Sample, Array | None]:
        row = state.weights.updates % self.updates_per_step
        return jax.tree.map(lambda x: x[row], state.replay), None

    def _layout(self) -> tuple[int, int, int]:
        return 0, self.updates_per_step, self.config.learner.batch


def judge(
    env: Env, network: Any, variables: Variables, states: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The network's likeliest legal action and its value, in any number of states on the host."""
    count = len(states.terminated)
    blocks = np.resize(np.arange(count), (-(-count // _JUDGED_AT_ONCE), _JUDGED_AT_ONCE))
    parts = [
        _judge(env, network, variables, jax.tree.map(lambda x, rows=rows: x[rows], states))
        for rows in blocks
    ]
    likeliest, value = (np.concatenate(part)[:count] for part in zip(*parts, strict=True))
    return likeliest, value


@functools.partial(jax.jit, static_argnums=1)
def _judge(env: Env, network: Any, variables: Variables, states: Any) -> tuple[Array, Array]:
    actions, legal, _ = legal_slots(env, states, slot_count(env))
    prediction = predict(network, variables, *encode(env, states, actions))
    slot = masked(prediction.logits, legal).argmax(axis=1)
    return actions[jnp.arange(len(slot)), slot], prediction.value


@functools.partial(jax.jit, static_argnums=(1, 2))
def _samples(env: Env, slots: int, rows: int, seen: Positions) -> Sample:
    actions, legal, _ = legal_slots(env, seen.state, slots)
    policy = (legal & (actions == seen.action[:, None])) * seen.weight[:, None]
    flat: Any = seen.state, policy.astype(jnp.float16), seen.value, seen.auxiliary
    return jax.tree.map(lambda x: x.reshape(rows, len(x) // rows, *x.shape[1:]), Sample(*flat))
