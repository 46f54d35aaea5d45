"""The contract, the options, the observation and what stays hidden."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
from envs_jax.yuxi import Yuxi, belief, files
from envs_jax.yuxi.cards import Deck
from envs_jax.yuxi.state import END_TURN, FIRST_CELL
from envs_jax.yuxi.tables import build_tables
from tests.envs_jax.yuxi.games import game, live_positions, pick, position, resample, unit


@jax.jit
def view(env, state, player):
    return env.observe(state, player)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(("3x3", "none", True), marks=pytest.mark.exhaustive),
        pytest.param(("4x4", "first", False), marks=pytest.mark.exhaustive),
        pytest.param(("6x4", "second", True), marks=pytest.mark.slow),
    ],
)
def test_keeps_the_contract(options):
    envs_jax.check(game(*options), games=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "4x6"}, "unknown Yuxi board"),
        ({"board": "3x3", "die": "frist"}, "did you mean 'first'"),
        ({"board": "3x3", "exchange": "no"}, "true or false"),
        ({"board": "3x3", "cards": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(envs_jax.InputError, match=message):
        Yuxi(**options)


def test_edited_and_added_cards_compile_nothing_again(tmp_path):
    text = files.SHIPPED_CARDS.read_text("utf-8").replace("points = 3", "points = 7", 1)
    path = tmp_path / "cards.toml"
    path.write_text(text + '\n[[card]]\nname = "Pebble"\npoints = 11\n', "utf-8")
    edited = Yuxi("3x3", cards=path, exchange=True)

    @jax.jit
    @chex.assert_max_traces(n=1)
    def score(env, state):
        return env.scores(env.step(state, FIRST_CELL))[0]

    for env, card, points in (
        (game(), "Plump Cap", 3),
        (edited, "Plump Cap", 7),
        (edited, "Pebble", 11),
    ):
        assert score(env, position(env, hands=[[card], []], chosen=card)) == points


def test_one_network_fits_every_board_and_option():
    shapes = set()
    for env in (game(), game("4x4", "first", False), game("6x4")):
        seen = jax.eval_shape(env.observe, position(env))
        assert seen.planes.shape[:2] == (env.board.rows, env.board.columns)
        shapes.add((seen.planes.shape[2], seen.vector.shape, seen.items.shape))
    assert shapes == {(100, (28,), (13, 130))}


def test_chosen_decks_get_the_same_deal():
    env, start = game(), jax.jit(game().init_with_decks)
    first, second = (start(np.int32(decks), jax.random.key(1)) for decks in ([3, 5], [3, 9]))
    assert second.deck_numbers.tolist() == [3, 9] and first.starter == second.starter
    assert (first.decks[0] == second.decks[0]).all()
    cards = np.concatenate([second.hands[1], second.decks[1]])
    assert tuple(sorted(cards[cards >= 0])) == env.decks[9].cards
    assert (second.hands >= 0).sum(1).tolist() == ([5, 4] if second.starter == 0 else [4, 5])


def test_counts_and_items_describe_each_zone():
    env = game()
    state = position(
        units={"a1": unit("Peddler", 0), "b1": unit("Glutton", 1)},
        hands=[["Plump Cap", "Plump Cap"], ["Watchdog"]],
        decks=[["Watchdog", "Peddler", "Siphon"], ["Glutton"]],
        graves=[["Peddler"], []],
    )
    seen = jax.device_get(view(env, state, 0))
    zones = [{env.cards[c].name: row[c] for c in np.flatnonzero(row)} for row in seen.counts]
    deck = {"Watchdog": 1, "Peddler": 1, "Siphon": 1}
    assert zones == [{"Plump Cap": 2}, deck, {"Peddler": 1}, {}]
    assert np.flatnonzero(seen.items.any(axis=1)).tolist() == [0, 1, 8, 9, 10, 11]
    features = env.tables.card_features
    mean = features[np.flatnonzero(seen.counts[1])].mean(axis=0)
    np.testing.assert_allclose(seen.items[10, -len(mean) :], mean, atol=1e-6)


def test_a_player_sees_neither_the_enemys_cards_nor_their_exchange_nor_their_choice():
    env = game()
    own = {"hands": ["Glutton"], "decks": ["Peddler", "Siphon", "Watchdog", "Mist Deer"]}
    state = position(
        hands=[["Plump Cap", "Watchdog"], own["hands"]],
        decks=[["Clay Guard", "Siphon"], own["decks"]],
    )
    swapped = env.play(state, "swap Watchdog 1")
    reordered = state.replace(decks=state.decks.at[1, 2:4].set(state.decks[1, 3:1:-1]))
    for other in (swapped, swapped.replace(chosen=jnp.int32(1)), reordered):
        chex.assert_trees_all_equal(view(env, other, 1), view(env, state, 1))
    assert (view(env, swapped, 0).items != view(env, state, 0).items).any()


def test_resampling_keeps_what_the_mover_knows_and_forgets_the_rest():
    env = game()
    states, _ = live_positions(env)
    worlds = jax.device_get(resample(env, states, jax.random.key(0)))
    chex.assert_trees_all_equal(*(resample(env, s, jax.random.key(1)) for s in (states, worlds)))
    assert 0.2 < (worlds.deck_numbers != states.deck_numbers).any(axis=1).mean() < 1
    for index, mover in enumerate(states.current_player):
        state, world = pick((states, worlds), index)
        chex.assert_trees_all_equal(view(env, world, mover), view(env, state, mover))
        for player in range(2):
            cards = np.concatenate([world.hands[player], world.decks[player], world.played[player]])
            assert tuple(sorted(cards[cards >= 0])) == env.decks[world.deck_numbers[player]].cards


def test_resampling_deals_a_hand_when_no_known_deck_fits():
    env = game()
    state = position(
        hands=[[], ["Glutton"] * 7], decks=[[], ["Glutton"] * 10], graves=[[], ["Peddler"] * 5]
    )
    states = jax.tree.map(lambda leaf: np.stack([leaf] * 256), state)
    worlds = jax.device_get(resample(env, states, jax.random.key(0)))
    assert ((worlds.hands[:, 1] >= 0).sum(1) == 7).all()
    assert ((worlds.decks[:, 1] >= 0).sum(1) == 10).all()
    copies = [deck.cards.count(int(state.played[1, 0])) for deck in env.decks]
    assert {copies[number] for number in worlds.deck_numbers[:, 1]} == {max(copies)}


def test_decks_are_weighted_by_the_ways_to_draw_the_cards_seen():
    env = game()
    lists = [(0, 0, 0, 1), (0, 0, 1, 1), (0, 1, 2, 2)]
    board = dataclasses.replace(env.board, deck_size=4)
    tables = build_tables(env.cards, [Deck("", cards) for cards in lists], board)
    posterior = jax.jit(belief.deck_posterior)
    for seen, ways in (([-1] * 3, [1, 1, 1]), ([0, 0, 1], [6, 4, 0]), ([0, 5, -1], [3, 2, 1])):
        chances = posterior(tables, np.int16(seen))
        np.testing.assert_allclose(chances[:3], np.divide(ways, sum(ways)), rtol=1e-6)


def test_action_features_foresee_the_swing_of_a_play():
    env = game()
    units = {
        "a1": unit("Plump Cap", 1),
        "c1": unit("Peddler", 1, points=2, money=4),
        "b3": unit("Clay Guard", 1, armor=2),
        "c3": unit("Mist Deer", 0),
    }
    hand = ["Glutton", "Mist Deer", "Fire Dancer", "Cutpurse", "Siphon"]
    state = position(units=units, weather={"b2": "fog", "a1": "thunder"}, hands=[hand, []])
    describe, actions = jax.jit(env.describe_actions), np.arange(env.num_actions)
    by_card = describe(state, actions)
    assert (by_card.kind[END_TURN], by_card.item[END_TURN]) == (1, -1)
    swings = {}
    for move, path in env.whole_moves(state).items():
        if move != "end":
            mine, theirs = np.subtract(env.scores(env.play(state, move)), env.scores(state))
            described = describe(state.replace(chosen=jnp.int32(path[0])), actions)
            np.testing.assert_allclose(described.features[path[1], :2] * 5, [mine, theirs], 1e-5)
            assert described.destination[path[1]] == path[1] - FIRST_CELL
            swings.setdefault(path[0], []).append(mine - theirs)
    best = [max(swings[slot]) for slot in range(len(hand))]
    np.testing.assert_allclose(by_card.features[: len(hand), 2] * 5, best, 1e-5)


def test_the_heuristic_counts_the_mean_of_the_die():
    env = game()
    leads = [
        float(env.heuristic(position(units={"a1": unit("Plump Cap", 1, points=points)})))
        for points in (3, 4)
    ]
    assert leads[0] == -leads[1] > 0
