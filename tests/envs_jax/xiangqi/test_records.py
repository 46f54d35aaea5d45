"""Text records that we write ourselves: PGN, score sheets and DhtmlXQ."""

import dataclasses
import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs_jax import InputError
from envs_jax.xiangqi import fen, records
from envs_jax.xiangqi.records import Record, reader
from tests.envs_jax.xiangqi.host_games import STARTS, random_record

OPENING = "h2e2 h9g7 h0g2 i9h9"
CHINESE = "1. 炮二平五 马８进７\n2. 马二进三 车９平８\n"
TRADITIONAL = str.maketrans("马车进后帅将", "馬車進後帥將")


def lines(outcome):
    games, errors = outcome
    assert errors == []
    return [" ".join(game.moves) for game in games]


@pytest.mark.parametrize("notation", ["iccs", "wxf", "chinese"])
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), start=st.sampled_from(STARTS), plies=st.integers(0, 120))
def test_random_games_read_back(read, notation, seed, start, plies):
    games = [random_record(seed, start, plies), random_record(seed + 1, plies=9)]
    assert read("".join(records.to_pgn(game, notation) for game in games)) == (games, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "cp950"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_line_ends_and_gzip(read, encoding, newline):
    games = [random_record(seed) for seed in range(2)]
    text = "".join(records.to_pgn(game, "chinese") for game in games)
    data = text.translate(TRADITIONAL).replace("\n", newline).encode(encoding)
    assert read(data) == read(gzip.compress(data)) == (games, [])


def test_western_pgn_may_be_latin_1(read):
    assert lines(read(f'[Red "René"]\n[Site "Zürich"]\n{OPENING}'.encode("latin-1"))) == [OPENING]


def test_the_encoding_can_be_named(read):
    _, (error,) = read('[Event "x"]\n1. 炮二平五'.encode("gbk"), encoding="big5")
    assert error.endswith("name the file's encoding")
    assert lines(read("炮二平五".encode("gbk"), encoding="GBK")) == ["h2e2"]
    with pytest.raises(InputError, match="unknown encoding 'klingon'"):
        read("h2e2", encoding="klingon")


@pytest.mark.parametrize(
    "text",
    [
        "1. C2.5 h8+7 2. H2+3 r9.8",
        "1.C2=5 H8+7 2.H2+3 R9=8",
        "1.炮二平五马8进72.马二进三车9平8",
        "1、炮二平五，马８进７。\n2、马二进三，车９平８。",
        "1\t炮二平五\t马８进７\n\n2\t马二进三\t车９平８",
        "炮二平五\n馬８進７\n傌二進三\n車９平８",
        "H2-E2 H9-G7 H0-G2 I9-H9",
        "h3e3 h10g8 h1g3 i10h10",
        "1. Che2 Hg7 2. Hg2 Rh9",
        "1. Che3 Ng8 2. Ng3 Rh10",
        "1. h2e2! $1 {good} 1... h9g7?! ; not b9c7 {\n2. h0g2 +/- i9h9",
        "1. 炮二平五 {中炮}\n1.      马８进７\n2. 马二进三（2. 兵七进一）车９平８",
        f"2024年 第3轮\n2024.05.01\n{CHINESE}红方也可改走 兵七进一 ，另有变化。\n",
        "1. 炮二平五 马８进７\n炮二平五是最常见的开局\n2. 马二进三 车９平８",
        f'My games\n\n[event "x"] [site "y"] {CHINESE}=====\nsee you\n',
        f'% exported\n[Event "C:\\"]\n\n[Red "a "b" c"]\n{CHINESE}*\nThanks for reading\n\x1a',
        f'[Event "x"]\n{{quoting\n[Event "y"]\n1. b2e2}}\n{CHINESE}',
        f"Notes\n1. Watch the cannon.\n2. Enjoy.\n{CHINESE}",
        "2024-1-1\n1. 炮二平五 00:03 马８进７ 00:01\n2. 马二进三 01:01 车９平８ 1:00:01",
        "FORMAT WXF\nSTART{\n1. C2.5 H8+7 2. H2+3 R9.8 }END",
        "1、炮二平五，马8进7；2、马二进三，车9平8。",
        "1. 炮二平五 马8进7； 2. 马二进三 车9平8；",
        "炮二平五；马8进7；好棋；马二进三;车9平8；红方稍好",
        "1. h2e2 h9g7; {solid} 2. h0g2; i9h9;\n; 3. c3c4",
        '[Event "x"]\n1. 炮二平五 马8进7；2. 马二进三 车9平8 ; 3. 兵七进一；卒7进1',
        "1. h2e2 2. h9g7 3. h0g2 4. i9h9",
        "1. h2e2 12 h9g7 30\n2. h0g2 i9h9\n3.\n4.",
        "C05\n中炮进三兵\n五七炮\n炮二平五 马8进7\n红方稍好\n马二进三 车9平8",
        "H2–E2 H9–G7 H0–G2 I9–H9",
    ],
)
def test_ways_to_type_one_opening(read, text):
    assert lines(read(text)) == [OPENING]


def test_only_the_main_line_is_read(read):
    text = (
        '\ufeff[Event "x"]\n{1. b2e2 is fine too (or c3c4}\n'
        "1. h2e2 (1. b2e2 b9c7 (1... h9g7 {a smile :) 2. a0a1} 2. b0c2 0-1)\n2. b0c2) h9g7\n"
        "2. h0g2 {2. b0c2\n\n1. c3c4 1-0} (2. nonsense) i9h9 1/2-1/2"
    )
    assert read(text) == ([Record(fen.START, tuple(OPENING.split()), "1/2-1/2")], [])


@pytest.mark.parametrize(
    "text",
    [
        '[FEN "{}"]\n1. 后兵进一',
        "[fen “{}”]\n1. e3e4",
        "FEN：{}\n后兵进一",
        "{}\n1. P-+1",
        "FEN {}\nSTART{{\n1. -P+1\n}}END",
    ],
)
def test_set_up_positions(read, text):
    start = "3k5/9/9/9/4P4/9/4P4/9/9/4K4 w - - 0 1"
    assert read(text.format(start)) == ([Record(start, ("e3e4",))], [])


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (f'[Result "0-1"]\n{CHINESE}*', "0-1"),
        (f'[Result "*"]\n{CHINESE}1-0', "1-0"),
        (f'[Result "红先和"]\n{CHINESE}', "1/2-1/2"),
        (f"{CHINESE}½-½", "1/2-1/2"),
        (f"{CHINESE}紅先負", "0-1"),
        (f"比赛结果： 红胜   裁判员：张三\n{CHINESE}", "1-0"),
        (f"{CHINESE}结果：黑胜", "0-1"),
        (CHINESE, "*"),
        (f"{CHINESE.strip()} （红胜）", "1-0"),
        (f"{CHINESE.strip()}(黑方认输)", "1-0"),
        (f"{CHINESE.strip()}；黑胜", "0-1"),
        (f"{CHINESE}【和棋】", "1/2-1/2"),
        (f"{CHINESE}(2... 卒7进1 (红胜))", "*"),
        (f"{CHINESE}1–0", "1-0"),
        (f"{CHINESE}0 - 1", "0-1"),
        (f"{CHINESE}0-2", "0-1"),
        (f"1-1\n{CHINESE}", "*"),
        (f'[Result "0—1"]\n{CHINESE}', "0-1"),
        (f'[Result "2-0"]\n{CHINESE}2-0', "1-0"),
        (f'[Result "0-2"]\n{CHINESE}', "0-1"),
        (f'[Result "1-1"]\n{CHINESE}', "1/2-1/2"),
    ],
)
def test_results(read, text, result):
    assert read(text) == ([Record(fen.START, tuple(OPENING.split()), result)], [])


