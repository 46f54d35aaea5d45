"""Which results of a pure function depend on which arguments, read from its trace."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Literal

import jax
import numpy as np
from jax import Array
from jax.extend.core import Jaxpr, Var, jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr

from envs_jax.pytrees import static_key

if TYPE_CHECKING:
    from envs_jax.core import Env, State

Chance = Literal["none", "ending", "any"]
_TRACED: dict[Hashable, Chance] = {}


def dependence(function: Callable[..., object], *arguments: object) -> np.ndarray:
    """Returns bool[leaves of the result, leaves of the arguments], and compiles nothing.

    It errs one way only: `0 * x` counts as depending on `x`.
    """
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    count = len(jax.tree.leaves(arguments))
    results = np.eye(len(jaxpr.outvars), dtype=bool).tolist()
    return np.array([dce_jaxpr(jaxpr, wanted)[1][-count:] for wanted in results])


def drawn_fields(init: Callable[[Array], State]) -> list[str]:
    """Names the fields of a game's first state that its key decides."""
    key = jax.eval_shape(jax.random.key, 0)
    drawn = dependence(init, key)[:, 0]
    return list(itertools.compress(fields(jax.eval_shape(init, key)), drawn))


def fields(state: State) -> list[str]:
    """Names the leaves of a state, as in `state.rewards`."""
    return [f"state{jax.tree_util.keystr(path)}" for path, _ in jax.tree.leaves_with_path(state)]


def steps_without_key(env: Env) -> bool:
    """Whether `step` can be traced with None for its key."""
    state = jax.eval_shape(env.init, jax.random.key(0))
    try:
        jax.eval_shape(env.step, state, np.int32(0), None)
    except Exception:  # A draw from None fails in many ways, and the game may raise its own.
        return False
    return True


def traced_chance(env: Env) -> Chance:
    """What the trace shows that `step`'s key can decide.

    It is "ending" where the key reaches nothing that the game goes on to read, such as the rewards.
    """
    if (game := static_key(env)) not in _TRACED:
        _TRACED[game] = _reach_of_key(env) if steps_without_key(env) else "any"
    return _TRACED[game]


def _reach_of_key(env: Env) -> Chance:
    def rules(state: State, action: Array, key: Array) -> object:
        return env.step(state, action, key), env.legal_action_mask(state), env.observe(state)

    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    count = len(fields(state))
    reads = dependence(rules, state, np.int32(0), key)
    rolled = reads[:count, -1]
    # A field that only passes on to itself, such as a record of the last roll, decides nothing.
    read_later = (reads & ~np.eye(*reads.shape, dtype=np.bool_)).any(axis=0)[:count]
    return "any" if (rolled & read_later).any() else "ending" if rolled.any() else "none"


def draws_from_state(env: Env) -> bool:
    """Whether `step` makes random numbers that the state decides and its key does not."""
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    jaxpr = jax.make_jaxpr(env.step)(state, np.int32(0), key).jaxpr
    return _draws_from_state(jaxpr, [{"state"}] * len(fields(state)) + [set(), {"key"}])


def _draws_from_state(jaxpr: Jaxpr, arguments: list[set[str]]) -> bool:
    """Follows each value's sources through a trace, and into the functions that it calls."""
    # A loop or a branch passes its operands last, so the two lists line up at their ends.
    sources = dict(zip(jaxpr.invars[::-1], arguments[::-1], strict=False))
    for equation in jaxpr.eqns:
        inputs = [sources.get(v, set()) if isinstance(v, Var) else set() for v in equation.invars]
        merged = set().union(*inputs)
        if equation.primitive.name == "random_bits" and merged == {"state"}:
            return True
        if any(_draws_from_state(inner, inputs) for inner in jaxprs_in_params(equation.params)):
            return True
        sources.update(dict.fromkeys(equation.outvars, merged))
    return False
