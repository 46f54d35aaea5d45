"""Whether a game can be looked ahead in without seeing a secret or misjudging chance.

Whatever looks ahead steps a copy of the state, and gives `step` no key.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.breaches import ContractError, blaming
from envs_jax.core import Env, is_shipped, random_action
from envs_jax.dependence import dependence, drawn_fields, fields

_GAMES, _MAX_DECISIONS, _ROLLS = 128, 2000, 1024
_REMEDY = "define resample_hidden, or set has_hidden_state = False if both players see everything"
# The games, as `jit` tells them apart, that have passed.
_SOUND: set[Any] = set()


def check_look_ahead(env: Env, *, privileged: bool = False) -> None:
    """Raises ContractError unless looking ahead in the game is fair and judges chance rightly.

    Call it outside `jit`. A `privileged` search means to see what is hidden.
    """
    game = jax.tree.structure(env), privileged
    if game in _SOUND:
        return
    with blaming(env):
        if not is_shipped(env.step):
            _check_chance(env)
        if not privileged:
            _check_secrets(env)
    _SOUND.add(game)


def steps_without_key(env: Env) -> bool:
    """Whether `step` can be traced with no key at all."""
    state = jax.eval_shape(env.init, jax.random.key(0))
    try:
        jax.eval_shape(env.step, state, jnp.int32(0))
    except Exception:  # A draw from None fails in many ways, and the game may raise its own.
        return False
    return True


def _check_secrets(env: Env) -> None:
    if getattr(env.resample_hidden, "__func__", None) is not Env.resample_hidden:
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


def _check_chance(env: Env) -> None:
    """The trace shows what the key can change, and random games show when it does."""
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    names = np.array(fields(state))

    def rules(state: Any, action: Array, key: Array) -> tuple[Any, Array]:
        return env.step(state, action, key), env.legal_action_mask(state)

    reads = dependence(rules, state, jnp.int32(0), key)
    if not steps_without_key(env):
        raise ContractError(
            "step needs its key, and looking ahead has none; a game that rolls in "
            "mid-game cannot be searched, and an ending by chance must pay its mean if key is None"
        )
    rolled = reads[: len(names), -1]
    if not rolled.any():
        return

    found = jax.device_get(_roll_in_random_games(env, key))
    positional = names != "state.rewards"
    if (early := names[found.in_mid_game & positional]).size:
        raise ContractError(
            f"step rolls in mid-game (its key changes {early[-1]}), which looking ahead would "
            "misjudge; only a game's ending may be left to chance"
        )
    # Where no ending explains the use of the key, the games may have missed a rare roll.
    read_later = (reads & ~np.eye(*reads.shape, dtype=np.bool_)).any(axis=0)[: len(names)]
    if (unseen := names[rolled & read_later & positional]).size and not found.at_the_end.any():
        raise ContractError(
            f"step's key can reach {unseen[-1]}, and looking ahead misjudges a game that rolls in "
            "mid-game; if this one never does, keep the key away from that field"
        )
    # Six standard errors, and some slack for a result too rare to have been drawn.
    excess = np.abs(found.keyless - found.mean) - 6 * found.deviation / np.sqrt(_ROLLS) - 0.02
    if excess[worst := excess.argmax()] > 0:
        raise ContractError(
            f"without a key step pays {found.keyless[worst]:.2f} for a roll that is worth "
            f"{found.mean[worst]:.2f}, which looking ahead would misjudge; it must pay the mean"
        )


class _Rolls(NamedTuple):
    """How steps with a key differed from steps without."""

    in_mid_game: Array  # bool[leaves of the state]
    at_the_end: Array  # bool[leaves of the state]
    # [games]: player 0's reward at the last decision where it differed, and over many keys there.
    keyless: Array
    mean: Array
    deviation: Array


@jax.jit
def _roll_in_random_games(env: Env, key: Array) -> _Rolls:
    def decide(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        number, state, key, in_mid_game, at_the_end, gamble = carry
        key, choice, chance = jax.random.split(key, 3)
        action = random_action(env.legal_action_mask(state), choice)
        after, keyless = env.step(state, action, chance), env.step(state, action)
        differs = jax.tree.map(lambda a, b: ~jnp.allclose(a, b, 0, 1e-5, True), after, keyless)
        changed, ends = jnp.stack(jax.tree.leaves(differs)), after.terminated & keyless.terminated
        gamble = jax.tree.map(lambda *x: jnp.where(differs.rewards, *x), (state, action), gamble)
        in_mid_game, at_the_end = in_mid_game | changed & ~ends, at_the_end | changed & ends
        return number + 1, after, key, in_mid_game, at_the_end, gamble

    def play(key: Array) -> _Rolls:
        start_key, play_key, rolls_key = jax.random.split(key, 3)
        start = env.init(start_key)
        never = jnp.zeros(len(jax.tree.leaves(start)), bool)
        gamble = start, random_action(env.legal_action_mask(start), start_key)
        *_, in_mid_game, at_the_end, gamble = jax.lax.while_loop(
            lambda carry: (carry[0] < _MAX_DECISIONS) & ~carry[1].terminated,
            decide,
            (0, start, play_key, never, never, gamble),
        )
        keys = jax.random.split(rolls_key, _ROLLS)
        paid = jax.vmap(lambda key: env.step(*gamble, key).rewards[0])(keys)
        keyless = env.step(*gamble).rewards[0]
        return _Rolls(in_mid_game, at_the_end, keyless, paid.mean(), paid.std())

    games = jax.lax.map(play, jax.random.split(key, _GAMES))  # One at a time, to bound the memory.
    return games._replace(in_mid_game=games.in_mid_game.any(0), at_the_end=games.at_the_end.any(0))