@pytest.mark.parametrize(
    "game", [CHINESE, f"{OPENING} 1-0\n", f"红方：甲\n{CHINESE}", f'\ufeff[Red "a"]\n{CHINESE}']
)
def test_many_games_in_a_file(read, game):
    assert lines(read(game * 3)) == [OPENING] * 3


def test_a_game_without_moves_does_not_lend_its_tags(read):
    games, _ = read(f'[Event "a"]\n[Result "1-0"]\n\n[Event "b"]\n{CHINESE}')
    assert [(len(game.moves), game.result) for game in games] == [(0, "1-0"), (4, "*")]


def test_replay_goes_on_through_repetitions_and_move_limits(read):
    moves = " ".join(["a0a1 a9a8 a1a0 a8a9"] * 40)
    assert lines(read(moves)) == [moves]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("1. h2e2 h9g7 2. a0a5 a9a8 1-0", "move 2 (ply 3): a0a5 is not a legal move for Red"),
        ("1. Che3 Hg8 2. Ra6", "move 2 (ply 3): Ra6 is not a legal move for Red"),
        ("1. 炮二平五 马８进王 2. 马二进三", "move 1 (ply 2): cannot read '马8进王' as a move"),
        ("1. e2x9 h9g7", "move 1 (ply 1): cannot read 'e2x9' as a move"),
        (
            "1. h2e2 h9g7; 2. h0g2 i9h9\n3. c3c4",
            "move 2 (ply 3): the numbering jumps to 3, so moves are missing or misnumbered",
        ),
        ("1. h2e2 {oops", "move 1 (ply 2): a comment's '{' is never closed"),
        ("1. h2e2 (1. b2e2", "move 1 (ply 2): a variation's '(' is never closed"),
        ("1. h2e2 ) h9g7", "move 1 (ply 2): cannot read ')' as a move"),
        ('[FEN "9/9 w"]\n1. h2e2', "bad FEN: expected 10 ranks separated by '/', found 2"),
        ('[FEN "9/9 w\n1. h2e2', "cannot read the tag '[FEN \"9/9 w'"),
        ("a0a1 a9a8 a1a0 a8a9\n" * 2501, "longer than the limit of 10,000 plies"),
        ("x" * 1_000_001, "a line is longer than the limit of 1,000,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_game_is_reported_and_the_others_are_read(read, bad, message):
    good = f'[Event "good"]\n{{fine}} {CHINESE}'
    games, errors = read(f'{good}[Event "bad"]\n{bad}\n{good}')
    assert [(game.number, " ".join(game.moves)) for game in games] == [(1, OPENING), (3, OPENING)]
    assert errors == [f"game 2 (line 4): {message}"]


@pytest.mark.parametrize(
    "last", ["2. 马二迸三 车９平８", "马二进王", "马二进三 车９平王", "h0g22", "2.马二迸三"]
)
def test_a_typing_slip_does_not_cut_a_score_sheet_short(read, last):
    games, errors = read(f"1. 炮二平五 马８进７\n{last}\n")
    assert games == []
    assert re.match(r"game 1 \(line 1\): move 2 \(ply [34]\): cannot read", errors[0])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"Dear friend,\nhow are you?\n", "no game found"),
        (bytes(range(256)) * 4, "not text"),
        (gzip.compress(CHINESE.encode())[:-9], "damaged gzip"),
        (gzip.compress(b" " * 2000), "expands past the limit"),
        (b" " * 2000, "larger than the limit"),
    ],
    ids=range(6),
)
def test_bad_files(read, monkeypatch, data, message):
    monkeypatch.setattr(reader, "MAX_FILE_BYTES", 1500)
    games, errors = read(data)
    assert games == [] and len(errors) == 1 and message in errors[0]


