"""Self-play, the network alone and the learner, on all the devices that training would use."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import PartitionSpec

from plyzero.benchmarks import plain
from plyzero.benchmarks.timing import Case, compiled
from plyzero.networks.interface import encode, predict
from plyzero.search.evaluators import network_evaluator
from plyzero.search.slots import legal_slots, slot_count
from plyzero.training.sharding import AXIS, on_each_device
from plyzero.training.trainer import Trainer, TrainState

_SHARED, _BY_GAME = PartitionSpec(), PartitionSpec(AXIS)
# Updates or passes of the network before waiting for one, as in training.
_QUEUED = 16


class Workload:
    """A run with fresh weights, whose parts can be timed."""

    def __init__(self, trainer: Trainer, seed: int = 0) -> None:
        self._trainer, self._config, self._env = trainer, trainer.config, trainer.placed_env
        self._state: TrainState = trainer.init(seed)

    def self_play(self, count: Literal["positions", "evaluations"] = "positions") -> Case:
        """Counts positions, or evaluations of unfinished positions that hold a choice."""
        play, seconds, peak = compiled(self._trainer.self_play, self._env, self._state)

        def run() -> float:
            self._state, (totals, *_) = play(self._env, self._state)
            evaluations = float(totals["evaluations"])
            return self._config.positions_per_step if count == "positions" else evaluations

        return Case(run, seconds, peak)

    def learner(self) -> Case:
        """Counts samples, with their drawing, augmenting and observing."""
        self.self_play().run()
        learn, seconds, peak = compiled(self._trainer.learn, self._env, self._state)

        def run() -> float:
            for _ in range(_QUEUED):
                self._state, _ = learn(self._env, self._state)
            jax.block_until_ready(self._state)
            return _QUEUED * self._config.learner.batch

        return Case(run, seconds, peak)

    def network_alone(self) -> Case:
        """Counts evaluations of ready-made inputs, in a loop on the device as in self-play."""
        network, slots = self._trainer.network, slot_count(self._env, self._config.search.slots)

        def inputs_of(env: Any, keys: Array) -> Any:
            games = jax.vmap(env.init)(keys)
            return encode(env, games, legal_slots(env, games, slots).actions)

        def evaluate(variables: Any, inputs: Any) -> Any:
            def again(last: Array, _: None) -> tuple[Array, Any]:
                # Unless a pass depends on the last, XLA sees that all are the same and makes one.
                weights = jax.tree.map(lambda weight: weight + 0.0 * last[0], variables)
                logits, value = predict(network, weights, *inputs)[:2]
                return value, logits

            return jax.lax.scan(again, jnp.zeros(len(inputs[1].number)), length=_QUEUED)

        inputs = self._sharded(inputs_of)(self._env, self._keys())
        variables = jax.tree.map(jnp.copy, self._state.weights.averaged)
        program, seconds, peak = compiled(self._sharded(evaluate), variables, inputs)

        def run() -> float:
            jax.block_until_ready(program(variables, inputs))
            return _QUEUED * self._config.selfplay.games

        return Case(run, seconds, peak)

    def plain_self_play(self) -> Case:
        """Counts positions of the plain recipe, with the same games, network and simulations."""
        network, search = self._trainer.network, self._config.search
        length = self._config.selfplay.chunk

        def play(shared: tuple[Any, Any, Array], games: Any) -> tuple[Any, plain.Played]:
            env, variables, key = shared
            key = jax.random.fold_in(jax.random.wrap_key_data(key), jax.lax.axis_index(AXIS))
            evaluate = network_evaluator(env, network, variables)
            return plain.play(env, evaluate, games, key, search.rule, search.sims, length)

        variables, key = jax.tree.map(jnp.copy, (self._state.weights.averaged, self._state.key))
        games = self._sharded(lambda env, keys: jax.vmap(env.init)(keys))(self._env, self._keys())
        shared = self._env, variables, key
        program, seconds, peak = compiled(self._sharded(play), shared, games)

        def run() -> float:
            nonlocal games
            games, _ = jax.block_until_ready(program(shared, games))
            return self._config.positions_per_step

        return Case(run, seconds, peak)

    def _keys(self) -> Array:
        """One for each game."""
        key = jax.random.wrap_key_data(self._state.key)
        return jax.random.split(key, self._config.selfplay.games)

    def _sharded(self, function: Any) -> Any:
        """Jits `(shared, by game) -> by game` over the trainer's devices."""
        return jax.jit(on_each_device(function, self._trainer.mesh, (_SHARED, _BY_GAME), _BY_GAME))
