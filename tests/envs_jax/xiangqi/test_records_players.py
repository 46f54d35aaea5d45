"""Shapes that players' files have, and that could be misread without a word."""

import io
import zipfile

import pytest

from envs_jax.xiangqi import fen, records
from envs_jax.xiangqi.records import Record
from tests.envs_jax.xiangqi.host_games import random_record
from tests.envs_jax.xiangqi.test_records import CHINESE, OPENING, dhtmlxq, lines

WON = Record(fen.START, tuple(OPENING.split()), "1-0")
LONGER = f"{OPENING} i0h0 g6g5 h0h6 b9c7"
ROOK_ON_A1 = "4k4/9/9/9/9/9/9/9/R8/3K5 w - - 0 1"
ROOK_ON_A5 = "4k4/9/9/9/R8/9/9/9/9/3K5 {} - - 0 1"
SOLDIERS = "3k5/9/9/4P4/9/4P4/9/9/9/5K3 w - - 0 1"
DIGITS = "7747706279678070"


@pytest.mark.parametrize(
    "script",
    [
        f"var DhtmlXQ_movelist = '[DhtmlXQ_movelist]{DIGITS}[/DhtmlXQ_movelist]';",
        f"var DhtmlXQ_movelist = '[0_2_1]7242[/0_2_1][0_1_0]{DIGITS}[/0_1_0]';",
        f'DhtmlXQ_movelist="{DIGITS}"',
        "var DhtmlXQ_movelist = '' +\r\n  '[0_1_0]774770' + \"6279678070[/0_\"\n + '1_0]';",
        "var m = '[DhtmlXQ_move_0_1_0]77477062';\nm += '79678070[/DhtmlXQ_move_0_1_0]';",
    ],
)
@pytest.mark.parametrize("own", [{}, {"movelist": ""}, {"movelist": "7747"}, {"movelist": DIGITS}])
def test_a_page_may_hold_its_moves_in_a_script(read, script, own):
    fields, script = dhtmlxq(result="红胜", **own), f"<script>{script}</script>"
    assert read(fields + script) == read(script + fields) == ([WON], [])


def test_each_game_of_a_page_gets_its_own_script(read):
    empty, script = dhtmlxq(movelist=""), "var DhtmlXQ_movelist = '{}';\n".format
    page = script("7747") + empty + dhtmlxq(movelist="2625") + empty + script("1747")
    assert lines(read(page)) == ["h2e2", "c3c4", "b2e2"]
    games, errors = read(script("7747") + empty + empty)
    assert games == [] and "cannot tell which of the page's scripts" in errors[1]


@pytest.mark.parametrize(
    ("script", "message"),
    [("", "holds no moves"), ("var DhtmlXQ_movelist = '7747", "never closed")],
)
def test_a_page_that_lost_its_moves_is_no_game(read, script, message):
    games, (error,) = read(dhtmlxq(result="红胜", movelist="") + script)
    assert games == [] and message in error


def test_the_main_line_of_a_tree_and_the_players_names(read):
    names = {"red": "东城 甲", "redname": "甲", "blackname": "A &amp; B"}
    (game,), _ = read(dhtmlxq(result="红胜", move_0_2_1="7242", move_0_1_0=DIGITS, **names))
    assert (game, game.tags) == (WON, {"Red": "甲", "Black": "A & B"})


@pytest.mark.parametrize(
    ("declared", "encoding", "name"),
    [
        ("gb2312", "gbk", "甲"),
        ("GBK", "gbk", "喆"),
        ("gb2312", "gbk", "陶喆"),
        ("big5", "big5", "甲"),
        ("", "gbk", "许银川"),
        ("gb2312", "utf-8", "甲乙"),
        ("gbk", "utf-8", "甲乙"),
    ],
)
def test_a_page_declares_its_charset(read, declared, encoding, name):
    page = f'<meta charset="{declared}">' + dhtmlxq(red=name, result="先和", movelist=DIGITS)
    (game,), _ = read(page.encode(encoding))
    assert (game.tags["Red"], game.result) == (name, "1/2-1/2")


