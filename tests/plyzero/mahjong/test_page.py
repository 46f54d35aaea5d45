import dataclasses
import math
import re

import pytest

from envs_jax.mahjong import render, scoring
from plyzero.mahjong.page import MahjongPage
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.serve.positions import Position
from tests.envs_jax.mahjong import hands
from tests.envs_jax.mahjong.hands import ENV
from tests.envs_jax.mahjong.test_rules import MAY_CHI, MAY_WIN, NOTHING, after_a_five, play
from tests.plyzero.pages import assert_clickable

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page():
    return MahjongPage(UserFiles())


def positions(seed):
    states, actions = hands.played(seed)
    line = [Position(ENV, states[0], returns=states[0].rewards)]
    for state, action in zip(states[1:], actions, strict=True):
        before = line[-1]
        move = ENV.move_text(before.state, [action])
        line.append(Position(ENV, state, move, before, returns=before.returns + state.rewards))
    return line


def test_a_winning_hand_lies_open_and_its_worth_explains_the_payment(page):
    ends = [end for seed in range(10) if (end := positions(seed)[-1]).move in ("ron", "tsumo")]
    assert {end.move for end in ends} == {"ron", "tsumo"}
    for end in ends:
        before, winner = end.before.state, end.before.mover
        viewer, tile = (winner + 1) % 4, before.target if end.move == "ron" else before.last_draw
        laid = render.lay_out(end.state, viewer)
        assert (winner, tile) in [(t.player, t.tile) for t in laid if t.place.name == "WINNING"]
        assert all(t.tile >= 0 for t in laid if t.player == winner and t.place.name == "HAND")

        yaku, dora, han, fu = scoring.worth(before)
        limit = 2000 if han < 6 else 3000 if han < 8 else 4000
        due = min(fu * 2 ** (han + 2), limit) * (6 if winner == before.dealer else 4)
        paid = end.state.rewards[winner] - 10 * before.kyotaku
        assert yaku and 0 <= dora <= han - len(yaku) and 0 <= paid - math.ceil(due / 100) <= 2
        assert ("riichi" in " ".join(yaku)) == before.riichi[winner]
        line = page.ending(end, Viewer(viewer, revealed=True)).sums[winner]
        assert re.fullmatch(rf"\+.* points, for {yaku[0]}.* \({han} han, {fu} fu\)", line)


def test_a_ron_is_shown_only_once_the_last_claim_is_answered():
    offered = after_a_five(MAY_CHI, MAY_WIN, NOTHING)
    assert scoring.worth(offered).yaku == ["all simples"]

    def winning(*moves):
        laid = render.lay_out(play(offered, *moves), 2)
        return [(t.player, t.tile) for t in laid if t.place.name == "WINNING"]

    assert winning("ron") == [] and winning("ron", "pass") == [(1, 4)]


def test_tiles_explain_themselves_and_other_hands_open_only_after_the_game(page):
    lines = map(positions, range(10))
    shown = next(p for line in lines for p in line if p.state.riichi.any() and p.state.pon.any())
    viewer = Viewer(shown.mover)
    assert_clickable(page, shown, viewer)
    board = page.scene(shown, viewer).board
    said = " ".join(tile.text for tile in board.tiles)
    assert [tile.spot for tile in board.tiles] == list(board.spots)
    assert "Dimmed, since" in said and "Ringed in yellow" in said
    revealed = page.scene(shown, dataclasses.replace(viewer, revealed=True)).board
    for tiles, seen in (board.tiles, False), (revealed.tiles, True):
        others = [t for t in tiles if t.owner != viewer.seat and t.text == "In the hand."]
        assert {tile.title != "Face down" for tile in others} == {seen}
