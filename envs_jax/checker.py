"""Checks that a game keeps the contract, by playing random games of it."""

import dataclasses
from collections import OrderedDict

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.breaches import ContractError, blaming
from envs_jax.core import Actions, Env, Observation, State, random_action
from envs_jax.dependence import draws_from_state, steps_without_key
from envs_jax.lookahead import check_look_ahead, resamples
from envs_jax.traits import needs_key

_ROLLS = 32


def check(
    env: Env, *, games: int = 16, max_steps: int = 2000, seed: int = 0, look_ahead: bool = True
) -> None:
    """Raises ContractError at the first breach found in `games` random games.

    It checks purity, fixed shapes, tracing under jit and vmap, masks, rewards, absorbing ends,
    symmetries, and that nothing hidden leaks. Some game must end within `max_steps` decisions.

    With `look_ahead` a game that seems to hide something must also say whether it does.
    """
    with blaming(env):
        _check_state(env)
        _check_shapes(env)
        _check_purity(env)
        _check_play(env, games, max_steps, jax.random.key(seed))
    if look_ahead:
        check_look_ahead(env, privileged=env.has_hidden_state)


def _require(holds: object, message: str) -> None:
    if not holds:
        raise ContractError(message)


def _types(tree: State) -> dict[str, str]:
    """Everything about a pytree that, if it changes, makes jit trace again."""
    return {
        jax.tree_util.keystr(path): f"{'weak ' * x.weak_type}{x.dtype}{list(x.shape)}"
        for path, x in jax.tree.leaves_with_path(tree)
    }


def _check_state(env: Env) -> None:
    for name in "num_actions", "num_players":
        count = getattr(env, name, 0)
        _require(isinstance(count, int | np.integer) and count > 0, f"{name} must be 1 or more")
    key, action = jax.random.key(0), jnp.int32(0)
    state = jax.eval_shape(env.init, key)
    _require(isinstance(state, State), "init must return a subclass of envs_jax.State")
    types = _types(state)
    for field, kind in (
        (".current_player", "int32[]"),
        (".terminated", "bool[]"),
        (".rewards", f"float32[{env.num_players}]"),
    ):
        _require(types[field] == kind, f"state{field} must be {kind}, not {types[field]}")
    for field, kind in types.items():
        _require(not kind.startswith("key"), f"state{field} is a random key, which search can see")
    results = {
        "step": jax.eval_shape(env.step, state, action, key),
        "resample_hidden": jax.eval_shape(env.resample_hidden, state, key),
        "transform": jax.eval_shape(env.transform, state, action),
    }
    if steps_without_key(env):
        results["step without a key"] = jax.eval_shape(env.step, state, action, None)
    for name, result in results.items():
        after = _types(result)
        for field, kind in types.items():
            found = after.get(field)
            _require(found == kind, f"{name} turns state{field} from {kind} into {found}")
    _require(
        not draws_from_state(env),
        "step draws random numbers from the state, where search can see them; use step's key",
    )


def _check_shapes(env: Env) -> None:
    state = jax.eval_shape(env.init, jax.random.key(0))
    mask = jax.eval_shape(env.legal_action_mask, state)
    _require(
        (mask.shape, mask.dtype) == ((env.num_actions,), bool),
        f"legal_action_mask must be bool[{env.num_actions}], not {mask.dtype}{list(mask.shape)}",
    )
    seen = jax.eval_shape(env.observe, state)
    _require(
        isinstance(seen, Observation)
        and jax.tree.leaves(seen)
        and getattr(seen.planes, "ndim", 3) == 3
        and getattr(seen.vector, "ndim", 1) == 1,
        "observe must return an Observation of planes[H, W, C], a vector[V] or both",
    )
    described = jax.eval_shape(env.describe_actions, state, jnp.zeros(2, jnp.int32))
    _require(
        isinstance(described, Actions)
        and all(field.shape[:1] == (2,) for field in jax.tree.leaves(described)),
        "describe_actions must return Actions, with a row for each action in every field",
    )
    lead, targets = (jax.eval_shape(f, state) for f in (env.heuristic, env.auxiliary_targets))
    players = env.num_players
    _require(
        lead.shape == (players,) or (lead.shape == () and players <= 2),
        f"heuristic must return float32[{players}]{' or one number' * (players <= 2)}",
    )
    _require(
        targets.shape[:-1] == (players,), f"auxiliary_targets must return float32[{players}, N]"
    )


def _check_purity(env: Env) -> None:
    """A function that reads a counter or a host generator traces differently each time."""

    def trace() -> tuple[str, list[bytes]]:
        def round_trip(key: Array) -> tuple[State, Observation]:
            state = env.resample_hidden(env.init(key), key)
            state = env.step(state, jnp.argmax(env.legal_action_mask(state)), key)
            return state, env.observe(state)

        traced = jax.make_jaxpr(round_trip)(jax.random.key(0))
        _require(not traced.effects, "the rules must not call back to the host")
        literals = [
            str(v) for equation in traced.eqns for v in equation.invars if hasattr(v, "val")
        ]
        return " ".join(literals), [np.asarray(const).tobytes() for const in traced.consts]

    _require(trace() == trace(), "the rules are not pure: they differ from one call to the next")


def _same(first: object, second: object) -> Array:
    pairs = zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    close = [jnp.allclose(a, b, atol=1e-5) if a.dtype == "float32" else a == b for a, b in pairs]
    return jnp.all(jnp.stack([jnp.all(x) for x in close]))


