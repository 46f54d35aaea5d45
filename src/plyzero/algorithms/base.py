"""What an algorithm must say, and what the runner gives it."""

import abc
import dataclasses
import types
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, dataclass_transform

import flax.linen as nn
import jax
import optax
from jax import Array

from envs_jax import Env, InputError, State
from plyzero.algorithms.config import LearningConfig
from plyzero.algorithms.experience import (
    Batch,
    Decision,
    Recorded,
    Sample,
    Targets,
    Trajectory,
)
from plyzero.networks import Prediction
from plyzero.networks.interface import Variables, encode, predict
from plyzero.search import SearchResult, Selection
from plyzero.search.core import search
from plyzero.search.evaluators import network_evaluator
from plyzero.search.slots import Slots, legal_slots, masked, pick, slot_count


class Weights(NamedTuple):
    """What an update changes."""

    variables: Variables  # the latest
    averaged: Variables  # their running mean, which is stored as the agent
    optimizer: optax.OptState
    updates: Array  # int32[]


@dataclasses.dataclass(frozen=True)
class Context:
    """The run as it stands, inside compiled code."""

    env: Env
    config: LearningConfig
    algorithm: "Algorithm"
    network: nn.Module
    selection: Selection | None
    #: The size of a large return. Values are in the game's own units, so losses divide by this.
    reward_scale: float
    weights: Weights
    step: Array  # int32[]: the steps made so far

    @property
    def variables(self) -> Variables:
        """Those that play: the latest if the algorithm is on-policy, and otherwise their mean."""
        return self.weights.variables if self.algorithm.on_policy else self.weights.averaged

    def legal_slots(self, states: State) -> Slots:
        """The legal actions of B positions, in the K slots that predictions and batches have."""
        return legal_slots(self.env, states, slot_count(self.env, self.config.search.slots))

    def predict(
        self, states: State, variables: Variables | None = None
    ) -> tuple[Prediction, Slots]:
        """Runs the network on B positions. The logits of illegal slots are masked."""
        slots = self.legal_slots(states)
        inputs = encode(self.env, states, slots.actions)
        prediction = predict(self.network, variables or self.variables, *inputs)
        return prediction._replace(logits=masked(prediction.logits, slots.legal)), slots

    def search(
        self, states: State, keys: Array, *, explore: bool = True, **options: Any
    ) -> SearchResult:
        """Searches B positions. `options` change the run's `search` options for this call."""
        if not self.algorithm.searches:
            raise InputError(f"{type(self.algorithm).__name__} searches, so set searches = True")
        evaluate = network_evaluator(self.env, self.network, self.variables)
        config = dataclasses.replace(self.config.search, **options)
        return search(
            self.env, evaluate, states, keys, config, selection=self.selection, explore=explore
        )


@dataclass_transform(frozen_default=True)
@dataclasses.dataclass(frozen=True)
class Algorithm(abc.ABC):
    """A way to learn by self-play: how to act, what to keep, and what to minimise.

    Each step, the runner calls `act` for every decision and then `targets`, and stores the
    positions. It then draws batches of them, and follows the gradient of `loss`. All three are
    pure functions, which it compiles and spreads over the devices.

    A subclass is a frozen dataclass, with no decorator. Its fields are its options, which a user
    sets as `algorithm.NAME`.
    """

    #: Whether the latest weights play, and only the latest step is kept. The learner then goes
    #: through its positions in order, `learner.reuse` times.
    on_policy: ClassVar[bool] = False
    #: Whether it calls `Context.search`. The runner then checks that the game can be searched.
    searches: ClassVar[bool] = False
    #: Changes to the game's preset, such as `{"learner.reuse": 1}`.
    defaults: ClassVar[Mapping[str, Any]] = types.MappingProxyType({})

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True)(cls)

    def act(self, context: Context, states: State, keys: Array) -> Decision:
        """Decides in B games, each with its key. The default draws from the network's policy.

        What it has `found` is then the network's value.
        """
        prediction, slots = context.predict(states)
        slot = jax.vmap(jax.random.categorical)(keys, prediction.logits)
        probability = pick(jax.nn.softmax(prediction.logits), slot)
        return Decision(pick(slots.actions, slot), probability, prediction.value)

    def targets(self, context: Context, trajectory: Trajectory) -> Targets:
        """Returns arrays [T, B, ...] to keep with the positions. The default is the decision."""
        return {"slot": trajectory.slot, "probability": trajectory.probability}

    @abc.abstractmethod
    def loss(self, context: Context, prediction: Prediction, batch: Batch) -> Mapping[str, Array]:
        """Returns the terms whose means are added up and minimised. The log has each of them."""

    # The rest is optional.

    def check(self, env: Env, config: LearningConfig) -> None:  # noqa: B027
        """Raises InputError if it cannot learn this game with these options."""

    def priority(self, context: Context, replay: Sample) -> Array | None:
        """Returns how often to draw each position, in proportion. The default draws all alike."""
        return None

    def reanalyse(self, context: Context, samples: Sample, key: Array) -> Targets:
        """Returns fresh targets for the B positions that were just drawn."""
        return samples.targets

    def metrics(self, context: Context, trajectory: Trajectory) -> Mapping[str, Array]:
        """Returns arrays whose means go in the log."""
        return {}

    def play_options(self, env: Env, config: LearningConfig) -> dict[str, Any]:
        """The options of search with which its agents play. The default is the policy alone."""
        return {"sims": 0, "sample": env.has_hidden_state}


class OfflineAlgorithm(Algorithm):
    """A way to learn from a dataset. The runner replays its games in place of self-play.

    A step learns once from each of the next positions of a shuffled epoch.
    """

    @abc.abstractmethod
    def recorded_targets(self, context: Context, recorded: Recorded) -> Targets:
        """Returns arrays [B, ...] to learn."""

    def validate(self, context: Context, recorded: Recorded) -> Mapping[str, tuple[Array, Array]]:
        """Judges held-out positions. Returns values [B] for the log, with their weights [B]."""
        return {}
