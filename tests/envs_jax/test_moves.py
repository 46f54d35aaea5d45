"""The methods for people, as a game gets them by default."""

import jax
import jax.numpy as jnp
import pytest

from envs_jax import InputError
from examples.pig import Pig
from tests.toy import Pile, Trio

KEY = jax.random.key(0)


def test_a_position_is_listed_played_drawn_and_read():
    env = Pile()
    state = env.load(env.dump(env.position(2)))
    assert env.moves(state) == ["0", "1"]
    with pytest.raises(ValueError, match="not a legal move"):
        env.play(state, "2")
    end = env.play(state, " 1 ")
    assert env.ending(end) == "The last move pays 1 to player 0 and -1 to player 1"
    assert env.moves(end) == []
    assert env.render(state)._repr_svg_().startswith("<svg")


@pytest.mark.parametrize("text", ["[1]", "5", "[0, false, [0, 0], 1e99]", "[" * 10**5], ids=len)
def test_other_text_is_no_position(text):
    with pytest.raises(InputError, match="not a position"):
        Pile().load(text)


def test_a_game_of_three_with_no_board_and_an_unused_key():
    env = Trio()
    state = env.init(KEY)
    assert env.read_moves(state, ["0"] * 7) == [(0,)] * 6
    state = env.load(env.dump(env.play(env.play(state, "1"), "2")))
    assert state.current_player == 2
    assert env.render(state).count("<rect") == 9


def test_a_roll_comes_from_the_key_of_whoever_plays():
    env = Pig()
    state = env.init(KEY)
    assert env.moves(state) == ["0", "1"]
    totals = {int(env.play(state, "0", jax.random.key(seed)).total) for seed in range(40)}
    assert totals == {0, 2, 3, 4, 5, 6}
    with pytest.raises(InputError, match="needs a random key"):
        env.play(state, "0")
    with pytest.raises(InputError, match="rolls in mid-game"):
        env.read_moves(state, ["0"])


def test_a_game_that_lists_its_own_moves_has_them_played_whole():
    class TwoAtOnce(Pile):
        def whole_moves(self, state):
            return {"both": (1, 0)}

    env = TwoAtOnce()
    assert env.play(env.position(9), "both", KEY).stones == 6


def test_a_move_of_several_decisions_stops_at_a_roll():
    class OneTurn(Pig):
        def mid_move(self, state):
            return state.current_player == 1

    env = OneTurn()
    # Holding is certain and leads on. Rolling may lead on too, but nobody knows that beforehand.
    state = env.init(KEY).replace(total=jnp.int32(5))
    assert env.moves(state) == ["0", "1 0", "1 1"]
    assert env.play(state, "1 1", KEY).current_player == 0
