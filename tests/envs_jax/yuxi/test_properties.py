"""What holds throughout seeded random games."""

from collections import Counter

import chex
import jax
import numpy as np
import pytest

from envs_jax.yuxi import snapshot
from envs_jax.yuxi.state import Cells
from tests.envs_jax.yuxi.games import game, live_positions, most_decisions, pick, random_games


@pytest.fixture(
    params=[
        "3x3",
        pytest.param("4x4", marks=pytest.mark.exhaustive),
        pytest.param("6x4", marks=pytest.mark.slow),
    ]
)
def env(request):
    return game() if request.param == "3x3" else game(request.param)


def test_cards_are_conserved(env):
    states, _ = random_games(env)
    for index in list(np.ndindex(states.turn.shape))[::7]:
        state = pick(states, index)
        for player, grave in enumerate(snapshot.graves(state)):
            units = state.units[state.attributes[0] == player]
            cards = Counter([*grave, *units, *state.hands[player], *state.decks[player]])
            del cards[-1]
            assert cards == Counter(env.decks[state.deck_numbers[player]].cards)


def test_counters_stay_in_range(env):
    states, _ = random_games(env)
    cells = Cells(states.units, *np.moveaxis(states.attributes, 2, 0))
    assert ((cells.points >= 1) & (cells.points <= 99))[cells.occupied].all()
    for counter in (cells.armor, cells.money, cells.cd, cells.charge, cells.rest):
        assert counter.min() == 0 and 0 < counter.max() <= 9
    assert not np.any(np.array(cells[1:-1])[:, ~cells.occupied])
    assert set(np.unique(cells.weather)) == set(range(5))
    assert (np.diff(states.hands.astype(np.uint16).astype(int)) >= 0).all()


def test_games_end_within_the_bound(env):
    states, _ = random_games(env)
    assert most_decisions(env) == {"3x3": 128, "4x4": 224, "6x4": 320}[env.board.name]
    assert states.terminated[most_decisions(env)].all()
    assert states.turn.max() < 2 * env.board.round_limit
    for turns, over in zip(states.turn.T, states.terminated.T, strict=True):
        assert np.bincount(turns[~over]).max() <= 8


def test_mirrored_positions_play_alike(env):
    @jax.jit
    @jax.vmap
    def play_twin(state, action, symmetry):
        twin_action = env.transform_actions(state, action[None], symmetry)[0]
        return env.step(env.transform(state, symmetry), twin_action)

    states, actions = live_positions(env)
    identity = np.zeros(len(actions), np.int32)
    plain = play_twin(states, actions, identity)
    transform = jax.jit(jax.vmap(env.transform))
    for symmetry in range(1, env.num_symmetries):
        expected = transform(plain, identity + symmetry)
        assert (expected.units != plain.units).any()
        chex.assert_trees_all_equal(play_twin(states, actions, identity + symmetry), expected)


def test_a_snapshot_loads_to_the_same_game(env):
    states, _ = random_games(env)
    games = [pick(states, (slice(None), number)) for number in range(3)]
    for history in games:
        assert history.may_swap.any() and (history.chosen >= 0).any()
        for decision in range(np.argmax(history.terminated) + 2):
            state = pick(history, decision)
            chex.assert_trees_all_equal(env.load(env.dump(state)), state, strict=True)