@dataclasses.dataclass(frozen=True)
class _Probe:
    """A position and one legal decision in it, under test."""

    env: Env
    state: State
    action: Array
    after: State
    key: Array

    def rules(self) -> dict[str, Array]:
        env, state, after = self.env, self.state, self.after
        mask, seen = env.legal_action_mask(state), env.observe(state)
        finished = state.replace(rewards=jnp.zeros_like(state.rewards))
        finite = [jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(seen)]
        return {
            "the legal mask is empty (a finished game needs one action too)": mask.any(),
            "more actions are legal than max_legal_actions": (
                mask.sum() <= (env.max_legal_actions or env.num_actions)
            ),
            f"current_player is outside 0 to {env.num_players - 1}": (
                (state.current_player >= 0) & (state.current_player < env.num_players)
            ),
            "a reward is not finite": jnp.isfinite(after.rewards).all(),
            "a finished game must absorb steps and pay nothing more": (
                ~state.terminated | _same(after, finished)
            ),
            "the observation is not finite": jnp.stack(finite).all(),
            "observe must default to the mover": (
                _same(seen, env.observe(state, state.current_player))
            ),
            "playout_action is illegal": mask[env.playout_action(state, self.key)],
            **{f"broken: {name}": held for name, held in env.invariants(state, after).items()},
        }

    def descriptions(self) -> dict[str, Array]:
        found = self.env.describe_actions(self.state, self.action[None])
        planes = self.env.observe(self.state).planes
        rows, columns = (0, 0) if planes is None else planes.shape[:2]
        ranges = dict.fromkeys(("origin", "destination", "target"), (-1, rows * columns))
        ranges["kind"] = 0, self.env.num_action_kinds
        return {
            f"describe_actions gives a {name} outside {low} to {end - 1}": (
                self.state.terminated | ((low <= field) & (field < end)).all()
            )
            for name, (low, end) in ranges.items()
            if (field := getattr(found, name)) is not None
        }

    def symmetry(self) -> dict[str, Array]:
        env, state = self.env, self.state
        which = jax.random.randint(self.key, (), 0, env.num_symmetries)
        twin = env.transform(state, which)
        twins = env.transform_actions(state, jnp.arange(env.num_actions), which)
        mask, twin_mask = env.legal_action_mask(state), env.legal_action_mask(twin)

        def outcomes(key: Array) -> list[tuple[Array, Array, Array, Observation]]:
            reached = env.step(twin, twins[self.action], key)
            expected = env.transform(env.step(state, self.action, key), which)
            return [
                (s.current_player, s.terminated, s.rewards, env.observe(s))
                for s in (reached, expected)
            ]

        def agree(reached: Array, expected: Array) -> Array:
            # One key may give twins different rolls, so only what no roll changes is compared.
            certain = jnp.all((reached == reached[0]) & (expected == expected[0]), axis=0)
            return _same(certain * reached[0], certain * expected[0])

        keys = jax.random.split(self.key, _ROLLS if needs_key(env) else 1)
        agreed = jax.tree.leaves(jax.tree.map(agree, *jax.vmap(outcomes)(keys)))
        return {
            "a symmetry changes the legal actions": state.terminated
            | (jnp.all(~mask | twin_mask[twins]) & (mask.sum() == twin_mask.sum())),
            "a symmetry changes what an action does": state.terminated | jnp.stack(agreed).all(),
        }

    def secrecy(self) -> dict[str, Array]:
        env, state = self.env, self.state
        first, second = jax.random.split(self.key)
        world = env.resample_hidden(state, first)

        def known(s: State) -> tuple[Array, Array, Observation, Actions]:
            mask = env.legal_action_mask(s)
            legal = jnp.where(mask, jnp.arange(env.num_actions), self.action)
            return s.current_player, mask, env.observe(s), env.describe_actions(s, legal)

        return {
            "hidden state leaks: resample_hidden changes what the mover sees": (
                state.terminated | _same(known(state), known(world))
            ),
            "hidden state leaks: resample_hidden depends on what the mover cannot know": (
                state.terminated
                | _same(env.resample_hidden(state, second), env.resample_hidden(world, second))
            ),
        }


def _check_play(env: Env, games: int, max_steps: int, key: Array) -> None:
    traces = 0

    @jax.jit
    def advance(env: Env, states: State, key: Array) -> tuple[State, dict[str, Array]]:
        nonlocal traces
        traces += 1

        def one(state: State, key: Array) -> tuple[State, dict[str, Array]]:
            choice, chance = jax.random.split(key)
            action = random_action(env.legal_action_mask(state), choice)
            probe = _Probe(env, state, action, env.step(state, action, chance), chance)
            holds = probe.rules() | probe.descriptions()
            if env.num_symmetries > 1:
                holds |= probe.symmetry()
            if resamples(env):
                holds |= probe.secrecy()
            return probe.after, OrderedDict(holds)  # jit would sort a plain dictionary.

        return jax.vmap(one)(states, jax.random.split(key, games))

    states = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))
    _require(not np.any(states.terminated), "init returns a finished game")
    for number in range(max_steps):
        was_over = np.asarray(states.terminated)
        states, holds = advance(env, states, jax.random.fold_in(key, number))
        for message, held in jax.device_get(holds).items():
            _require(held.all(), f"{message} (at decision {number} of a random game)")
        _require(traces == 1, "step makes jit trace again")
        if was_over.all():
            return
        if not was_over.any() and np.any(states.terminated):
            _check_ending(env, states)
    _require(np.any(states.terminated), f"no random game ended within {max_steps} decisions")


def _check_ending(env: Env, states: State) -> None:
    game = np.argmax(states.terminated)
    ending = env.ending(jax.tree.map(lambda leaf: jnp.asarray(np.asarray(leaf)[game]), states))
    _require(isinstance(ending, str) and ending, "ending must return a sentence")
