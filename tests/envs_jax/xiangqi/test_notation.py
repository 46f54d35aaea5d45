import re

import pytest

from envs_jax import InputError
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.notation import iccs, read_move, readings, write_move
from tests.envs_jax.xiangqi.host_games import STARTS, board_of, random_record

TWO_FILES = "3k5/9/2P3P2/2P3P2/9/9/9/9/9/4K4 w"
TANDEM = "3k5/9/9/9/4P4/9/4P4/9/9/4K4 w"
THREE = "3k5/9/2P6/2P6/2P6/9/9/9/9/4K4 w"
BLACK_ROOKS = "3k5/r8/9/r8/9/9/9/9/9/4K4 b"


@pytest.mark.parametrize(
    ("start", "move", "wxf", "chinese"),
    [
        (fen.START, "h2e2", "C2=5", "炮二平五"),
        (fen.START, "b0c2", "H8+7", "马八进七"),
        (fen.START.replace(" w", " b"), "h9g7", "H8+7", "马８进７"),
        (TWO_FILES, "c7b7", "17=8", "三兵平八"),
        (TWO_FILES, "g7h7", "13=2", "一兵平二"),
        (TWO_FILES, "c6b6", "27=8", "四兵平八"),
        (TANDEM, "e3e4", "P-+1", "后兵进一"),
        (THREE, "c6d6", "27=6", "中兵平六"),
        (BLACK_ROOKS, "a6a2", "R++4", "前车进４"),
        ("4k4/9/9/9/9/9/9/3A5/9/3A1K3 w", "d2e1", "A6-5", "仕六退五"),
    ],
)
def test_moves_are_written_and_read(start, move, wxf, chinese):
    board = board_of(start)
    points = read_move(board, move)
    assert [write_move(board, points, name) for name in ("wxf", "chinese")] == [wxf, chinese]
    assert read_move(board, wxf) == read_move(board, chinese) == points


@pytest.mark.parametrize(
    ("start", "move", "spellings"),
    [
        (fen.START, "h2e2", "H2-E2 H2E2 C2.5 c2=5 Ｃ２＝５ 砲二平五 包2平5 Che2 Ch2e2 Ch2-e2"),
        (fen.START, "h0g2", "N2+3 傌二進三 Hg2 Ng2"),
        (fen.START, "c3c4", "c4 Pc4 P7+1"),
        (fen.START, "h2h9", "Cxh9 C2+7"),
        (TANDEM, "e5e6", "前兵进一 +P+1 P++1 兵前进一 一兵进一 Pa+1"),
        (TWO_FILES, "c7b7", "前七平八 前兵七平八 +7=8 Pc=8"),
        (THREE, "c6d6", "二兵平六 P.=6 中七平六"),
        (BLACK_ROOKS, "a8b8", "後車平2 -r.2 r-=2 R8b8 Rb8"),
        (BLACK_ROOKS, "a6a2", "车1进4"),
    ],
)
def test_other_spellings(start, move, spellings):
    for text in spellings.split():
        assert iccs(*read_move(board_of(start), text)) == move, text


def test_ranks_may_count_from_one():
    assert iccs(*readings(board_of(fen.START), "Cxh10", first_rank=1)[0]) == "h2h9"


@pytest.mark.parametrize(
    ("start", "text", "fault"),
    [
        (TANDEM, "兵五进一", "ambiguous: e3e4 or e5e6"),
        (fen.START, "Ce2", "ambiguous"),
        (fen.START, "前炮平五", "not a legal move for Red"),
        (fen.START, "h9g7", "not a legal move for Red"),
        (fen.START, "a0a10", "not a legal move"),
        (fen.START, "炮二飞五", "cannot read"),
    ],
)
def test_bad_moves(start, text, fault):
    with pytest.raises(InputError, match=fault):
        read_move(board_of(start), text)


@pytest.mark.parametrize("start", STARTS)
def test_every_legal_move_reads_back_in_every_notation(start):
    board = board_of(start)
    for played in random_record(0, start, plies=40).moves:
        for move in board.legal_moves():
            for notation in ("iccs", "wxf", "chinese"):
                assert read_move(board, write_move(board, move, notation)) == move
        board.push(*read_move(board, played))


@pytest.mark.parametrize("start", STARTS)
def test_wxf_as_pyffish_writes_it_is_read(start):
    pyffish = pytest.importorskip("pyffish")
    board = board_of(start)
    for move in board.legal_moves():
        from_one = re.sub("[0-9]", lambda rank: str(int(rank[0]) + 1), iccs(*move))
        text = pyffish.get_san("xiangqi", start, from_one, False, pyffish.NOTATION_XIANGQI_WXF)
        assert read_move(board, text) == move, text
