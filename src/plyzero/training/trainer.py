"""The compiled steps that run any algorithm over a mesh of devices."""

import dataclasses
import functools
import operator
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from envs_jax import Env, State, backend
from envs_jax.traits import traits
from plyzero.algorithms import Context, Sample
from plyzero.algorithms.base import Weights
from plyzero.common.options import override
from plyzero.networks import ResNet, building
from plyzero.networks.interface import Variables, initialize
from plyzero.runtime import traces
from plyzero.search.slots import slot_count
from plyzero.training import learner, replay, selfplay
from plyzero.training.config import TrainConfig
from plyzero.training.parts import Parts
from plyzero.training.sharding import AXIS, make_mesh, on_each_device, spread

T = TypeVar("T")
Metrics = dict[str, Any]
_EVERYWHERE, _BY_GAME, _BY_COLUMN = PartitionSpec(), PartitionSpec(AXIS), PartitionSpec(None, AXIS)
# The streams of random numbers under the run's key.
_WEIGHTS, _SELF_PLAY, _LEARNER = 0, 2, 3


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
    games: State  # [games]
    returns: Array  # [games, players]: what those games have paid so far
    replay: Sample  # [rows, games]
    written: Array  # int32[]: the rows written to the replay so far

    def without(self, *fields: str) -> "TrainState":
        """Leaves fields out, as None."""
        return TrainState._make(None if name in fields else x for name, x in self._asdict().items())


# How each field of the state, and of what self-play returns, lies over the devices.
_STATE: Any = TrainState._make([*[_EVERYWHERE] * 3, _BY_GAME, _BY_GAME, _BY_COLUMN, _EVERYWHERE])
_PLAYED: Any = selfplay.Played._make([_BY_GAME, _BY_GAME, _BY_COLUMN, *[_EVERYWHERE] * 3])
#: The fields that are shared out, and along which axis.
GAME_AXES = {field: spec.index(AXIS) for field, spec in _STATE._asdict().items() if AXIS in spec}