@pytest.mark.parametrize("mark", ["①", "⑵", "¹", "❶", "㈠", "[1]", "（注1）", "【注１】", "注1"])
@pytest.mark.parametrize("numbers", [("1.", "2.", "3.", "4."), ("",) * 4])
def test_footnotes_are_neither_move_numbers_nor_moves(read, mark, numbers):
    sheet = (
        "结果: 红胜\n{}炮二平五 马８进７\n{}马二进三 车９平８{mark}\n这里也可以先挺卒。\n"
        "{}车一平二 卒７进１\n{}车二进六 马２进３\n{mark} 卒７进１ 车一平二 也可\n"
    )
    game = Record(fen.START, tuple(LONGER.split()), "1-0")
    assert read(sheet.format(*numbers, mark=mark)) == ([game], [])


def test_circled_digits_may_number_the_moves_and_a_stray_1_starts_no_game(read):
    assert lines(read("①炮二平五 马8进7\n②马二进三 车9平8\n" * 2)) == [OPENING] * 2
    assert lines(read("1. h2e2 h9g7 1\n2. h0g2 1 i9h9")) == [OPENING]


@pytest.mark.parametrize(
    "rest",
    [
        "1. 这里也可以先挺卒\n3.车一平二 卒７进１",
        "1. 卒７进１\n3.车一平二 卒７进１",
        "黑方：应当先挺卒\n3.车一平二 卒７进１",
        "黑方：应当先挺卒\n车一平二 卒７进１",
        "*\n车一平二 卒７进１",
    ],
)
def test_a_game_that_a_remark_cuts_short_is_not_kept(read, rest):
    games, errors = read(f"结果: 红胜\n{CHINESE}{rest}\n红方：丙\n1. c3c4")
    assert [game.moves for game in games] == [("c3c4",)]
    assert errors[0].startswith("game 1 (line 1): cut short: it seems to end at line")


def test_a_bad_game_does_not_spoil_the_sheet_before_it(read):
    games, (error,) = read(f"结果: 红胜\n{CHINESE}1. 炮二平五 马８进６\n")
    assert games == [WON] and error.startswith("game 2")


def diagram(rook, black_starts=0, follows=0):
    header = bytearray(b"XQ\x0a".ljust(1024, b"\0"))
    header[16:48] = b"\xff" * 32
    header[16], header[20], header[36], header[50] = rook, 30, 49, black_starts
    return bytes(header) + bytes([24, 32, follows, 255, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (diagram(5), ROOK_ON_A5.format("w")),
        (diagram(5, follows=0xF0), ROOK_ON_A5.format("w")),
        (diagram(5, black_starts=1), ROOK_ON_A5.format("b")),
        (diagram(9), "R3k4/9/9/9/9/9/9/9/9/3K5 b - - 0 1"),
        (
            dhtmlxq(binit="00" + "99" * 3 + "39" + "99" * 15 + "40" + "99" * 11),
            "R3k4/9/9/9/9/9/9/9/9/3K5 b - - 0 1",
        ),
    ],
    ids=["plain", "says more follows", "Black starts", "Black is in check", "DhtmlXQ"],
)
def test_diagrams_without_moves(read, data, start):
    assert read(data) == ([Record(start, ())], [])


@pytest.mark.parametrize(
    ("moves", "outcome"),
    [
        ("P5+1 K4+1 P-.4 K4-1", "e4e5 d9d8 e5f5 d8d9"),
        ("兵五进一 将4进1 e7f7", "e6e7 d9d8 e7f7"),
        ("P5+1 K4+1", "move 1 (ply 1): P5+1 is ambiguous: e4e5 or e6e7"),
        ("P5+1 K4+1 P-.4 K4-2", "move 2 (ply 4): K4-2 is not a legal move for Black"),
    ],
)
def test_an_ambiguous_move_is_settled_by_the_rest_of_the_game(read, moves, outcome):
    games, errors = read(f"{SOLDIERS}\n{moves}")
    found = [" ".join(game.moves) for game in games] + [e.partition(": ")[2] for e in errors]
    assert found == [outcome]


