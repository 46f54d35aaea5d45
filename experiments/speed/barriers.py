"""Measures what each use of `envs_jax.backend` gains on a CPU: barriers, kernels and block sizes.

    python -m experiments.speed.barriers [WORKLOAD ...] [--plain] [--only PATTERN]

One call site at a time is told that it runs on an accelerator. The workload is compiled again, and
the two programs take turns on one core. The clock is the process's CPU time, so a busy machine
will do. A site is tried in each workload that reaches it, until one shows that it matters.
"""

import contextlib
import functools
import inspect
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import NamedTuple
from unittest import mock

import chex
import jax
import jax.numpy as jnp
import numpy as np
import tyro

import envs_jax
from envs_jax import Env, State, backend
from envs_jax.core import random_action
from experiments.recording import record
from plyzero import runtime
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks import searching
from plyzero.networks import ResNet
from plyzero.networks.interface import NetworkConfig, encode, initialize, predict
from plyzero.search import SearchConfig
from plyzero.search.core import search
from plyzero.search.slots import legal_slots, slot_count
from plyzero.xiangqi.players.cuhk import boards

RESULTS = Path(__file__).with_name("barriers.json")
GAMES = ("tactics-8x8", "xiangqi", "yuxi-4x4")
SEED, BATCH, ROUNDS, TURN_SECONDS = 0, 128, 20, 0.012
#: A site matters if the workload surely takes this much longer without it.
MATTERS = 1.02


class Workload(NamedTuple):
    """A function to compile, and its arguments."""

    function: Callable[..., chex.ArrayTree]
    arguments: tuple[chex.ArrayTree, ...]


@functools.cache
def positions(game: str) -> tuple[Env, State, jax.Array, jax.Array]:
    """The game, a batch after 12 random decisions, a random action in each, and the legal ones."""
    env, keys = envs_jax.make(game), jax.random.split(jax.random.key(SEED), (14, BATCH))
    draw = jax.jit(jax.vmap(lambda state, key: random_action(env.legal_action_mask(state), key)))
    states, step = jax.jit(jax.vmap(env.init))(keys[0]), jax.jit(jax.vmap(env.step))
    for row in keys[1:-1]:
        states = step(states, draw(states, row))
    slots = jax.jit(legal_slots, static_argnums=2)(env, states, slot_count(env))
    return env, states, draw(states, keys[-1]), slots.actions


def stepping(game: str) -> Workload:
    """A step, and the mask after it."""

    def step(env: Env, state: State, action: jax.Array) -> tuple[State, jax.Array]:
        after = env.step(state, action)
        return after, env.legal_action_mask(after)

    return Workload(jax.vmap(step, (None, 0, 0)), positions(game)[:3])


def observing(game: str) -> Workload:
    """The observation."""
    return Workload(jax.vmap(lambda env, state: env.observe(state), (None, 0)), positions(game)[:2])


def summing(game: str) -> Workload:
    """The sum of the observation, as `plyzero bench` takes it: XLA may fuse it with its reader."""

    def total(env: Env, state: State) -> jax.Array:
        return jnp.asarray(sum(part.sum() for part in jax.tree.leaves(env.observe(state))))

    return Workload(jax.vmap(total, (None, 0)), positions(game)[:2])


def describing(game: str) -> Workload:
    """The features of the legal actions."""
    env, states, _, legal = positions(game)
    describe = jax.vmap(lambda env, *given: env.describe_actions(*given), (None, 0, 0))
    return Workload(describe, (env, states, legal))


def network(learning: bool) -> Workload:
    """Xiangqi's small network, or its gradient, over blocks of positions as in the learner."""
    env, states, _, legal = positions("xiangqi")
    model = ResNet.for_game(env, NetworkConfig(line_pooling=True))
    inputs = jax.jit(encode)(env, states, legal)
    blocks = jax.tree.map(lambda x: x[:64].reshape(-1, backend.LEARNER_BLOCK, *x.shape[1:]), inputs)

    def loss(variables: chex.ArrayTree, block: chex.ArrayTree) -> jax.Array:
        prediction = predict(model, variables, *block)
        return (prediction.logits**2).sum() + (prediction.value**2).sum()

    def run(variables: chex.ArrayTree, blocks: chex.ArrayTree) -> chex.ArrayTree:
        return jax.lax.map(
            functools.partial(jax.grad(loss) if learning else loss, variables), blocks
        )

    return Workload(run, (initialize(model, env, jax.random.key(SEED)), blocks))


