"""Whether looking ahead in a game, by stepping a copy of its state, would see a secret."""

from collections.abc import Hashable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.breaches import ContractError, blaming
from envs_jax.core import Env, is_shipped, static_key
from envs_jax.dependence import dependence, drawn_fields, fields
from envs_jax.traits import chance

_REMEDY = "define resample_hidden, or set has_hidden_state = False if all players see everything"
_FAIR: set[Hashable] = set()  # The games that have passed.


def check_look_ahead(env: Env, *, privileged: bool = False) -> None:
    """Raises ContractError unless looking ahead in the game is fair. Call it outside `jit`.

    A `privileged` search means to see what is hidden.
    """
    chance(env)  # Works out now what `needs_key` cannot inside `jit`.
    if not privileged and static_key(env) not in _FAIR:
        with blaming(env):
            _check_secrets(env)
        _FAIR.add(static_key(env))


def resamples(env: Env) -> bool:
    """Whether the game defines `resample_hidden`."""
    return getattr(env.resample_hidden, "__func__", None) is not Env.resample_hidden


def _check_secrets(env: Env) -> None:
    if resamples(env):
        return
    if env.has_hidden_state:
        raise ContractError(f"it has hidden state, which looking ahead would see; {_REMEDY}")
    if is_shipped(env.step) and is_shipped(env.observe):
        return
    # What our games say of themselves does not cover a subclass with its own rules or view.
    owners = env, *(kind for kind in type(env).__mro__ if not is_shipped(kind))
    if any("has_hidden_state" in vars(owner) for owner in owners):
        return
    if drawn_fields(env.init):
        raise ContractError(f"its start is random, so looking ahead might see a secret; {_REMEDY}")
    if unseen := _unseen_moves(env):
        raise ContractError(
            f"a move sets {unseen[0]}, which decides the rewards but is never observed, so looking "
            f"ahead might see a secret; {_REMEDY}"
        )


def _unseen_moves(env: Env) -> list[str]:
    """Names the fields that an action sets and the rewards read, and that nobody is shown."""
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    names = np.array(fields(state))
    count = len(names)
    reads = dependence(env.step, state, jnp.int32(0), key)
    shown = dependence(lambda s: (env.observe(s), env.legal_action_mask(s)), state).any(axis=0)
    public = np.isin(names, ["state.current_player", "state.terminated", "state.rewards"])
    decisive = reads[names == "state.rewards", :count].any(axis=0)
    suspects = reads[:, count] & decisive & ~shown & ~public
    # A trace overstates what depends on the action, so the first moves must bear it out.
    return (
        [str(name) for name in names[suspects & np.asarray(_vary(env, key))]]
        if suspects.any()
        else []
    )


@jax.jit
def _vary(env: Env, key: Array) -> Array:
    """bool[leaves of the state]: which differ between first moves that do not end the game."""
    start = env.init(key)
    after = jax.vmap(lambda action: env.step(start, action, key))(jnp.arange(env.num_actions))
    live = env.legal_action_mask(start) & ~after.terminated
    rows = (leaf.reshape(env.num_actions, leaf[0].size) for leaf in jax.tree.leaves(after))
    return jnp.stack([jnp.any(live[:, None] & (row != row[live.argmax()])) for row in rows])
