"""The one trainer: the compiled self-play and learner steps, over a mesh of devices."""

import dataclasses
import functools
import math
import operator
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from envs_jax import Env, InputError
from envs_jax.lookahead import check_look_ahead
from plyzero.networks import ResNet
from plyzero.networks.interface import Variables, initialize
from plyzero.runtime import traces
from plyzero.search import Selection
from plyzero.search.evaluators import network_evaluator
from plyzero.search.slots import slot_count
from plyzero.training import learner, replay, selfplay
from plyzero.training.config import TrainConfig
from plyzero.training.learner import Loss, Weights
from plyzero.training.replay import Sample
from plyzero.training.sharding import on_each_device

AXIS = "devices"
_EVERYWHERE, _BY_GAME, _BY_COLUMN = PartitionSpec(), PartitionSpec(AXIS), PartitionSpec(None, AXIS)
# The streams of random numbers under the run's key.
_WEIGHTS, _SELF_PLAY, _LEARNER = 0, 2, 3
# Positions whose activations fit a core's cache.
_CPU_BLOCK = 32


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


@dataclasses.dataclass
class BrokenInvariant(Exception):
    """Self-play broke one of the game's invariants, by an action from a dumped position."""

    rule: str
    snapshot: str
    action: int


class TrainState(NamedTuple):
    """Everything that the next step depends on. Its shapes do not depend on the devices."""

    step: Array  # int32[]
    key: Array  # the data of the run's key, from which each step derives its own
    weights: Weights
    games: Any  # [games]
    replay: Sample  # [rows, games]
    written: Array  # int32[]: the rows written to the replay so far


# How each field of the state lies over the devices.
_SPECS: Any = TrainState._make([*[_EVERYWHERE] * 3, _BY_GAME, _BY_COLUMN, _EVERYWHERE])
#: The fields that are shared out, and along which axis.
GAME_AXES = {field: spec.index(AXIS) for field, spec in _SPECS._asdict().items() if AXIS in spec}


def make_mesh(devices: Sequence[Any] | None, *batches: int) -> Mesh:
    """A mesh of these devices. The default is all, or as many CPU cores as share the batches."""
    if devices is None:
        # In this order each process holds one unbroken stretch of the games.
        devices = sorted(jax.devices(), key=lambda device: (device.process_index, device.id))
        if len(devices) != jax.local_device_count() * jax.process_count():
            raise InputError("every process must have the same number of devices")
        if jax.default_backend() == "cpu" and jax.process_count() == 1:
            devices = devices[: math.gcd(len(devices), *batches)]
    return Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))


