"""Counting the passes through the network that an algorithm makes, wherever it makes them.

A step is traced with a mark after each call of the network or the search. The marks are then added
up over the traced program, which has the sizes of any batches and the lengths of any loops.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Jaxpr, jaxprs_in_params

from envs_jax import State
from plyzero.algorithms import Context, OfflineAlgorithm, Recorded
from plyzero.networks.interface import predict_for_training
from plyzero.search import SearchResult
from plyzero.training import learner, selfplay
from plyzero.training.trainer import Trainer, TrainState


class _DependsOnData(Exception):
    """A pass is in a loop of unknown length, or in only some of a choice's branches."""


def forward_passes(trainer: Trainer) -> int | None:
    """Those of a step, to play and to learn. It is None if they depend on the positions."""
    meter = _Meter()

    def count(part: Callable[[Context, TrainState, Array], object]) -> int:
        def traced(state: TrainState) -> None:
            context = trainer.context(trainer.env, state.weights, state.step)
            with meter.watching(trainer.network):
                part(_Metered(**vars(context), meter=meter), state, jax.random.key(0))

        return _marks(jax.make_jaxpr(traced)(trainer.template).jaxpr)

    try:
        collecting = count(_read if trainer.config.offline else _play)
        return collecting + trainer.config.updates_per_step * count(_update)
    except _DependsOnData:
        return None


def _play(context: Context, state: TrainState, key: Array) -> None:
    selfplay.play(context, state.games, state.returns, key)


def _read(context: Context, state: TrainState, key: Array) -> None:
    states = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), state.replay.state)
    ones = jnp.ones_like(states.current_player)
    auxiliary = jax.vmap(context.env.auxiliary_targets)(states)[:, 0]
    recorded = Recorded._make([states, ones, 1.0 * ones, states.rewards, auxiliary])
    cast(OfflineAlgorithm, context.algorithm).recorded_targets(context, recorded)


def _update(context: Context, state: TrainState, key: Array) -> None:
    algorithm, places = context.algorithm, jnp.zeros(context.config.learner.batch, int)
    algorithm.priority(context, state.replay)
    samples = jax.tree.map(lambda x: x[0, places], state.replay)
    targets = algorithm.reanalyse(context, samples, key)
    batch = learner.make_batch(context, samples._replace(targets=dict(targets)), key)
    inputs = state.weights.variables, batch.observation, batch.actions, key
    algorithm.loss(context, predict_for_training(context.network, *inputs)[0], batch)


def _mark_of_passes(one_a_pass: Array) -> Array:
    """A trace holds this function's name, and the size of its argument."""
    return one_a_pass + 1


@dataclasses.dataclass
class _Meter:
    """Marks the outermost calls, so that a search's own passes are not counted twice."""

    inside: bool = False

    def marked(self, call: Callable[[], Any], passes: int) -> Any:
        """Makes a call whose result has a `value` for each position, at that many passes each."""
        if self.inside:
            return call()
        self.inside = True
        try:
            result = call()
        finally:
            self.inside = False
        jax.jit(_mark_of_passes)(jnp.repeat(result.value, passes))
        return result

    @contextlib.contextmanager
    def watching(self, network: nn.Module) -> Iterator[None]:
        def intercept(method: Callable[..., Any], args: Any, kwargs: Any, about: Any) -> Any:
            call = functools.partial(method, *args, **kwargs)
            whole = type(about.module) is type(network) and about.method_name == "__call__"
            return self.marked(call, 1) if whole else call()

        with nn.intercept_methods(intercept):
            yield


@dataclasses.dataclass(frozen=True)
class _Metered(Context):
    meter: _Meter

    def search(self, states: State, keys: Array, **options: Any) -> SearchResult:
        call = functools.partial(super().search, states, keys, **options)
        found: SearchResult = self.meter.marked(
            call, 1 + options.get("sims", self.config.search.sims)
        )
        return found


def _marks(jaxpr: Jaxpr) -> int:
    total = 0
    for equation in jaxpr.eqns:
        if equation.params.get("name") == _mark_of_passes.__name__:
            total += cast(Any, equation.invars[0].aval).size
        elif any(inner := [_marks(each) for each in jaxprs_in_params(equation.params)]):
            kind = equation.primitive.name
            if kind == "while" or (kind == "cond" and len(set(inner)) > 1):
                raise _DependsOnData
            total += max(inner) * (equation.params["length"] if kind == "scan" else 1)
    return total
