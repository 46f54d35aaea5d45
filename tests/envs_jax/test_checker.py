import itertools
from functools import partial

import jax
import jax.numpy as jnp
import pytest

import envs_jax
from envs_jax import ContractError, InputError
from tests.toy import Pile, PileState, Solitaire, Trio


class KeepsPaying(Pile):
    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(rewards=jnp.where(state.terminated, state.rewards, after.rewards))


class EmptyMask(Pile):
    def legal_action_mask(self, state):
        return jnp.arange(3) < state.stones


class PaysTwo(Pile):
    num_players = 3


class FourthSeat(Trio):
    def step(self, state, action, key):
        after = super().step(state, action, key)
        return after.replace(current_player=after.turn % 4)


class OneLead(Trio):
    def heuristic(self, state):
        return jnp.float32(0)


class Mute(Pile):
    def ending(self, state):
        return None


class ChangesType(Pile):
    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(stones=after.stones.astype(jnp.int8))


class BranchesInPython(Pile):
    def step(self, state, action, key=None):
        return state if state.terminated else super().step(state, action, key)


class Impure(Pile):
    counter = itertools.count(5)

    def init(self, key):
        return self.position(next(self.counter))


class KeyState(PileState):
    key: jax.Array


class HoldsKey(Pile):
    def init(self, key):
        return KeyState(*jax.tree.leaves(super().init(key)), key)


class TooManyActions(Pile):
    max_legal_actions = 2


class FalseSymmetry(Pile):
    num_symmetries = 2

    def transform_actions(self, state, actions, symmetry):
        return jnp.where(symmetry == 1, 2 - actions, actions)


class ShowsHidden(Pile):
    def resample_hidden(self, state, key):
        return state.replace(stones=jax.random.randint(key, (), 5, 12))


class SecretState(PileState):
    secret: jax.Array


class RemembersHidden(Pile):
    def init(self, key):
        return SecretState(*jax.tree.leaves(super().init(key)), jax.random.uniform(key))

    def step(self, state, action, key=None):
        after = super().step(PileState(*jax.tree.leaves(state)[:4]), action, key)
        return SecretState(*jax.tree.leaves(after), state.secret)

    def resample_hidden(self, state, key):
        return state.replace(secret=(state.secret + jax.random.uniform(key)) / 2)


class Endless(Pile):
    def step(self, state, action, key=None):
        return state


class Misspelt(Pile):
    def heuristic(self, state):
        return state.stone


class BareNumbers(Pile):
    def describe_actions(self, state, actions):
        return actions


class OffTheBoard(Pile):
    def describe_actions(self, state, actions):
        return envs_jax.Actions(actions, destination=actions + 1000)


class FlatPlanes(Pile):
    def observe(self, state, player=None):
        return envs_jax.Observation(jnp.zeros(12))


class ShowsNothing(Pile):
    def observe(self, state, player=None):
        return envs_jax.Observation()


class RollsFromASeed(Solitaire):
    def step(self, state, action, key):
        return super().step(state, action, jax.random.key(state.die))


class RollsFromRawBits(Solitaire):
    def step(self, state, action, key):
        bits = jnp.stack([state.turn, state.die]).astype(jnp.uint32)
        return jax.lax.cond(action > 0, *[partial(super().step, state, action)] * 2, bits)


class Walk(Solitaire):
    """A step left or right, and then a gust. One key gives mirror images the same gust."""

    num_symmetries = 2

    def step(self, state, action, key):
        stride, turn = 2 * action - 1, state.turn + 1
        rewards = jnp.float32(stride * state.die)[None]
        die = state.die + stride + jax.random.randint(key, (), -1, 2)
        after = state.replace(terminated=turn == 3, rewards=rewards, turn=turn, die=die)
        return envs_jax.absorb(state, after)

    def transform(self, state, symmetry):
        return state.replace(die=state.die * (1 - 2 * symmetry))

    def transform_actions(self, state, actions, symmetry):
        return actions ^ symmetry


class CrookedWalk(Walk):
    def transform_actions(self, state, actions, symmetry):
        return actions


class TakesNoKey(Pile):
    def step(self, state, action):
        return super().step(state, action)


@pytest.mark.parametrize("game", [Pile, Trio, Walk])
def test_a_sound_game_passes(game):
    assert envs_jax.check(game()) is None


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (KeepsPaying, "absorb"),
        (EmptyMask, "mask is empty"),
        (PaysTwo, r"rewards must be float32\[3\]"),
        (FourthSeat, "current_player is outside 0 to 2"),
        (OneLead, r"heuristic must return float32\[3\]"),
        (Mute, "ending must return a sentence"),
        (FlatPlanes, "planes"),
        (ShowsNothing, "a vector"),
        (RollsFromASeed, "draws random numbers from the state"),
        (RollsFromRawBits, "draws random numbers from the state"),
        (CrookedWalk, "symmetry changes what an action does"),
        (ChangesType, r"state.stones from int32\[\] into int8"),
        (BranchesInPython, r"test_checker.py, line \d+, in step: cannot be traced"),
        (Misspelt, "in heuristic: AttributeError"),
        (BareNumbers, "must return Actions"),
        (OffTheBoard, "destination outside -1 to"),
        (TakesNoKey, r"step\(\) takes 3"),
        (Impure, "not pure"),
        (HoldsKey, "random key"),
        (TooManyActions, "max_legal_actions"),
        (FalseSymmetry, "symmetry"),
        (ShowsHidden, "changes what the mover sees"),
        (RemembersHidden, "depends on what the mover cannot know"),
        (Endless, "no random game ended"),
    ],
)
def test_each_breach_is_named(game, message):
    with pytest.raises(ContractError, match=f"^{game.__name__}: .*{message}"):
        envs_jax.check(game(), max_steps=30)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xianqi", {}, "did you mean 'xiangqi'"),
        ("tactics", {}, "needs the option 'map'"),
        ("tactics-6x6", {"splt": "test"}, "did you mean 'split'"),
        ("tactics-6x6", {"split": "tets"}, "did you mean 'test'"),
        ("tests.toy:Pil", {}, "did you mean 'Pile'"),
        ("tests.toy:TINY", {}, "not a subclass"),
        ("./toy:Pile", {}, "should be module:name or file.py:name"),
        ("tactics", {"map": 2024}, "2024: No such file"),
        ("absent.py:Game", {}, "cannot import absent.py"),
    ],
)
def test_make_explains_mistakes(name, options, message):
    with pytest.raises(InputError, match=message):
        envs_jax.make(name, **options)
