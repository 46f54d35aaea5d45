from collections import Counter

import jax
import numpy as np
import pytest
from scipy import stats

from plyzero.tactics.players import jit, kernel, playouts
from plyzero.tactics.players.position import set_up
from plyzero.tactics.players.whole_moves import decisions
from tests.plyzero.tactics.small_maps import Blank, legal, random_map, step


@jit.numba.njit
def play(board, position, move):
    kernel.play(board, position, move)
    return kernel.is_over(board, position), kernel.result(board, position)


@jit.numba.njit
def draw(board, position, policy, seed, moves):
    for index in range(len(moves)):
        moves[index] = playouts.random_move(board, position, policy, seed)


def whole_moves(state):
    state = jax.device_get(state)
    units = np.flatnonzero(legal(state)) if state.selected < 0 else [int(state.selected)]
    masks = {unit: legal(state.replace(selected=np.int32(unit))) for unit in units}
    return sorted((unit, order) for unit in units for order in np.flatnonzero(masks[unit]))


@pytest.mark.parametrize(
    ("height", "width", "slots", "games"),
    [
        (3, 3, 2, 100),
        pytest.param(8, 8, 6, 8, marks=pytest.mark.slow),
        pytest.param(9, 13, 6, 6, marks=pytest.mark.slow),
        pytest.param(30, 30, 31, 3, marks=pytest.mark.exhaustive),
    ],
)
def test_random_games_match_the_jax_rules(height, width, slots, games):
    env, rng, results = Blank(height, width, slots), np.random.default_rng(1), set()
    for game in range(games):
        red = slots if game == 0 else int(rng.integers(1, slots + 1))
        armies = red, int(rng.integers(1, min(slots, 32 - red) + 1))
        text = random_map(rng, height, width, armies, 8, most_hp=10 if game % 3 else 999)
        state = jax.device_get(env.load(text))
        setup = set_up(state)._replace(selected=-1)
        while not state.terminated:
            moves = kernel.legal_moves(setup)
            assert sorted(decisions(state, move) for move in moves) == whole_moves(state)
            attacks = [move for move in moves if kernel.unpack_move(move)[2] >= 0]
            move = rng.choice(attacks if attacks and rng.random() < 0.7 else moves)
            for action in decisions(state, move)[int(state.selected >= 0) :]:
                state = jax.device_get(step(state, action))
            over, result = play(setup.board, setup.position, move)
            assert over == state.terminated
            for field in ("hp", "cell", "alive", "occupied", *([] if over else ["turn", "ready"])):
                assert np.array_equal(setup.position[field], set_up(state).position[field])
            if over:
                assert result == state.rewards[0]
                results.add(result)
    assert games < 100 or results == {-1, 0, 1}


def chances(setup, policy):
    """What a playout policy should do, from the lists of legal moves."""
    moves, useful = kernel.legal_moves(setup), kernel.legal_moves(setup, harmless=False)
    attacks = [move for move in moves if kernel.unpack_move(move)[2] >= 0]
    if policy == playouts.ATTACK_FIRST:
        return dict.fromkeys(attacks or moves, 1 / len(attacks or moves))
    expected = Counter({move: 0.8 / len(attacks) for move in attacks})
    units = Counter(kernel.unpack_move(move)[0] for move in useful)
    for move in useful:
        expected[move] += (0.2 if attacks else 1) / len(units) / units[kernel.unpack_move(move)[0]]
    return expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "size", [(8, 8, 6), pytest.param((9, 13, 6), marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize("policy", [playouts.M_UCT, playouts.ATTACK_FIRST])
def test_playouts_draw_moves_with_the_stated_chances(size, policy):
    env, rng = Blank(*size), np.random.default_rng(2)
    drawn, seed, harmless = np.empty(20_000, np.int64), np.array([3], np.uint64), 0
    for game in range(20):
        text = random_map(rng, *size[:2], (2 + game % 5, 1 + game % 6), 8)
        setup = set_up(jax.device_get(env.load(text)))
        expected = chances(setup, policy)
        draw(setup.board, setup.position, policy, seed, drawn)
        counts = Counter(drawn.tolist())
        assert counts.keys() <= expected.keys()
        observed, wanted = zip(
            *((counts[m], p * len(drawn)) for m, p in expected.items()), strict=True
        )
        assert len(expected) == 1 or stats.chisquare(observed, wanted).pvalue > 1e-4
        harmless += len(kernel.legal_moves(setup)) - len(kernel.legal_moves(setup, harmless=False))
    assert harmless
