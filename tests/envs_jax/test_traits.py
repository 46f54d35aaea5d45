import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
from envs_jax.core import leads
from envs_jax.dependence import traced_chance
from envs_jax.traits import Traits, _ends_on_the_mean, chance, measure_rewards, needs_key, traits
from tests.envs_jax.chancy import Gamble, Guess, LoadedPig, Optimist, Pig, RarePig
from tests.toy import Pile, Solitaire, Trio


class Stakes(Guess):
    def __init__(self, stake):
        self.tables = np.float32(stake)

    def finish(self, state, reward):
        return super().finish(state, reward * self.tables)


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (Trio, "none"),
        (Gamble, "ending"),
        (Optimist, "any"),
        (Pig, "any"),
        (LoadedPig, "any"),
        (RarePig, "any"),
    ],
)
def test_a_game_may_step_without_a_key_only_where_that_misjudges_nothing(game, expected):
    assert chance(game()) == expected


def test_rewards_are_measured():
    assert traits(Pile()) == Traits("none", True, 1.0)
    assert traits(Trio()) == Traits("none", False, pytest.approx(13, abs=1))
    assert traits(Solitaire()) == Traits("any", False, pytest.approx(17, abs=1))


def test_the_scale_follows_the_games_units():
    env, scales = Stakes(1), []
    for stake in 0, 0.001, 0.6, 1, 1234:
        env.tables = np.float32(stake)
        scales.append(measure_rewards(env))
    assert scales == [(True, scale) for scale in (1, 0.001, 1, 1, 1200)]


def test_traits_are_found_inside_jit_though_the_tables_are_tracers():
    def scale(env):
        return jnp.float32(traits(env).reward_scale + needs_key(env))

    assert jax.jit(lambda env: jax.jit(scale)(env))(Stakes(30)) == 30


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["tactics-6x6", "xiangqi", "yuxi-3x3"])
def test_our_games_have_the_traits_that_they_state(name):
    env = envs_jax.make(name)
    assert traits(env)[1:] == measure_rewards(env)
    assert _ends_on_the_mean(env) if chance(env) == "ending" else traced_chance(env) == "none"


@pytest.mark.parametrize(
    ("game", "lead", "expected"),
    [(Solitaire, 2.0, [2]), (Pile, 2.0, [2, -2]), (Trio, [1.0, 2, 3], [1, 2, 3])],
)
def test_a_heuristic_gives_a_lead_to_each_player(game, lead, expected):
    env = game()
    assert leads(env, None).tolist() == [0] * env.num_players
    env.heuristic = lambda state: jnp.array(lead)
    assert leads(env, None).tolist() == expected
