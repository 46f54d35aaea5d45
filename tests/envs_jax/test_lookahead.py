import jax
import jax.numpy as jnp
import pytest

import envs_jax
from envs_jax import ContractError, lookahead
from envs_jax.lookahead import check_look_ahead
from envs_jax.tactics.env import RandomTactics
from examples.pig import Pig
from tests.envs_jax.chancy import FairGuess, Gamble, Guess
from tests.toy import Pile

BOTH_WAYS_OUT = "define resample_hidden, or set has_hidden_state = False"


def test_the_checker_asks_whether_a_random_start_hides_anything():
    with pytest.raises(ContractError, match=f"^Guess: its start is random.*{BOTH_WAYS_OUT}"):
        envs_jax.check(Guess())


def test_either_answer_will_do_and_a_fixed_start_needs_none():
    class SplitsItsKey(Guess):
        def init(self, key):
            jax.random.split(key)
            return self.position(3)

    class HidesAfterAll(Pile):
        def resample_hidden(self, state, key):
            return state

    open_guess = Guess()
    open_guess.has_hidden_state = False
    games = FairGuess(), HidesAfterAll(), open_guess, Pile(), SplitsItsKey()
    for env in games:
        check_look_ahead(env)
    assert [env.has_hidden_state for env in games] == [True, True, False, False, False]


def test_a_secret_that_cannot_be_resampled_is_open_only_to_privileged_search():
    class Secretive(Guess):
        has_hidden_state = True

    envs_jax.check(Secretive())
    check_look_ahead(Secretive(), privileged=True)
    with pytest.raises(ContractError, match=r"^Secretive: .*hidden state.*define resample_hidden"):
        check_look_ahead(Secretive())


def test_a_subclass_of_our_game_with_its_own_view_must_answer_for_itself():
    class Foggy(RandomTactics):
        def observe(self, state, player=None):
            return jax.tree.map(jnp.zeros_like, super().observe(state, player))

    with pytest.raises(ContractError, match=BOTH_WAYS_OUT):
        check_look_ahead(Foggy(6))


@pytest.mark.parametrize("name", ["tactics-6x6", "xiangqi", "yuxi-3x3", "pgx:tic_tac_toe"])
def test_our_games_say_what_they_hide_and_are_not_traced_to_find_out(name, monkeypatch):
    env = envs_jax.make(name)
    monkeypatch.setattr(jax, "make_jaxpr", None)
    monkeypatch.setattr(lookahead, "_FAIR", set())
    check_look_ahead(env)
    assert env.has_hidden_state is (env.family == "yuxi")
    assert env.opening_moves == (4 if name in ("xiangqi", "pgx:tic_tac_toe") else 0)


def test_a_game_with_dice_in_the_open_declares_nothing():
    assert check_look_ahead(Pig()) is None


def test_a_secret_that_is_dealt_in_mid_game_must_be_declared():
    class PrivateScores(Pig):
        def step(self, state, action, key):
            after = super().step(state, action, key)
            return after.replace(scores=after.scores + jax.random.randint(key, (2,), 0, 2))

        def observe(self, state, player=None):
            own = state.scores * (jnp.arange(2) == state.current_player)
            return super().observe(state.replace(scores=own))

    with pytest.raises(ContractError, match=r"^PrivateScores: a roll sets state\.scores"):
        check_look_ahead(PrivateScores())


def test_a_game_opens_with_random_moves_only_if_its_starts_do_not_vary():
    class TossesForTheStart(Gamble):
        def init(self, key):
            return self.position(0).replace(current_player=jax.random.randint(key, (), 0, 2))

    games = Guess, Gamble, TossesForTheStart, Pig
    assert [game().opening_moves for game in games] == [0, 4, 4, 0]
    env = Guess()
    env.opening_moves = 2
    assert jax.jit(lambda env: env.opening_moves)(env) == 2


class Throws(Pile):
    """Rock, paper, scissors, one after the other. `stones` holds the first throw."""

    def init(self, key):
        return self.position(0)

    def step(self, state, action, key=None):
        ends = state.current_player == 1
        rewards = ends * jnp.array([0.0, 1, -1])[(state.stones - action) % 3] * jnp.array([1, -1])
        return self.position(action, 1).replace(terminated=ends, rewards=rewards)

    def legal_action_mask(self, state):
        return jnp.ones(3, bool)


def test_a_move_that_decides_the_game_unseen_must_be_declared(monkeypatch):
    class Secret(Throws):
        def observe(self, state, player=None):
            return super().observe(self.position(0))

    monkeypatch.delattr(Pile, "has_hidden_state")
    check_look_ahead(Throws())
    with pytest.raises(ContractError, match=r"a move sets state\.stones.*resample_hidden"):
        check_look_ahead(Secret())
