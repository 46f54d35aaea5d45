"""Rules worked by hand with the example cards."""

import jax
import numpy as np
import pytest

from tests.envs_jax.yuxi.games import after, game, position, unit


def test_worked_fragment():
    env = game()
    state = position(
        hands=[
            ["Clay Guard", "Lantern Ghost", "Morning Mist", "Mist Deer", "Glutton"],
            ["Fire Dancer", "Siphon", "Plump Cap"],
        ]
    )
    for moves, score in [
        (["Clay Guard@b2"], [8, 0]),
        (["Fire Dancer@a1"], [8, 3]),
        (["Lantern Ghost@b1"], [11, 3]),
        (["Siphon@b1"], [0, 2]),
        (["Morning Mist@c3", "Mist Deer@c3"], [8, 2]),
        (["Plump Cap@b2"], [8, 5]),
        (["Glutton@a2"], [16, 2]),
    ]:
        for move in [*moves, "end"]:
            state = env.play(state, move)
        assert env.scores(state).tolist() == score
        if score == [8, 3]:
            assert after(state)["units"]["b2"]["armor"] == 1
    state = env.play(state, "end")
    assert not state.terminated
    end = after(env.play(state, "end", jax.random.key(0)))
    assert end["terminated"] and end["rewards"] == [1, -1] and 1 <= end["die_roll"] <= 6
    assert end["weather"] == {"c2": "fog", "b3": "fog", "c3": "fog"}
    assert end["graves"] == [
        ["Clay Guard", "Lantern Ghost", "Morning Mist"],
        ["Plump Cap", "Siphon"],
    ]


def test_a_death_in_wave_three_triggers_nothing():
    ghosts = {cell: unit("Lantern Ghost", 1) for cell in ("a1", "b1", "c1", "c2")}
    end = after(position(units=ghosts, hands=[["Siphon"], []]), "Siphon@a1")
    assert {cell: u["points"] for cell, u in end["units"].items()} == {"c2": 3}


def test_an_asleep_unit_triggers_nothing_even_on_death():
    units = {"a1": unit("Lantern Ghost", 1, rest=1), "b1": unit("Plump Cap", 1)}
    end = after(position(units=units, hands=[["Siphon"], []]), "Siphon@a1")
    assert end["units"]["b1"]["points"] == 3


def test_a_unit_played_on_ice_has_no_play_effect():
    units = {"a1": unit("Plump Cap", 1)}
    state = position(units=units, weather={"b1": "ice"}, hands=[["Fire Dancer"], []])
    assert after(state, "Fire Dancer@b1")["units"]["a1"]["points"] == 3
    assert after(state, "Fire Dancer@a2")["units"]["a1"]["points"] == 1


def test_fog_hides_an_enemy_from_aims_and_picks_and_ties_are_all_picked():
    units = {
        "b1": unit("Plump Cap", 1),
        "a2": unit("Watchdog", 1, points=2),
        "c2": unit("Lantern Ghost", 1, points=2),
    }
    state = position(units=units, weather={"b1": "fog"}, hands=[["Glutton", "Siphon"], []])
    assert [move for move in game().moves(state) if "Siphon" in move] == ["Siphon@a2", "Siphon@c2"]
    end = after(state, "Glutton@b2")
    # The dog's bite was read before it was eaten, and the eaten ghost does not strike.
    assert {cell: u["points"] for cell, u in end["units"].items()} == {"b1": 3, "b2": 5}


def test_turn_end_concerns_only_the_ending_player():
    units = {
        "a1": unit("Peddler", 0),
        "b1": unit("Peddler", 0, rest=2),
        "c1": unit("Peddler", 1),
        "a3": unit("Clay Guard", 0),
        "b3": unit("Plump Cap", 0),
    }
    weather = {"a3": "erosion", "b3": "thunder", "c1": "erosion"}
    end = after(position(units=units, weather=weather), "end")["units"]
    assert [end[cell]["money"] for cell in ("a1", "b1", "c1")] == [1, 0, 0]
    assert (end["b1"]["rest"], end["c1"]["points"], end["b3"]["charge"]) == (1, 3, 1)
    assert (end["a3"]["points"], end["a3"]["armor"]) == (7, 2)


def test_a_charged_unit_fires_in_wave_two_and_thunder_adds_damage():
    units = {"a1": unit("Storm Drum", 0, charge=1), "c1": unit("Watchdog", 1)}
    state = position(units=units, weather={"c1": "thunder"}, hands=[["Morning Mist"], []])
    end = after(state, "Morning Mist@a3")["units"]
    assert (end["a1"]["charge"], end["c1"]["points"]) == (0, 1)