class Trainer:
    """Each device plays its own games and keeps their replay. Only gradients are exchanged."""

    #: Whether its positions come from self-play.
    searches = True

    def __init__(
        self,
        env: Env,
        config: TrainConfig,
        plugins: Plugins | None = None,
        devices: Sequence[Any] | None = None,
    ) -> None:
        plugins = plugins or Plugins()
        self.mesh = make_mesh(devices, config.selfplay.games, config.learner.batch)
        config.check(self.mesh.size)
        if self.searches:
            check_look_ahead(env, privileged=config.search.privileged)
        self.env, self.config, self.selection = env, config, plugins.selection
        self.positions_per_step = config.positions_per_step
        self.updates_per_step = config.updates_per_step
        self.awaits_outcomes = self.searches and config.selfplay.td_lambda == 1
        self.network = plugins.network or ResNet.for_game(env, config.network)
        self._optimizer = plugins.optimizer or learner.default_optimizer(config.learner)
        self._plugins = plugins
        self._follows_schedule = plugins.optimizer is None
        self._losses = learner.standard_losses(config.learner) | dict(plugins.losses or {})
        # A user's network or loss may want the whole batch, and would be slow inside a loop.
        share, self._blocks = config.learner.batch // self.mesh.size, 1
        if jax.default_backend() == "cpu" and not (plugins.network or plugins.losses):
            self._blocks = share // _CPU_BLOCK if share % _CPU_BLOCK == 0 else 1
        self.placed_env = _spread(NamedSharding(self.mesh, _EVERYWHERE), env)
        self._shardings = jax.tree.map(functools.partial(NamedSharding, self.mesh), _SPECS)
        #: (env, state) -> (state, figures). Each reuses the memory of the state that it is given.
        self.self_play, self.learn = self._jitted(self._self_play), self._jitted(self._learn)

    def init(self, seed: int, variables: Variables | None = None) -> TrainState:
        """The state before the first step, with fresh weights or the given ones."""
        key = jax.random.key(seed)
        variables = variables or self._fresh_weights(key)
        weights = jax.jit(self._kept(self._first_weights))(variables)
        state = TrainState(jnp.int32(0), jax.random.key_data(key), weights, *self._games_and_replay)
        state = self.place(jax.tree.map(_filled, self.own_share(state)))
        self.template = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), state)
        return state

    @functools.cached_property
    def template(self) -> TrainState:
        """The shapes of the state. `init` fills them in, which saves tracing the network."""

        def first(key: Array) -> tuple[Array, Array, Weights]:
            weights = self._first_weights(self._fresh_weights(key))
            return jnp.int32(0), jax.random.key_data(key), weights

        return TrainState._make(jax.eval_shape(first, jax.random.key(0)) + self._games_and_replay)

    @functools.cached_property
    def programs(self) -> tuple[Future[Any], ...]:
        """`self_play` and `learn`, which compile side by side from when they are first wanted."""
        return self._compile(self.self_play, self.learn)

    def own_share(self, shapes: TrainState) -> TrainState:
        """Cuts the shapes of the games and the replay down to what this process holds."""

        def cut(axis: int, x: Any) -> Any:
            size = x.shape[axis] // jax.process_count()
            return jax.ShapeDtypeStruct((*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype)

        return shapes._replace(
            **{
                field: jax.tree.map(functools.partial(cut, axis), getattr(shapes, field))
                for field, axis in GAME_AXES.items()
            }
        )

    def place(self, state: TrainState) -> TrainState:
        """Spreads this process's share of a state over its devices. A field may be None."""
        return TrainState._make(map(_spread, self._shardings, state))

    def step(self, state: TrainState) -> tuple[TrainState, dict[str, float]]:
        """Gets new positions and learns. `state` cannot be used afterwards."""
        compiling = self.programs[-1]
        state, collected = self._collect(state)
        learn = compiling.result()
        began, updates = time.perf_counter(), []
        # A Python loop, since convolution gradients inside lax.scan are ten times slower on a CPU.
        for _ in range(self.updates_per_step):
            state, figures = learn(self.placed_env, state)
            updates.append(figures)
        updates = jax.device_get(updates)
        metrics = {name: float(np.mean([u[name] for u in updates])) for name in updates[0]}
        metrics["loss"] = sum(metrics[f"loss_{name}"] for name in self._losses)
        spent = time.perf_counter() - began
        totals = {
            "positions": self.positions_per_step,
            "updates": self.updates_per_step,
            "learner_seconds": spent,
            "training_seconds": collected["selfplay_seconds"] + spent,
        }
        return state, metrics | collected | totals

    def validate(self, state: TrainState) -> dict[str, float]:
        """Figures on held-out positions, where there are any."""
        return {}

    def _collect(self, state: TrainState) -> tuple[TrainState, dict[str, float]]:
        """Puts a step's positions in the replay buffer."""
        self_play = self.programs[0].result()
        began = time.perf_counter()
        state, sums = self_play(self.placed_env, state)
        sums = jax.device_get(sums)
        self._check(sums.pop("breaches"))
        sums = {name: value.item() for name, value in sums.items()}
        means = "policy_entropy", "search_kl", "value_error", "overflow"
        metrics = {name: sums[name] / self.positions_per_step for name in means}
        if games := sums["games"]:
            metrics["draw_rate"] = sums["draws"] / games
            metrics["player_0_score"] = (sums["player_0_wins"] + sums["draws"] / 2) / games
        return state, metrics | {
            "games": games,
            "evaluations": sums["evaluations"],
            "selfplay_seconds": time.perf_counter() - began,
        }

    def _check(self, breaches: selfplay.Breach | None) -> None:
        """Takes one decision from each device."""
        for rule, held in breaches.holds.items() if breaches else ():
            if not held.all():
                breach = jax.tree.map(operator.itemgetter(held.argmin()), breaches)
                raise BrokenInvariant(rule, self.env.dump(breach.state), int(breach.action))

    def _draw(self, state: TrainState, key: Array) -> tuple[Sample, Array | None]:
        """This device's share of a batch, and the ages of its positions."""
        size = self.config.learner.batch // self.mesh.size
        return replay.draw(state.replay, state.written, self.config.selfplay.chunk, size, key)

    def _layout(self) -> tuple[int, int, int]:
        """The games in progress, and the rows and columns of the replay buffer."""
        return self.config.selfplay.games, self.config.replay_rows, self.config.selfplay.games

    def _compile(self, *functions: Any) -> tuple[Future[Any], ...]:
        def spread(sharding: NamedSharding, shapes: Any) -> Any:
            return jax.tree.map(lambda x: x.update(sharding=sharding), shapes)

        state = jax.tree.map(spread, self._shardings, self.template)
        pool = ThreadPoolExecutor()
        compiling = tuple(pool.submit(f.lower(self.placed_env, state).compile) for f in functions)
        pool.shutdown(wait=False)
        return compiling

    def _jitted(self, function: Any) -> Any:
        sharded = on_each_device(function, self.mesh, (_EVERYWHERE, _SPECS), (_SPECS, _EVERYWHERE))
        shardings = self._shardings, NamedSharding(self.mesh, _EVERYWHERE)
        return jax.jit(
            self._kept(sharded, function.__name__), donate_argnums=1, out_shardings=shardings
        )

    def _kept(self, function: Any, *details: Any) -> Any:
        """A subclass, such as the one that learns from a dataset, may read more than these."""
        reads = self.config, self._plugins, self.mesh.size, jax.tree.structure(self.env), *details
        return traces.kept(function, depends_on=reads) if type(self) is Trainer else function

    def _fresh_weights(self, key: Array) -> Variables:
        slots = slot_count(self.env, self.config.search.slots)
        return initialize(self.network, self.env, jax.random.fold_in(key, _WEIGHTS), slots)

    def _first_weights(self, variables: Variables) -> Weights:
        return Weights(
            variables, variables, self._optimizer.init(variables["params"]), jnp.int32(0)
        )

    @functools.cached_property
    def _games_and_replay(self) -> tuple[Any, Sample, Any]:
        """Their shapes, and that of the count of rows. All are empty until the first step."""
        env, config = self.env, self.config

        def sample(key: Array) -> Sample:
            state = env.init(key)
            policy = jnp.zeros(slot_count(env, config.search.slots), jnp.float16)
            pending = jnp.zeros(()) if self.awaits_outcomes else None
            return Sample(state, policy, jnp.zeros(()), env.auxiliary_targets(state)[0], pending)

        def many(shapes: Any, *counts: int) -> Any:
            return jax.tree.map(lambda x: jax.ShapeDtypeStruct(counts + x.shape, x.dtype), shapes)

        one, (games, *ring) = jax.eval_shape(sample, jax.random.key(0)), self._layout()
        return many(one.state, games), many(one, *ring), jax.ShapeDtypeStruct((), jnp.int32)

    def _self_play(self, env: Env, state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        evaluate = network_evaluator(env, self.network, state.weights.averaged)
        key = _device_key(state, _SELF_PLAY, state.step)
        games, chunk, sums, breach = selfplay.play_chunk(
            env, evaluate, self.selection, self.config, state.games, state.step, key
        )
        filled = replay.insert(state.replay, chunk, state.written)
        figures = jax.lax.psum(sums, AXIS) | {"breaches": jax.lax.all_gather(breach, AXIS)}
        step, written = state.step + 1, state.written + self.config.selfplay.chunk
        return state._replace(step=step, games=games, replay=filled, written=written), figures

    def _learn(self, env: Env, state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        options = self.config.learner
        keys = jax.random.split(_device_key(state, _LEARNER, state.weights.updates), 3)
        samples, age = self._draw(state, keys[0])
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
            self._blocks,
        )
        if self.awaits_outcomes:  # There is nothing to learn until each device has a finished game.
            ready = jax.lax.pmin(replay.finished(state.replay, state.written).sum(), AXIS) > 0
            idle = state.weights, dict.fromkeys(terms, 0.0)
            weights, terms = jax.tree.map(
                functools.partial(jnp.where, ready), (weights, terms), idle
            )
        figures = {f"loss_{name}": term for name, term in terms.items()}
        if self._follows_schedule:
            figures["learning_rate"] = learner.learning_rate(options, state.weights.updates)
        if age is not None:
            figures["replay_age"] = jax.lax.pmean(age.mean(), AXIS)
        figures["weight_norm"] = optax.tree.norm(weights.variables)
        return state._replace(weights=weights), figures


def _filled(x: Any) -> Any:
    return np.zeros(x.shape, x.dtype) if isinstance(x, jax.ShapeDtypeStruct) else x


def _spread(sharding: NamedSharding, tree: Any) -> Any:
    return jax.tree.map(functools.partial(jax.make_array_from_process_local_data, sharding), tree)


def _device_key(state: TrainState, stream: int, count: Array) -> Array:
    key = jax.random.wrap_key_data(state.key)
    for number in stream, count, jax.lax.axis_index(AXIS):
        key = jax.random.fold_in(key, number)
    return key
