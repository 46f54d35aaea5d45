"""The one trainer: the compiled self-play and learner steps, over a mesh of devices."""

import dataclasses
import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from envs_jax import Env
from plyzero.networks import ResNet
from plyzero.networks.interface import Variables, initialize
from plyzero.search import Selection
from plyzero.search.evaluators import network_evaluator
from plyzero.search.slots import slot_count
from plyzero.training import learner, replay, selfplay
from plyzero.training.config import TrainConfig
from plyzero.training.learner import Loss, Weights
from plyzero.training.replay import Sample

AXIS = "devices"
_EVERYWHERE, _BY_GAME, _BY_COLUMN = PartitionSpec(), PartitionSpec(AXIS), PartitionSpec(None, AXIS)
# The streams of random numbers under the run's key.
_WEIGHTS, _FIRST_GAMES, _SELF_PLAY, _LEARNER = range(4)


@dataclasses.dataclass(frozen=True)
class Plugins:
    """The parts that a researcher may replace. None is the default."""

    network: nn.Module | None = None
    losses: Mapping[str, Loss] | None = None
    optimizer: optax.GradientTransformation | None = None
    selection: Selection | None = None

    def names(self) -> list[str]:
        """Which were given. Code is not stored, so a resumed run must be given the same."""
        given = [name for name in ("network", "optimizer", "selection") if getattr(self, name)]
        return given + [f"losses[{name!r}]" for name in sorted(self.losses or {})]


class TrainState(NamedTuple):
    """Everything that the next step depends on. Its shapes do not depend on the devices."""

    step: Array  # int32[]
    key: Array  # the data of the run's key, from which each step derives its own
    weights: Weights
    games: Any  # [games]
    replay: Sample  # [rows, games]


# How each field of the state lies over the devices.
_SPECS: Any = TrainState._make([_EVERYWHERE, _EVERYWHERE, _EVERYWHERE, _BY_GAME, _BY_COLUMN])