def test_theft_and_behind_are_read_with_the_played_unit_on_the_board():
    for money, points in ((1, 4), (2, 6)):
        units = {"a1": unit("Peddler", 1, money=money)}
        end = after(position(units=units, hands=[["Cutpurse"], []]), "Cutpurse@b2")["units"]
        assert (end["b2"]["points"], end["b2"]["money"], end["a1"]["money"]) == (points, money, 0)


def test_a_turn_allows_one_main_card_and_two_quick_ones():
    env = game()
    state = position(hands=[["Morning Mist"] * 3 + ["Plump Cap"] * 2, []])
    assert env.legal_action_mask(state).sum() == 3
    for move in ("Morning Mist@a1", "Plump Cap@a1", "Morning Mist@a1"):
        state = env.play(state, move)
    assert env.moves(state) == ["end"]


def test_the_exchange_trades_places_once_and_only_at_the_start_of_a_turn():
    env = game()
    deck = ["Watchdog", "Peddler", "Glutton"]
    state = position(hands=[["Plump Cap", "Morning Mist"], []], decks=[deck, []])
    end = after(state, " SWAP  plump cap 2 ")
    assert end["hands"][0] == ["Peddler", "Morning Mist"]
    assert end["decks"][0] == ["Watchdog", "Plump Cap", "Glutton"]
    for move in ("swap Plump Cap 1", "morning mist @ B2"):
        assert not any(m.startswith("swap") for m in env.moves(env.play(state, move)))
    with pytest.raises(ValueError, match="not a legal move"):
        env.play(state, "swap Plump Cap 3")


def test_a_full_hand_skips_its_draw():
    for held in (6, 7):
        end = after(position(hands=[[], ["Peddler"] * held], decks=[[], ["Glutton"] * 2]), "end")
        assert (len(end["hands"][1]), len(end["decks"][1])) == (7, held - 5)


def test_a_full_board_or_the_last_round_ends_the_game():
    full = {column + row: unit("Plump Cap", 0) for column in "abc" for row in "123"}
    assert after(position(units=full), "end")["terminated"]
    assert after(position(round=8, starter=1, current_player=0), "end")["terminated"]
    assert not after(position(round=8, starter=1, current_player=1), "end")["terminated"]


@pytest.mark.parametrize(
    ("die", "starter", "reward"),
    [
        ("first", 0, 1 / 6),
        ("first", 1, -1),
        pytest.param("second", 1, 1 / 6, marks=pytest.mark.slow),
        pytest.param("neither", 0, -1, marks=pytest.mark.slow),
    ],
)
def test_without_a_key_the_die_pays_its_mean(die, starter, reward):
    env = game() if die == "first" else game(die=die)
    state = position(
        env, units={"a1": unit("Plump Cap", 1)}, starter=starter, last_turn_passed=True
    )
    np.testing.assert_allclose(env.play(state, "end").rewards, [reward, -reward], rtol=1e-6)


def test_with_a_key_the_die_is_rolled():
    state = position(units={"a1": unit("Plump Cap", 1)}, last_turn_passed=True)
    ends = [game().play(state, "end", jax.random.key(seed)) for seed in range(40)]
    outcomes = {(int(end.die_roll), float(end.rewards[0])) for end in ends}
    assert outcomes == {(1, -1), (2, -1), (3, 0), (4, 1), (5, 1), (6, 1)}
    assert {game().ending(end) for end in ends if 2 <= end.die_roll <= 4} == {
        "Both players passed: player 1 wins 3 to 2, counting player 0's roll of 2",
        "Both players passed: a draw at 3 each, counting player 0's roll of 3",
        "Both players passed: player 0 wins 4 to 3, counting player 0's roll of 4",
    }


def test_each_ending_is_named():
    env, full = game(), {column + row: unit("Plump Cap", 0) for column in "abc" for row in "123"}
    assert env.ending(position(units=full)) == "The game is not over"
    filled = env.play(position(units=full), "end")
    assert env.ending(filled) == "The board is full: it stands 27 to 0 before player 0's roll"
    no_die = filled.replace(die_sign=0 * filled.die_sign)
    assert env.ending(no_die) == "The board is full: player 0 wins 27 to 0"
    last = env.play(position(round=8, starter=1, current_player=0), "end")
    assert env.ending(last) == "Round 8 was the last: it stands 0 to 0 before player 1's roll"
