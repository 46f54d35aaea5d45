import itertools

import jax
import jax.numpy as jnp
import pytest

import envs_jax
from envs_jax import ContractError, InputError
from tests.toy import Pile, PileState


class KeepsPaying(Pile):
    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(rewards=jnp.where(state.terminated, state.rewards, after.rewards))


class EmptyMask(Pile):
    def legal_action_mask(self, state):
        return jnp.arange(3) < state.stones


class BothWin(Pile):
    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(rewards=jnp.abs(after.rewards))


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


class NoVector(Pile):
    def observe(self, state, player=None):
        return super().observe(state, player)._replace(vector=None)


class TakesNoKey(Pile):
    def step(self, state, action):
        return super().step(state, action)


def test_a_sound_game_passes():
    assert envs_jax.check(Pile()) is None


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (KeepsPaying, "absorb"),
        (EmptyMask, "mask is empty"),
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
        envs_jax.check(type(game.__name__, (game,), {"family": game.__name__})(), max_steps=30)


def test_default_host_methods():
    env = Pile()
    state = env.load(env.dump(env.position(2)))
    assert env.moves(state) == ["0", "1"]
    with pytest.raises(ValueError, match="not a legal move"):
        env.play(state, "2")
    end = env.play(state, " 1 ")
    assert end.rewards.tolist() == [1, -1]
    assert env.moves(end) == []
    assert env.render(state)._repr_svg_().startswith("<svg")
    with pytest.raises(ValueError, match="not a position"):
        env.load("[1]")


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