class Trainer:
    """Each device plays its own games and keeps their replay. Only gradients are exchanged."""

    def __init__(
        self,
        env: Env[Any],
        config: TrainConfig,
        plugins: Plugins | None = None,
        devices: Sequence[Any] | None = None,
    ) -> None:
        plugins = plugins or Plugins()
        self.mesh = Mesh(np.array(devices or jax.devices()), (AXIS,), axis_types=(AxisType.Auto,))
        config.check(self.mesh.size)
        self.env, self.config, self.selection = env, config, plugins.selection
        self.network = plugins.network or ResNet.for_game(env, config.network)
        self._optimizer = plugins.optimizer or learner.default_optimizer(config.learner)
        self._losses = learner.standard_losses(config.learner) | dict(plugins.losses or {})
        self.placed_env = jax.device_put(env, NamedSharding(self.mesh, _EVERYWHERE))
        self._shardings = jax.tree.map(functools.partial(NamedSharding, self.mesh), _SPECS)
        #: (env, state) -> (state, figures). Each reuses the memory of the state that it is given.
        self.self_play, self.learn = self._compiled(self._self_play), self._compiled(self._learn)

    def init(self, seed: int, variables: Variables | None = None) -> TrainState:
        """The state before the first step, with fresh weights or the given ones."""
        variables = variables or self._fresh_weights(seed)
        start = jax.jit(self._init, out_shardings=self._shardings)
        state: TrainState = start(self.placed_env, jax.random.key(seed), variables)
        return state

    def template(self) -> TrainState:
        """The shapes of the state."""
        shapes: TrainState = jax.eval_shape(
            lambda: self._init(self.env, jax.random.key(0), self._fresh_weights(0))
        )
        return shapes

    def place(self, state: TrainState) -> TrainState:
        """Spreads a stored state over the devices."""
        placed: TrainState = jax.device_put(state, self._shardings)
        return placed

    def step(self, state: TrainState) -> tuple[TrainState, dict[str, float]]:
        """Plays a chunk and learns. `state` cannot be used afterwards."""
        began = time.perf_counter()
        state, sums = self.self_play(self.placed_env, state)
        sums = {name: value.item() for name, value in jax.device_get(sums).items()}
        played, updates = time.perf_counter(), []
        # A Python loop, since convolution gradients inside lax.scan are ten times slower on a CPU.
        for _ in range(self.config.updates_per_step):
            state, figures = self.learn(self.placed_env, state)
            updates.append(figures)
        updates = jax.device_get(updates)
        positions, games = self.config.positions_per_step, sums["games"]
        metrics = {name: float(np.mean([u[name] for u in updates])) for name in updates[0]}
        metrics["loss"] = sum(metrics[f"loss_{name}"] for name in self._losses)
        for name in "policy_entropy", "search_kl", "value_error", "overflow":
            metrics[name] = sums[name] / positions
        if games:
            metrics["draw_rate"] = sums["draws"] / games
            metrics["player_0_score"] = (sums["player_0_wins"] + sums["draws"] / 2) / games
        return state, metrics | {
            "games": games,
            "positions": positions,
            "evaluations": sums["evaluations"],
            "selfplay_seconds": played - began,
            "learner_seconds": time.perf_counter() - played,
        }

    def _compiled(self, function: Any) -> Any:
        # mctx does not trace where shard_map checks which values vary between devices.
        sharded = jax.shard_map(
            function,
            mesh=self.mesh,
            in_specs=(_EVERYWHERE, _SPECS),
            out_specs=(_SPECS, _EVERYWHERE),
            check_vma=False,
        )
        shardings = self._shardings, NamedSharding(self.mesh, _EVERYWHERE)
        return jax.jit(sharded, donate_argnums=1, out_shardings=shardings)

    def _fresh_weights(self, seed: int) -> Variables:
        return initialize(
            self.network, self.env, jax.random.fold_in(jax.random.key(seed), _WEIGHTS)
        )

    def _init(self, env: Env[Any], key: Array, variables: Variables) -> TrainState:
        config = self.config
        weights = Weights(
            variables, variables, self._optimizer.init(variables["params"]), jnp.int32(0)
        )
        first_key = jax.random.fold_in(key, _FIRST_GAMES)
        games = selfplay.new_games(env, config, first_key, config.selfplay.games)
        row = Sample(
            games,
            jnp.zeros((config.selfplay.games, slot_count(env, config.search.slots)), jnp.float16),
            jnp.zeros(config.selfplay.games),
            jax.vmap(env.auxiliary_targets)(games)[:, 0],
        )
        empty = jax.tree.map(lambda x: jnp.zeros((config.replay_rows, *x.shape), x.dtype), row)
        return TrainState(jnp.int32(0), jax.random.key_data(key), weights, games, empty)

    def _self_play(self, env: Env[Any], state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        evaluate = network_evaluator(env, self.network, state.weights.averaged)
        key = _device_key(state, _SELF_PLAY, state.step)
        games, chunk, sums = selfplay.play_chunk(
            env, evaluate, self.selection, self.config, state.games, state.step, key
        )
        filled = replay.insert(state.replay, chunk, state.step)
        return state._replace(step=state.step + 1, games=games, replay=filled), jax.lax.psum(
            sums, AXIS
        )

    def _learn(self, env: Env[Any], state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        options, chunk = self.config.learner, self.config.selfplay.chunk
        keys = jax.random.split(_device_key(state, _LEARNER, state.weights.updates), 3)
        size = options.batch // self.mesh.size
        samples, age = replay.draw(state.replay, state.step, chunk, size, keys[0])
        batch = learner.make_batch(env, samples, options.augment, keys[1])
        weights, terms = learner.update(
            self.network,
            self._optimizer,
            self._losses,
            options.averaging,
            state.weights,
            batch,
            keys[2],
            AXIS,
        )
        figures = {f"loss_{name}": term for name, term in terms.items()}
        figures["replay_age"] = jax.lax.pmean(age.mean(), AXIS)
        figures["weight_norm"] = optax.tree.norm(weights.variables)
        return state._replace(weights=weights), figures


def _device_key(state: TrainState, stream: int, count: Array) -> Array:
    key = jax.random.wrap_key_data(state.key)
    for number in stream, count, jax.lax.axis_index(AXIS):
        key = jax.random.fold_in(key, number)
    return key