def test_without_a_handler_the_error_comes_after_the_good_games(tmp_path):
    (tmp_path / "a.pgn").write_text(OPENING)
    games = records.read(tmp_path / "missing.pgn", tmp_path / "a.pgn")
    assert " ".join(next(games).moves) == OPENING
    with pytest.raises(InputError, match=r"missing\.pgn: No such file"):
        next(games)


def test_folders_are_searched_for_record_files(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/b.PGN.gz").write_bytes(gzip.compress(b"b2e2"))
    for name, text in {"a.txt": "h2e2", "licence.txt": "Free.", "c.csv": "c3c4"}.items():
        (tmp_path / name).write_text(text)
    shares = []
    games = records.read(tmp_path, on_progress=shares.append)
    assert [game.moves for game in games] == [("h2e2",), ("b2e2",)]
    assert 0 < shares[0] < shares[1] <= 1


def test_tags_stay_text_in_written_pgn(read):
    tags = {"Event": 'a "b"] \\ {c', "Red": 'x\n[FEN "9"]'}
    game = dataclasses.replace(random_record(1), tags=tags)
    (again,), errors = read(records.to_pgn(game))
    assert (again, errors) == (game, [])
    assert (again.tags["Event"], again.tags["Red"]) == (tags["Event"], 'x [FEN "9"]')


def test_written_pgn():
    game = Record(fen.START.replace(" w", " b"), ("h9g7", "h2e2", "i9h9"), "0-1", {"Red": "甲"})
    assert records.to_pgn(game, "chinese") == (
        f'[Game "Chinese Chess"]\n[Red "甲"]\n[Result "0-1"]\n[FEN "{game.fen}"]\n'
        '[Format "Chinese"]\n\n1... 马８进７\n2. 炮二平五 车９平８\n0-1\n\n'
    )


def dhtmlxq(**fields):
    inner = "".join(f"[DhtmlXQ_{name}]{text}[/DhtmlXQ_{name}]" for name, text in fields.items())
    return f"<div>[DhtmlXQ]{inner}[/DhtmlXQ]</div>\n"


def test_dhtmlxq_games_set_ups_and_faults(read):
    kings_and_black_rook = "99" * 4 + "49" + "99" * 11 + "00" + "99" * 3 + "30" + "99" * 11
    games, errors = read(
        dhtmlxq(binit="", movelist="77477062", result="红胜")
        + dhtmlxq(movelist="774770")
        + dhtmlxq(binit=kings_and_black_rook, movelist="0009")
        + "[DhtmlXQ][DhtmlXQ_movelist]7747"
    )
    assert games == [
        Record(fen.START, ("h2e2", "h9g7"), "1-0"),
        Record("r2k5/9/9/9/9/9/9/9/9/4K4 b - - 0 1", ("a9a0",)),
    ]
    assert errors == [
        "game 2: move 1 (ply 2): cannot read '70' as a DhtmlXQ move",
        "game 4: the DhtmlXQ movelist is never closed",
    ]


def test_a_plain_xqf_file_whole_and_cut_short(read):
    header = bytearray(b"XQ\x0a".ljust(1024, b"\0"))
    header[16:48] = b"\xff" * 32
    header[20], header[32], header[36], header[51] = 40, 9, 39, 2  # e0, a9, d9; Black won
    comment = (2).to_bytes(4, "little") + b"hi"
    data = bytes(header) + b"\0\0\xf0\0" + comment + bytes([9 + 24, 0 + 32, 0, 0, 0, 0, 0, 0])
    assert read(data) == ([Record("r2k5/9/9/9/9/9/9/9/9/4K4 b - - 0 1", ("a9a0",), "0-1")], [])
    for size in (100, 1026, len(data) - 6):
        assert "cut short" in read(data[:size])[1][0]


@pytest.mark.parametrize(
    "slip",
    ["马二近三", "码二进三", "马二三", "马进三", "马二二进三", "马进二三", "hog2", "hg02", "H23"],
)
@pytest.mark.parametrize("rest", ["", " 车9平8\n兵七进一 卒7进1", "\n车9平8", "，车9平8"])
def test_a_slip_in_an_unnumbered_sheet_is_not_prose(read, slip, rest):
    games, (error,) = read(f"炮二平五 马8进7\n{slip}{rest}\n")
    assert games == []
    assert error.startswith(f"game 1 (line 1): move 2 (ply 3): cannot read '{slip}")


@pytest.mark.parametrize("before", ["", f"{OPENING} 1-0\n"])
def test_a_slip_in_the_first_move_is_not_a_heading(read, before):
    _, (error,) = read(f"{before}炮二苹五\n马8进7\n")
    assert error.endswith("move 1 (ply 1): cannot read '炮二苹五' as a move")


def test_move_numbers_may_be_sparse_but_may_not_jump(read):
    assert lines(read(f"1. {OPENING}\n3. c3c4")) == [f"{OPENING} c3c4"]
    assert lines(read(f"{fen.START}\n17. h2e2 h9g7 18. h0g2 i9h9")) == [OPENING]
    for text in ("1 h2e2 h9g7\n3 c3c4", "1. h2e2 h9g7\n2.\n3. c3c4", "3、炮二平五"):
        games, (error,) = read(text)
        assert games == [] and "the numbering jumps to 3" in error


def test_an_unknown_result_is_kept_as_a_tag(read):
    (game,), _ = read(f'[Result "adjourned"]\n{CHINESE}')
    assert (game.result, game.tags) == ("*", {"ResultText": "adjourned"})


def test_a_wrong_encoding_option_is_blamed(read):
    _, (error,) = read(CHINESE.encode("gbk"), encoding="utf-8")
    assert error.startswith("not text in the encoding that --encoding names")
