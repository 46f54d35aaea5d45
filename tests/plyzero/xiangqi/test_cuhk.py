import functools

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.xiangqi import board as host
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.tables import SLOTS
from plyzero.agents.batching import take
from plyzero.xiangqi.players.cuhk import boards, players, selection
from plyzero.xiangqi.players.cuhk.boards import Board

ENV = envs_jax.make("xiangqi")


@pytest.fixture(scope="module")
def states():
    luck, board, texts = np.random.default_rng(0), host.Board(*fen.parse("startpos")[:2]), []
    for _ in range(78):
        moves = list(board.legal_moves())
        board.push(*moves[luck.integers(len(moves))])
        texts.append(fen.write(fen.Position(tuple(board.points), board.player)))
    return jax.tree.map(lambda *x: np.stack(x), *map(ENV.load, texts[::7]))


def plain_features(position):
    """The paper's list, written the slow way."""
    points, kinds = position.board, (KING, ROOK, CANNON, HORSE, ELEPHANT, ADVISOR, SOLDIER)
    scan = [9 * rank + file for rank in range(9, -1, -1) for file in range(9)]
    counts, slots, moves, control = [], [], [], np.zeros(90)
    for player, sign in enumerate((1, -1)):
        legal = list(host.Board(points, player).legal_moves())
        for kind, most in zip(kinds, (1, 2, 2, 2, 2, 2, 5), strict=True):
            cells = [cell for cell in scan if points[cell] == sign * kind]
            counts.append(len(cells))
            slots += [x for c in cells for x in (1, 10 - c // 9, c % 9 + 1)] + [0] * 3 * (
                most - len(cells)
            )
            if kind in (ROOK, CANNON, HORSE):
                moves += [sum(m[0] == c for m in legal) / 4 for c in cells] + [0] * (
                    most - len(cells)
                )
            for cell in cells:
                for target, passed in host.STEPS[sign * kind][cell].items():
                    if sum(points[p] != 0 for p in passed) == (kind == CANNON):
                        control[target] += 1 if player == position.player else -1
    return [1 - 2 * position.player, *counts, *slots, *moves, *control[scan]]


@pytest.mark.slow
def test_the_213_features_are_the_papers(states):
    found = jax.jit(jax.vmap(boards.features))(Board.of(states))
    quiet = np.flatnonzero(~states.in_check)
    assert found.shape[1] == 213 and set(states.current_player[quiet]) == {0, 1}
    for n in quiet:
        assert found[n].tolist() == plain_features(fen.parse(ENV.dump(take(states, n))))


@pytest.mark.slow
def test_the_planes_are_the_papers():
    state = ENV.play(ENV.load("startpos"), "h2e2")
    (action,) = ENV.whole_moves(state)["h9g7"]
    planes = np.asarray(jax.jit(boards.move_planes)(Board.of(state), SLOTS.piece[action]))
    seen = -np.array(fen.parse(ENV.dump(state)).board)[::-1].reshape(10, 9)
    kinds = ADVISOR, ELEPHANT, CANNON, KING, HORSE, SOLDIER, ROOK
    expected = [
        np.sign(seen),
        *(np.sign(seen) * (abs(seen) == kind) for kind in kinds),
        np.full((10, 9), -1),
    ]
    expected[8][0, 1], expected[8][2, [0, 2]] = 1, 2
    np.testing.assert_array_equal(planes, np.stack(expected, axis=-1))


def plain_candidates(selectors, board, width):
    by_piece, found = selection.piece_odds(selectors, board)[0], []
    for piece in np.argsort(-by_piece):
        if found and by_piece[piece] < width.threshold:
            break
        actions, odds = (x[0] for x in selection.move_odds(selectors, board, np.array([piece])))
        for slot in np.argsort(-odds)[: width.quotas[SLOTS.kind[actions[0]] - 1]]:
            if not found or odds[slot] >= width.threshold:
                found.append(int(actions[slot]))
    return found[: width.moves]


@pytest.mark.slow
def test_candidates_follow_the_threshold_the_quotas_and_the_breadth(states):
    selectors, all_boards = players.Reinforced().selectors, Board.of(states)
    for width in (*players.Minimax.widths[:2], players.FOUR_PIECES):
        found = selection.candidates(selectors, all_boards, width)
        assert states.legal[found.board, found.action].all()
        for n in range(len(states.legal)):
            expected = plain_candidates(selectors, take(all_boards, [n]), width)
            assert found.action[found.board == n].tolist() == expected


@pytest.mark.slow
def test_minimax_picks_the_move_of_a_plain_recursion(states):
    player = players.Minimax()
    player.widths = [width._replace(moves=3) for width in player.widths]

    def scores(board, ply):
        actions = plain_candidates(player.selectors, board, player.widths[ply])
        return {a: -value(players.step(board, np.array([a])), ply + 1) for a in actions}

    def value(board, ply):
        if not board.legal.any():
            return -1000 + ply
        if ply == 3:
            return players.evaluate(player.evaluator, board)[0] * (1 - 2 * board.current_player[0])
        return max(scores(board, ply).values())

    for n, action in enumerate(player.act(ENV, take(states, slice(4)), jax.random.key(0))):
        plain = scores(take(Board.of(states), [n]), 0)
        assert plain[action] == pytest.approx(max(plain.values()), abs=1e-2)


@pytest.mark.slow
def test_the_shipped_evaluator_knows_who_is_a_rook_up():
    red_up = "2bakab2/9/4n4/p3p3p/9/9/P3P3P/4N4/3R5/2BAKAB2"
    black_up = "2bakab2/3r5/4n4/p3p3p/9/9/P3P3P/4N4/9/2BAKAB2"
    texts = [f"{board} {mover}" for board in (red_up, black_up) for mover in "wb"]
    both = jax.tree.map(lambda *x: np.stack(x), *(Board.of(ENV.load(text)) for text in texts))
    red, black = players.evaluate(players.Evaluating().evaluator, both).reshape(2, 2)
    assert red.min() > 50 and black.max() < -50


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["001", "018", "018.1"])
def test_each_version_beats_random_in_the_arena(version):
    assert plyzero.match("xiangqi", f"cuhk-{version}", "random", games=100).score_low > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("version", ["001", "018", "018.1"])
def test_each_version_opens_as_masters_do(version):
    start = ENV.load("startpos")
    agent = plyzero.make_agent(f"cuhk-{version}", ENV)
    move = ENV.move_text(start, agent.act(ENV, take(start, None), jax.random.key(0)))
    assert move in ("h2e2", "b2e2", "c3c4", "g3g4", "c0e2", "g0e2", "b0c2", "h0g2", "h2d2", "h2f2")


def test_a_folder_without_weights_is_refused(tmp_path):
    make = functools.partial(plyzero.make_agent, env=ENV)
    with pytest.raises(InputError, match=r"018\.safetensors: no such file"):
        make(f"cuhk-018.2:weights={tmp_path}")
    (tmp_path / players.SUPERVISED).write_bytes((players.SHIPPED / players.EVALUATOR).read_bytes())
    with pytest.raises(InputError, match="holds Evaluator weights, not Selector"):
        make(f"cuhk-001:weights={tmp_path}")
