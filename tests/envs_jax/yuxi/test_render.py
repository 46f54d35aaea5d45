import copy
import dataclasses
from xml.etree import ElementTree

import pytest

from envs_jax import InputError
from tests.envs_jax.yuxi.games import game, position, unit


def words(picture):
    return " ".join(ElementTree.fromstring(picture).itertext())


def example(env, enemy=("Cutpurse", "Hailstorm"), deck=("Peddler", "Siphon", "Glutton")):
    return position(
        env,
        units={"b2": unit("Fire Dancer", 1, money=2, rest=1)},
        weather={"b2": "thunder"},
        hands=[["Watchdog"], [enemy[0]]],
        decks=[deck, [enemy[1]]],
    )


def test_shows_the_board_and_the_viewers_cards_with_their_text():
    text = words(game().render(example(game())))
    for part in ("b2, thunder", "3 points, +2 money, rest 1", "Watchdog", "When played", "score 5"):
        assert part in text
    assert "Cutpurse" not in text and "Hailstorm" not in text
    assert "Cutpurse" in words(game().render(example(game()), 1))


@pytest.mark.parametrize("exchange", [False, True])
def test_shows_nothing_hidden(exchange):
    env = game(exchange=exchange)
    picture = env.render(example(env))
    assert picture == env.render(example(env, enemy=("Plum Wine", "Clay Guard")))
    other_top = env.render(example(env, deck=("Glutton", "Siphon", "Peddler")))
    assert (picture != other_top) == exchange


def test_names_stay_text():
    env = copy.copy(game())
    state = example(env)
    env.cards = [dataclasses.replace(card, name='<b x="1">&') for card in env.cards]
    assert '<b x="1">&' in words(env.render(state))


def test_there_are_two_players():
    with pytest.raises(InputError, match="0 or 1"):
        game().render(example(game()), 2)
