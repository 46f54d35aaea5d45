"""Which results of a pure function depend on which arguments, read from its trace."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr


def dependence(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """Returns bool[leaves of the result, leaves of the arguments], and compiles nothing.

    It errs one way only: `0 * x` counts as depending on `x`.
    """
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    count = len(jax.tree.leaves(arguments))
    results = np.eye(len(jaxpr.outvars), dtype=bool).tolist()
    return np.array([dce_jaxpr(jaxpr, wanted)[1][-count:] for wanted in results])


def drawn_fields(init: Callable[[Array], Any]) -> list[str]:
    """Names the fields of a game's first state that its key decides."""
    key = jax.eval_shape(jax.random.key, 0)
    drawn = dependence(init, key)[:, 0]
    return list(itertools.compress(fields(jax.eval_shape(init, key)), drawn))


def fields(state: Any) -> list[str]:
    """Names the leaves of a state, as in `state.rewards`."""
    return [f"state{jax.tree_util.keystr(path)}" for path, _ in jax.tree.leaves_with_path(state)]