def tree() -> Workload:
    """The lean search of a cheap game, with no network."""
    env, config = envs_jax.make("pgx:connect_four"), SearchConfig(sims=32, loop="lean")
    keys = jax.random.split(jax.random.key(SEED), BATCH)
    return Workload(
        lambda states, keys: search(env, searching.no_network, states, keys, config).weights,
        (jax.jit(jax.vmap(env.init))(keys), keys),
    )


def cuhk(function: Callable[[boards.Board], jax.Array]) -> Workload:
    """An input of the CUHK report's networks."""
    return Workload(jax.vmap(function), (boards.Board.of(positions("xiangqi")[1]),))


WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{game}/{make.__name__}": functools.partial(make, game)
        for make in (observing, describing, stepping, summing)
        for game in GAMES
    },
    "network/playing": functools.partial(network, learning=False),
    "network/learning": functools.partial(network, learning=True),
    "search": tree,
    "cuhk/planes": functools.partial(cuhk, lambda board: boards.move_planes(board, jnp.int32(5))),
    "cuhk/features": functools.partial(cuhk, boards.features),
}


@functools.cache
def _site(code: CodeType, instruction: int) -> str:
    """Names a call by its file, its function and the start of its text."""
    line, _, column, _ = list(code.co_positions())[instruction // 2]
    assert line is not None
    file = Path(code.co_filename)
    text = file.read_bytes().splitlines()[line - 1][column:].decode()
    return f"{file.parent.name}/{file.name} {code.co_name}: {text}"


@contextlib.contextmanager
def switched_off(site: str | None) -> Iterator[list[str]]:
    """Tells one call site that it is on an accelerator. Yields the sites that ask meanwhile."""
    asked: list[str] = []
    helpers = {f.__code__ for f in (backend.choose, backend.block_size, backend.barrier)}

    def default_backend() -> str:
        frame = inspect.currentframe()
        frame = caller = frame and frame.f_back
        while frame and frame.f_code in helpers:
            frame = frame.f_back
        if frame is None or frame is caller:
            return "cpu"
        asked.append(_site(frame.f_code, frame.f_lasti))
        return "gpu" if asked[-1] == site else "cpu"

    with mock.patch.object(jax, "default_backend", default_backend):
        yield asked


def compile_without(site: str | None, work: Workload) -> tuple[Callable[[], object], list[str]]:
    """Returns a function that runs the workload once, and the sites that the workload reaches."""
    jax.clear_caches()
    with switched_off(site) as asked:
        lowered = jax.jit(work.function).lower(*work.arguments)
    program, arguments = lowered.compile(), jax.device_put(work.arguments)
    return lambda: jax.block_until_ready(program(*arguments)), list(dict.fromkeys(asked))


def cpu_seconds(run: Callable[[], object]) -> float:
    """The CPU time of one run, over a turn."""
    run()
    began, runs = time.process_time(), 0
    while (spent := time.process_time() - began) < TURN_SECONDS:
        run()
        runs += 1
    return spent / runs


def slowdown(base: Callable[[], object], other: Callable[[], object]) -> list[float]:
    """The ratio of the other's time to the base's, and its 95% interval over the rounds."""
    ratios = [cpu_seconds(other) / cpu_seconds(base) for _ in range(ROUNDS)]
    return np.round(geometric_mean(ratios), 3).tolist()


def measure(work: Workload, proven: set[str], only: str) -> dict[str, object]:
    """Tries each site that is not yet `proven`, and adds to that set those that matter."""
    base, sites = compile_without(None, work)
    ratios = {}
    for site in sites:
        if site not in proven and re.search(only, site):
            _, low, _ = ratios[site] = slowdown(base, compile_without(site, work)[0])
            print(ratios[site], site, file=sys.stderr, flush=True)
            if low > MATTERS:
                proven.add(site)
    microseconds = round(1e6 * cpu_seconds(base))
    return {"seed": SEED, "rounds": ROUNDS, "microseconds": microseconds, "time_without": ratios}


def main(
    workloads: tuple[str, ...] = tuple(WORKLOADS), /, plain: bool = False, only: str = ""
) -> None:
    """Records, for each site, the workload's time without it over its time with it.

    Args:
      workloads: What to time. Without any, all.
      plain: Leave XLA's options as they are, as someone who imports only `envs_jax` has them.
      only: A regular expression that picks the sites to try.
    """
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if not plain:
        runtime.prepare()
    proven: set[str] = set()
    for name in workloads:
        record(RESULTS, name + ", plain JAX" * plain, measure(WORKLOADS[name](), proven, only))


if __name__ == "__main__":
    tyro.cli(main)
