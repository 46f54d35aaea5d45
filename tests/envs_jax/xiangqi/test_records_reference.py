"""Records that other people's programs saved."""

import gzip
import json
import random

import pytest

from envs_jax.xiangqi import fen, records
from experiments.xiangqi_records import check_archives


@pytest.fixture
def formats(reference):
    return reference / "xiangqi/formats"


def test_every_sample_gives_its_expected_moves(formats):
    expected = json.loads((formats / "expected.json").read_bytes())
    assert len(expected) == 26
    for name, games in expected.items():
        errors = []
        found = records.read(formats / name, on_error=errors.append)
        assert [(game.fen, " ".join(game.moves)) for game in found] == [
            (fen.write(fen.parse(game["fen"])), game["moves"])
            for game in games
            if not game["error"]
        ], name
        assert len(errors) == sum(bool(game["error"]) for game in games), name


def test_the_illegal_move_is_named(formats):
    with pytest.raises(ValueError, match=r"illegal_move\.pgn: game 1 .*ply 70\): 士6進5 is not"):
        list(records.read(formats / "big5_illegal_move.pgn"))


def test_algebraic_samples(formats):
    (xboard,) = records.read(formats / "san_xboard_rank0.pgn")
    assert (xboard.moves[:3], len(xboard.moves)) == (("h2e2", "b7b0", "a0b0"), 55)
    pychess = list(records.read(formats / "san_pychess_rank1.pgn"))
    assert (pychess[0].moves[:3], len(pychess[0].moves)) == (("b2e2", "b9c7", "c3c4"), 80)
    assert len(pychess) == 26


def test_one_game_in_two_formats_has_one_result_and_players(formats):
    pgn, xqf = records.read(formats / "gbk_handicap_comments.pgn", formats / "xqf_handicap.xqf")
    assert pgn == xqf
    assert pgn.tags["Red"] == xqf.tags["Red"] == "许银川"


def test_damaged_samples_give_messages_and_never_crash(formats, tmp_path):
    rng, errors = random.Random(0), []
    for path in sorted(formats.glob("*_*")):
        for _ in range(8):
            data = bytearray(path.read_bytes()[:3000])
            for _ in range(5):
                data[rng.randrange(len(data))] = rng.choice(b'0129[]{}()"\n\xff')
            (tmp_path / "damaged").write_bytes(data)
            list(records.read(tmp_path / "damaged", on_error=errors.append))
    assert len(errors) > 100
    assert all(str(error).count("\n") == 0 for error in errors)


def test_archive_games_saved_one_a_file_are_decoded(reference, tmp_path):
    with gzip.open(reference / "xiangqi/games/ccpd_master_by_player.big5.pgn.gz") as file:
        games = [b"[Game " + game for game in file.read(130_000).split(b"[Game ")[1:-1]]
    for number, game in enumerate(games):
        (tmp_path / f"{number:03}.pgn").write_bytes(game)
    (tmp_path / "all").write_bytes(b"".join(games))
    found = list(records.read(tmp_path))
    assert found == list(records.read(tmp_path / "all", encoding="big5"))
    with gzip.open(reference / "xiangqi/games/ccpd_distinct_iccs.tsv.gz", "rt") as table:
        expected = {row.rstrip("\n").split("\t")[-1] for row in table}
    assert len(found) == len(games) and {" ".join(game.moves) for game in found} <= expected


@pytest.mark.exhaustive
def test_the_archives_give_the_distinct_games(reference):
    report = check_archives.check(reference / "xiangqi/games")
    assert (report["records"], report["distinct"]) == (53_685, 27_760)
    assert report["missing"] == report["unexpected"] == 0
    (error,) = report["errors"]
    assert "by_event.big5.pgn.gz: game 21177 " in error and "(ply 70)" in error
