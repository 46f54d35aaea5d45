"""Two games share compiled code only where they play alike."""

import copy

import jax
import numpy as np

from envs_jax.xiangqi import Xiangqi
from tests.toy import Pile

compiled_size = jax.jit(lambda env: env.size)


class Sized(Pile):
    def __init__(self, size):
        self.size = size


def test_subclasses_of_our_games_do_not_inherit_their_key():
    class Handicap(Xiangqi):
        def __init__(self, size):
            super().__init__()
            self.size = size

    assert [compiled_size(Handicap(size)) for size in (1, 2)] == [1, 2]


def test_nor_do_subclasses_of_a_users_game():
    assert [compiled_size(Sized(size)) for size in (1, 2)] == [1, 2]


def test_a_game_or_a_copy_that_changes_is_compiled_again():
    env = Sized(5)
    assert compiled_size(env) == compiled_size(jax.device_put(env)) == 5
    other = copy.copy(env)
    other.size, env.size = 6, 7
    assert (compiled_size(other), compiled_size(env)) == (6, 7)


def test_a_declaration_set_on_an_instance_counts_whatever_its_key_says():
    opening_moves, env = jax.jit(lambda env: env.opening_moves), Xiangqi()
    assert opening_moves(env) == 4
    env.opening_moves = 0
    assert (opening_moves(env), opening_moves(Xiangqi())) == (0, 4)


def test_games_that_differ_only_in_tables_still_share():
    class Shares(Xiangqi):
        compile_key = Xiangqi.compile_key

    assert jax.tree.structure(Shares()) == jax.tree.structure(Shares())
    env = Sized(5)
    env.tables = np.zeros(2)
    before = jax.tree.structure(env)
    env.tables = np.ones(2)
    assert jax.tree.structure(env) == before