class Trainer:
    """Each device plays its own games and keeps their replay. Only gradients are exchanged.

    Args:
      env: The game.
      config: The options, with the algorithm.
      parts: A researcher's own network, losses, optimiser or selection rule.
      reward_scale: That of stored weights. The default is what random games show.
      devices: The default is all that can share the games and the batch.
    """

    def __init__(
        self,
        env: Env,
        config: TrainConfig,
        parts: Parts | None = None,
        reward_scale: float | None = None,
        devices: Sequence[jax.Device] | None = None,
    ) -> None:
        self.env, self.config, self.parts = env, config, parts or Parts()
        self.mesh = make_mesh(devices, config.selfplay.games, config.learner.batch)
        config.check(self.mesh.size)
        config.algorithm.check(env, config)
        playing = config.algorithm.play_options(env, config)
        override(config.search, playing, f"{type(config.algorithm).__name__}.play_options")
        if config.algorithm.searches:
            config.search.check_game(env, self.parts.selection)
        self.reward_scale = reward_scale or traits(env).reward_scale
        network = self.parts.network or building.default_network(env)
        if isinstance(network, type):
            network = building.build(network, config.network, env, self.reward_scale)
        self.network: nn.Module = network
        self._optimizer = self.parts.optimizer or learner.default_optimizer(config.learner)
        self.placed_env = spread(NamedSharding(self.mesh, _EVERYWHERE), env)
        self._shardings = jax.tree.map(functools.partial(NamedSharding, self.mesh), _STATE)
        self._play = jax.jit(self._on_each_device(self._play_share, _PLAYED))
        #: (env, state) -> (state, metrics). Each reuses the memory of the state that it is given.
        self.self_play = self._in_place(self._self_play)
        self.learn = self._in_place(self._on_each_device(self._learn, (_STATE, _EVERYWHERE)))

    # The state.

    def init(self, seed: int, variables: Variables | None = None) -> TrainState:
        """The state before the first step, with fresh weights or the given ones."""
        key = jax.random.key(seed)
        weights = jax.jit(self._kept(self._first_weights))(variables or self._fresh_weights(key))
        self._weight_shapes = jax.eval_shape(lambda: weights)  # It saves tracing the network.
        shapes = self.own_share(self.template).without("weights")
        empty = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        return self.place(empty._replace(key=jax.random.key_data(key), weights=weights))

    @functools.cached_property
    def template(self) -> TrainState:
        """The shapes of the state. Those of the replay follow from what the algorithm keeps."""
        games = 0 if self.config.offline else self.config.selfplay.games
        key, count = jax.random.key(0), jax.ShapeDtypeStruct((), jnp.int32)
        one = jax.eval_shape(self.env.init, key)
        states = jax.tree.map(lambda x: x.update(shape=(games, *x.shape)), one)
        key_data = jax.eval_shape(jax.random.key_data, key)
        fields: Any = [count, key_data, self._weight_shapes, states, states.rewards, None, count]
        state, ring = TrainState._make(fields), (self.config.replay_rows, self.config.step_shape[1])
        samples = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((*ring, *x.shape[2:]), x.dtype),
            self._sample_shapes(state),
        )
        return state._replace(replay=samples)

    def own_share(self, shapes: TrainState) -> TrainState:
        """Cuts the shapes of the games and the replay down to what this process holds."""

        def cut(axis: int, x: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
            size = x.shape[axis] // jax.process_count()
            return x.update(shape=(*x.shape[:axis], size, *x.shape[axis + 1 :]))

        return shapes._replace(
            **{
                field: jax.tree.map(functools.partial(cut, axis), getattr(shapes, field))
                for field, axis in GAME_AXES.items()
            }
        )

    def place(self, state: TrainState) -> TrainState:
        """Spreads this process's share of a state over its devices. A field may be None."""
        return TrainState._make(map(spread, self._shardings, state))

    def context(self, env: Env, weights: Weights, step: Array) -> Context:
        """What the algorithm sees of the run."""
        parts = self.config.algorithm, self.network, self.parts.selection
        return Context(env, self.config, *parts, self.reward_scale, weights, step)

    # A step, on the host.

    @functools.cached_property
    def programs(self) -> tuple[Future, ...]:
        """`self_play` and `learn`, which compile side by side from when they are first wanted."""
        steps = [self.learn] if self.config.offline else [self.self_play, self.learn]
        arguments, pool = (self.placed_env, self._placed(self.template)), ThreadPoolExecutor()
        compiling = tuple(pool.submit(step.lower(*arguments).compile) for step in steps)
        pool.shutdown(wait=False)
        return compiling

    def step(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Gets new positions and learns. `state` cannot be used afterwards."""
        compiling = self.programs[-1]
        state, collected = self._collect(state)
        learn = compiling.result()
        began, updates = time.perf_counter(), []
        # A Python loop, since convolution gradients inside lax.scan are ten times slower on a CPU.
        for _ in range(self.config.updates_per_step):
            state, metrics = learn(self.placed_env, state)
            updates.append(metrics)
        updates = jax.device_get(updates)
        means = {name: float(np.mean([u[name] for u in updates])) for name in updates[0]}
        spent = time.perf_counter() - began
        totals = {
            "loss": sum(mean for name, mean in means.items() if name.startswith("loss_")),
            "positions": self.config.positions_per_step,
            "updates": self.config.updates_per_step,
            "learner_seconds": spent,
            "training_seconds": collected["selfplay_seconds"] + spent,
        }
        return state, means | collected | totals

    def validate(self, state: TrainState) -> Metrics:
        """Metrics on held-out positions, where there are any."""
        return {}

    def _collect(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Puts a step's positions in the replay buffer."""
        self_play = self.programs[0].result()
        began = time.perf_counter()
        state, found = self_play(self.placed_env, state)
        totals, means, breaches = jax.device_get(found)
        for rule, held in breaches.holds.items() if breaches else ():
            if not held.all():
                breach = jax.tree.map(operator.itemgetter(held.argmin()), breaches)
                raise BrokenInvariant(rule, self.env.dump(breach.state), int(breach.action))
        metrics = {name: float(mean) for name, mean in means.items()}
        if games := int(totals["games"]):
            metrics |= {f"return_{n}": float(r) / games for n, r in enumerate(totals["returns"])}
            if self.env.num_players == 2:
                draws, wins = int(totals["draws"]), int(totals["player_0_wins"])
                metrics |= {
                    "draw_rate": draws / games,
                    "player_0_score": (wins + draws / 2) / games,
                }
        return state, metrics | {
            "games": games,
            "evaluations": int(totals["evaluations"]),
            "selfplay_seconds": time.perf_counter() - began,
        }

    # A step, on the devices.

    def _self_play(self, env: Env, state: TrainState) -> tuple[TrainState, tuple]:
        played = self._play(env, state.without("replay"))
        state = state._replace(
            step=state.step + 1,
            games=played.games,
            returns=played.returns,
            replay=replay.insert(state.replay, played.samples, state.written),
            written=state.written + self.config.selfplay.chunk,
        )
        return state, (played.totals, played.means, played.breach)

    def _play_share(self, env: Env, state: TrainState) -> selfplay.Played:
        context = self.context(env, state.weights, state.step)
        key = _device_key(state, _SELF_PLAY, state.step)
        played = selfplay.play(context, state.games, state.returns, key)
        return played._replace(
            totals=jax.lax.psum(played.totals, AXIS),
            means=jax.lax.pmean(played.means, AXIS),
            breach=jax.lax.all_gather(played.breach, AXIS),
        )

    def _learn(self, env: Env, state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        context, options = self.context(env, state.weights, state.step), self.config.learner
        key = _device_key(state, _LEARNER, state.weights.updates)
        draw_key, symmetry_key, dropout_key, reanalysis_key = jax.random.split(key, 4)
        places, ready = self._draw(context, state, draw_key)
        samples, age = replay.take(state.replay, places, state.written)
        targets = context.algorithm.reanalyse(context, samples, reanalysis_key)
        batch = learner.make_batch(context, samples._replace(targets=dict(targets)), symmetry_key)
        losses, blocks = self.parts.losses or {}, self._blocks(len(places))
        weights, terms = learner.update(
            context, self._optimizer, losses, batch, dropout_key, AXIS, blocks
        )
        if ready is not None:
            idle = state.weights, dict.fromkeys(terms, 0.0)
            keep_if_ready = functools.partial(jnp.where, ready)
            weights, terms = jax.tree.map(keep_if_ready, (weights, terms), idle)
        metrics = {f"loss_{name}": term for name, term in terms.items()}
        if self.parts.optimizer is None:
            metrics["learning_rate"] = learner.learning_rate(options, state.weights.updates)
        if not self.config.keeps_one_step:
            metrics["replay_age"] = jax.lax.pmean(jnp.mean(age // self.config.selfplay.chunk), AXIS)
        metrics["weight_norm"] = optax.tree.norm(weights.variables)
        return state._replace(weights=weights), metrics

    def _draw(self, context: Context, state: TrainState, key: Array) -> tuple[Array, Array | None]:
        """The places of this device's share of a batch, and whether every device has any yet."""
        size = self.config.learner.batch // self.mesh.size
        chunk, share = self.config.step_shape[0], self.config.learner.window
        window = replay.window(state.replay, state.written, state.step, chunk, share)
        if (priority := context.algorithm.priority(context, state.replay)) is not None:
            priority = jnp.where(replay.within(state.replay, state.written, window), priority, 0)
            ready = jax.lax.pmin(priority.sum(), AXIS) > 0
            return replay.by_priority(priority, size, key), ready
        if self.config.keeps_one_step:
            batches_before = state.weights.updates % self.config.updates_per_step
            return replay.in_order(state.replay, batches_before, size), None
        return replay.uniformly(state.replay, state.written, window, size, key), None

    def _blocks(self, share: int) -> int:
        """A user's network or loss may want the whole batch, and would be slow inside a loop."""
        ours = self.config.algorithm.loss.__module__.startswith("plyzero.algorithms.")
        if not ours or self.parts.losses or type(self.network) is not ResNet:
            return 1
        return share // backend.block_size(share, backend.LEARNER_BLOCK)

    # Tracing and compiling.

    def _on_each_device(self, function: Callable[..., T], out_specs: Any) -> Callable[..., T]:
        sharded = on_each_device(function, self.mesh, (_EVERYWHERE, _STATE), out_specs)
        return self._kept(sharded, function.__name__)

    def _in_place(self, step: Callable[..., tuple]) -> Any:
        shardings = self._shardings, NamedSharding(self.mesh, _EVERYWHERE)
        return jax.jit(step, donate_argnums=1, out_shardings=shardings)

    def _kept(self, function: Callable[..., T], *details: str) -> Callable[..., T]:
        reads = type(self), self.config, self.parts, self.reward_scale, self.mesh.size, *details
        return traces.kept(function, depends_on=(*reads, jax.tree.structure(self.env)))

    def _placed(self, shapes: TrainState) -> TrainState:
        def put(sharding: NamedSharding, field: T) -> T:
            return jax.tree.map(lambda x: x.update(sharding=sharding), field)

        return TrainState._make(map(put, self._shardings, shapes))

    def _sample_shapes(self, state: TrainState) -> Sample:
        """`self_play` uses this same trace, which is most of the time that a start takes."""
        return self._play.eval_shape(self.placed_env, self._placed(state)).samples

    @functools.cached_property
    def _weight_shapes(self) -> Weights:
        return jax.eval_shape(lambda: self._first_weights(self._fresh_weights(jax.random.key(0))))

    def _fresh_weights(self, key: Array) -> Variables:
        slots = slot_count(self.env, self.config.search.slots)
        return initialize(self.network, self.env, jax.random.fold_in(key, _WEIGHTS), slots)

    def _first_weights(self, variables: Variables) -> Weights:
        optimizer_state = self._optimizer.init(variables["params"])
        return Weights(variables, variables, optimizer_state, jnp.int32(0))


def _device_key(state: TrainState, stream: int, count: Array) -> Array:
    key = jax.random.wrap_key_data(state.key)
    for number in stream, count, jax.lax.axis_index(AXIS):
        key = jax.random.fold_in(key, number)
    return key
