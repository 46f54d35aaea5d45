"""Whether looking ahead in a game, by stepping a copy of its state, would see a secret."""

from collections.abc import Hashable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.breaches import ContractError, blaming
from envs_jax.core import Env, State, is_shipped, random_action
from envs_jax.dependence import dependence, drawn_fields, fields
from envs_jax.pytrees import static_key
from envs_jax.traits import needs_key

_GAMES, _DECISIONS = 64, 200
_PUBLIC = ["state.current_player", "state.terminated", "state.rewards"]
_FAIR: set[Hashable] = set()  # The games that have passed.


def check_look_ahead(env: Env, *, privileged: bool = False) -> None:
    """Raises ContractError unless looking ahead in the game is fair. Call it outside `jit`.

    A `privileged` search means to see what is hidden.
    """
    if not privileged and static_key(env) not in _FAIR:
        with blaming(env):
            _check_secrets(env)
        _FAIR.add(static_key(env))


def resamples(env: Env) -> bool:
    """Whether the game hides something, and defines `resample_hidden` to draw it afresh."""
    defined = getattr(env.resample_hidden, "__func__", None) is not Env.resample_hidden
    return defined and env.has_hidden_state


def _check_secrets(env: Env) -> None:
    if resamples(env):
        return
    if env.has_hidden_state:
        raise ContractError(
            "it has hidden state, which looking ahead would see; define resample_hidden, or use "
            "an agent that does not search"
        )
    if is_shipped(env.step) and is_shipped(env.observe):
        return
    # What our games say of themselves does not cover a subclass with its own rules or view.
    owners = env, *(kind for kind in type(env).__mro__ if not is_shipped(kind))
    if any("has_hidden_state" in vars(owner) for owner in owners):
        return
    if suspicion := _sign_of_a_secret(env):
        raise ContractError(
            f"{suspicion}, so looking ahead might see a secret; define resample_hidden, or set "
            "has_hidden_state = False if all players see everything, and True if they do not"
        )


def _sign_of_a_secret(env: Env) -> str | None:
    if drawn_fields(env.init):
        return "its start is random"
    if unseen := _unseen_moves(env):
        return f"a move sets {unseen[0]}, which decides the rewards but is never observed"
    if needs_key(env) and (unseen := _unseen_rolls(env)):
        return f"a roll sets {unseen[0]}, which the next mover does not wholly observe"
    return None


def _unseen_moves(env: Env) -> list[str]:
    """Names the fields that an action sets and the rewards read, and that nobody is shown."""
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    names = np.array(fields(state))
    count = len(names)
    reads = dependence(env.step, state, jnp.int32(0), key)
    shown = dependence(lambda s: (env.observe(s), env.legal_action_mask(s)), state).any(axis=0)
    decisive = reads[names == "state.rewards", :count].any(axis=0)
    suspects = reads[:, count] & decisive & ~shown & ~np.isin(names, _PUBLIC)
    # A trace overstates what depends on the action, so the first moves must bear it out.
    return names[suspects & np.asarray(_vary(env, key))].tolist() if suspects.any() else []


@jax.jit
def _vary(env: Env, key: Array) -> Array:
    """bool[leaves of the state]: which differ between first moves that do not end the game."""
    start = env.init(key)
    after = jax.vmap(lambda action: env.step(start, action, key))(jnp.arange(env.num_actions))
    live = env.legal_action_mask(start) & ~after.terminated
    rows = (leaf.reshape(env.num_actions, leaf[0].size) for leaf in jax.tree.leaves(after))
    return jnp.stack([jnp.any(live[:, None] & (row != row[live.argmax()])) for row in rows])


def _unseen_rolls(env: Env) -> list[str]:
    """Names the fields in which a roll, such as a deal, leaves something that the mover misses."""
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    names = np.array(fields(state))
    reads = dependence(env.step, state, jnp.int32(0), key)[:, : len(names)]
    # A field that only passes on to itself, such as a record of the last roll, decides nothing.
    decisive = (reads & ~np.eye(len(names), dtype=np.bool_)).any(axis=0)
    unseen = np.asarray(_blind_spots(env, key))
    return names[unseen & decisive & ~np.isin(names, _PUBLIC)].tolist()


@jax.jit
def _blind_spots(env: Env, key: Array) -> Array:
    """bool[leaves of the state]: where taking one number from another roll changed no view."""

    def decide(state: State, key: Array) -> tuple[State, Array]:
        choice, roll, other_roll, pick = jax.random.split(key, 4)
        action = random_action(env.legal_action_mask(state), choice)
        after, other = env.step(state, action, roll), env.step(state, action, other_roll)
        leaves, structure = jax.tree.flatten(after)

        def view(state: State) -> Array:
            parts = jax.tree.leaves((env.observe(state), env.legal_action_mask(state)))
            return jnp.concatenate([part.ravel() for part in parts])

        def goes_unseen(index: int, theirs: Array) -> Array:
            differs = leaves[index] != theirs
            lots = differs * (1 + jax.random.uniform(pick, differs.shape))
            mixed = jnp.where(lots == lots.max(initial=0), theirs, leaves[index])
            blend = jax.tree.unflatten(structure, [*leaves[:index], mixed, *leaves[index + 1 :]])
            return differs.any() & jnp.all(view(blend) == view(after))

        unseen = jnp.stack([goes_unseen(*pair) for pair in enumerate(jax.tree.leaves(other))])
        return after, unseen & ~after.terminated & ~other.terminated

    def play(key: Array) -> Array:
        return jax.lax.scan(decide, env.init(key), jax.random.split(key, _DECISIONS))[1].any(axis=0)

    return jax.vmap(play)(jax.random.split(key, _GAMES)).any(axis=0)
