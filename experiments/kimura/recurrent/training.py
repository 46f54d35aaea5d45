"""The loop that both methods share: a round of episodes on every map, then some updates.

This is no `plyzero.Algorithm`: a move is three recurrent emissions, and each map has a replay.
"""

import dataclasses
import functools
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from experiments.kimura.recurrent import game
from experiments.kimura.recurrent.dqn import DQN
from experiments.kimura.recurrent.episodes import Episode, play
from experiments.kimura.recurrent.maps import PROBLEMS
from experiments.kimura.recurrent.memory import Memory
from experiments.kimura.recurrent.network import Network
from experiments.kimura.recurrent.profit_sharing import ProfitSharing
from experiments.recording import Results
from plyzero.networks.interface import Variables

Method = ProfitSharing | DQN
_ADAM = optax.scale_by_adam(b1=0.9, b2=0.999, eps=1e-8)
_IS_PATH = np.array([problem.group == "path" for problem in PROBLEMS])


@dataclasses.dataclass(frozen=True)
class Budget:
    """What is the same for both methods."""

    steps: int  # Red's moves in training; a run ends with the round that reaches it
    points: int  # on the curve
    width: int
    copies: int  # episodes a map in each round
    batch: int
    capacity: int  # episodes a map in each memory

    @property
    def network(self) -> Network:
        return Network(self.width)


class Learner(NamedTuple):
    """All that learning changes."""

    weights: Variables
    target: Variables
    adam: optax.OptState
    everything: Memory
    rewarded: Memory


@functools.partial(jax.jit, static_argnames="budget")
def begin(budget: Budget, key: Array) -> Learner:
    """An untrained network and empty memories."""
    move = jnp.zeros(game.FEATURES, bool), jnp.ones((1, game.TOKENS), bool), jnp.zeros(1, jnp.int32)
    weights = dict(budget.network.init(key, *move))
    memory = Memory.empty(len(PROBLEMS), budget.capacity)
    return Learner(weights, weights, _ADAM.init(weights), memory, memory)


@functools.partial(jax.jit, static_argnames="budget", donate_argnames="learner")
def learn(
    budget: Budget, method: Method, learner: Learner, episodes: Episode, key: Array
) -> Learner:
    """Stores a round of episodes, and makes the method's updates."""
    everything = learner.everything.add(episodes, episodes.length > 0)
    rewarded = learner.rewarded.add(episodes, episodes.reward > 0)

    def update(number: Array, carry: tuple) -> tuple[Variables, Variables, optax.OptState]:
        weights, target, adam = carry
        moves = method.draw(everything, rewarded, jax.random.fold_in(key, number), budget.batch)
        gradient = jax.grad(method.loss, argnums=1)(budget.network, weights, target, moves)
        change, adam = _ADAM.update(gradient, adam)
        weights = jax.tree.map(lambda w, c: w - method.learning_rate * c, weights, change)
        return weights, method.next_target(target, weights, adam.count), adam

    weights, target, adam = jax.lax.fori_loop(0, method.updates, update, learner[:3])
    return Learner(weights, target, adam, everything, rewarded)


def success(rewards: np.ndarray) -> Results:
    """The success rates of rewards [maps, episodes]. Every map counts equally."""
    groups = {"all": rewards, "path": rewards[_IS_PATH], "chase": rewards[~_IS_PATH]}
    rates = {name: round(float(group.mean()), 5) for name, group in groups.items()}
    return rates | {"episodes": rewards.size}


def random_success(budget: Budget, rounds: int, seed: int) -> Results:
    """The floor: every emission is uniform over what is legal."""
    key = jax.random.key(seed)
    weights = begin(budget, key).weights
    rewards = [
        np.asarray(play(budget.network, budget.copies, weights, game.starts(), k, 1.0, 0.0).reward)
        for k in jax.random.split(key, rounds)
    ]
    table = np.hstack(rewards)
    return success(table) | {"wins_by_map": table.sum(axis=1).astype(int).tolist()}


def train(budget: Budget, method: Method, seed: int) -> Results:
    """Trains from nothing, and measures success in two ways at each point of the curve.

    `greedy` takes the best score at every emission. Nothing is then left to chance, so one episode
    a map gives the exact rate. `exploring` counts the training episodes since the last point.
    """
    began = time.process_time()
    key, first = jax.random.split(jax.random.key(seed))
    learner, steps = begin(budget, first), 0
    play_round = functools.partial(play, budget.network, budget.copies)
    curve: dict[str, list[float]] = {"steps": [], "greedy": [], "exploring": []}
    for point in range(1, budget.points + 1):
        rewards: list[np.ndarray] = []
        while not rewards or steps < budget.steps * point / budget.points:
            key, playing, drawing = _split(key)
            annealed = min(steps / (method.anneal * budget.steps), 1.0)
            epsilon = 1 - annealed * (1 - method.final_epsilon)
            episodes = play_round(
                learner.weights, game.starts(), playing, epsilon, method.temperature
            )
            learner = learn(budget, method, learner, episodes, drawing)
            steps += int(np.asarray(episodes.length).sum())
            rewards.append(np.asarray(episodes.reward))
        solved = np.asarray(play_round(learner.weights, game.starts(), key, 0.0, 0.0).reward)[:, :1]
        final = {"greedy": success(solved), "exploring": success(np.hstack(rewards))}
        curve["steps"].append(steps)
        for measure, rates in final.items():
            curve[measure].append(rates["all"])
    return {
        "curve": curve,
        "final": final,
        "solved_maps": np.flatnonzero(solved).tolist(),
        "ever_rewarded_maps": np.flatnonzero(learner.rewarded.added).tolist(),
        "cpu_seconds": round(time.process_time() - began, 1),
    }


@jax.jit
def _split(key: Array) -> tuple[Array, ...]:
    return tuple(jax.random.split(key, 3))