@pytest.mark.parametrize("before", ["position fen ", "fen ", "FEN：", "", "POSITION  FEN "])
def test_a_game_pasted_as_an_engines_command(read, before):
    line = f"{before}{ROOK_ON_A1} moves a1a8 e9f9\n"
    games, errors = read(f"{line}go depth 9\n{line}position startpos moves h2e2")
    assert games == [Record(ROOK_ON_A1, ("a1a8", "e9f9"))] * 2 + [Record(fen.START, ("h2e2",))]
    assert errors == []


def test_one_game_a_line(read):
    games = [" ".join(random_record(seed, plies=20).moves) for seed in range(12)]
    assert lines(read("My games\n\n" + "\r\n\r\n".join(games))) == games
    found, (error,) = read("\n".join([games[0], "h2e2 h2e2 h9g7", *games[1:]]))
    assert len(found) == 12 and error.startswith("game 2 (line 2): move 1 (ply 2)")


def test_a_wrapped_game_is_one_game_and_a_doubt_is_named(read):
    assert lines(read(LONGER.replace(" i0h0", "\ni0h0"))) == [LONGER]
    games, (error,) = read(f"{OPENING}\nc3c4 g6g5 b0c2 b9c7")
    assert games == [] and "could be one game or a game each" in error


def test_pychess_appends_an_empty_hand(read):
    start = ROOK_ON_A1.replace(" w", "[] w")
    text = f'[Site "https://www.pychess.org/"]\n[FEN "{start}"]\n1. Ra9 *'
    assert read(text) == ([Record(ROOK_ON_A1, ("a1a8",))], [])


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.pgn", OPENING)
    return data.getvalue()


@pytest.mark.parametrize(
    ("suffix", "data", "name", "remedy"),
    [
        ("cbr", b"CCBridge Record\0\0\2", "CBR", "export"),
        ("CBL", b"CCBridgeLibrary\0\3", "CBL", "export"),
        ("cbf", b'<?xml version="1.0"?>\n<ChineseChessRecord Version="1.0">', "CBF", "export"),
        ("zip", zipped(), "zip", "unpack"),
    ],
    ids=["cbr", "cbl", "cbf", "zip"],
)
def test_formats_that_are_not_read_are_named(read, tmp_path, suffix, data, name, remedy):
    (tmp_path / f"a.{suffix}").write_bytes(data)
    errors = read(data)[1]
    assert list(records.read(tmp_path, on_error=errors.append)) == []
    assert [name in str(error) and remedy in str(error) for error in errors] == [True, True]


def test_the_reference_files(reference):
    def outcome(name):
        errors = []
        games = records.read(reference / "xiangqi/misread" / name, on_error=errors.append)
        return list(games) or str(errors[0]), errors

    second = Record(fen.START, ("c3c4", "g6g5", "b0c2", "h9g7"))
    expected = {
        "dhtmlxq-script-tree.html": [WON],
        "dhtmlxq-move-0-1-0.ubb": [WON],
        "dhtmlxq-names.ubb": [WON],
        "dhtmlxq-gbk-declared.html": [WON],
        "sheet-footnote-mark.txt": [Record(fen.START, tuple(LONGER.split()), "1-0")],
        "xqf-black-to-move.xqf": [Record(ROOK_ON_A5.format("b"), ())],
        "xqf-position-only.xqf": [Record(ROOK_ON_A5.format("w"), ())],
        "wxf-ambiguous-soldier.wxf": [Record(SOLDIERS, ("e4e5", "d9d8", "e5f5", "d8d9"))],
        "position-fen-line.txt": [Record(ROOK_ON_A1, ("a1a8", "e9f9"))],
        "one-game-a-line.txt": [Record(fen.START, WON.moves), second],
        "pychess-empty-hand.pgn": [Record(ROOK_ON_A1, ("a1a8",))],
    }
    assert {name: outcome(name) for name in expected} == {n: (g, []) for n, g in expected.items()}
    for name in "dhtmlxq-names.ubb", "dhtmlxq-gbk-declared.html":
        assert outcome(name)[0][0].tags.items() >= {"Red": "甲", "Black": "乙"}.items()
    assert "(CBR)" in outcome("ccbridge-signature-only.cbr")[0]
    assert "a zip archive" in outcome("games.zip")[0]
