"""Matches that write their games down, and reading them back."""

import json
import shutil
import sys

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.xiangqi import Xiangqi
from envs_jax.xiangqi import records as pgn
from envs_jax.yuxi.files import SHIPPED_CARDS
from plyzero.analysis.review import reading
from plyzero.arena import games as arena
from plyzero.cli import main
from plyzero.store import records, replays
from tests.conftest import ROOT
from tests.plyzero.arena.toys import QUARTET, Noughts, Quartet, Takes
from tests.toy import Pile, Solitaire

STORED = ROOT / "tests/stored/match-record-v1.jsonl"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "new folder" / "games.jsonl"


def stored(game):
    """The stored lines of one game, as JSON's values."""
    lines = map(json.loads, STORED.read_text("utf-8").splitlines())
    return [line for line in lines if line["game"] == game]


def saved(file, *lines):
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    return file


def replayed(file, game=None):
    return [plyzero.replay(record, game) for record in plyzero.read_records(file)]


def assert_holds(file, result, game=None):
    """The file has the games of the match, and each replays to where it ended."""
    found = {(r.about["deal"], r.about["seat"]): r for r in plyzero.read_records(file)}
    for played in result.games:
        for own, seat in (played, played.seat), *[(played.rival, None)] * bool(played.rival):
            again = plyzero.replay(record := found.pop((played.deal, seat)), game)
            assert (record.result, record.reason) == (own.returns, own.ending)
            assert again.moves[record.opening :] == [move for move, _ in own.replay()]
            assert again.env.dump(again.states[record.opening]) == again.env.dump(own.start)
            assert again.env.dump(again.states[-1]) == again.env.dump(own.end)
    assert not found


@pytest.mark.slow
def test_four_players_with_dice_from_the_command_line(file, capsys):
    arguments = QUARTET, "greedy", "random", "--games", "400", "--json", "--env", "faces=4"
    assert main(["match", *arguments, "--record", str(file)]) == 0
    found, games = json.loads(capsys.readouterr().out), list(plyzero.read_records(file))
    assert [sum(counts.values()) for counts in found["by_seat"]] == [100] * 4
    # A stake gains a half on average. Greedy looks to the end of its move, and stakes 2 and not 1.
    assert found["score_low"] > 0.5 and found["reward_low"] < 3 < found["reward_high"]
    assert found["opponent_reward"] == pytest.approx(-found["reward"] / 3)
    own = [game.result[game.players.index("greedy")] for game in games]
    assert np.mean(own) == pytest.approx(found["reward"]) and len(own) == found["games"]
    assert all(game.players.count("random") == 3 for game in games)
    again = plyzero.replay(games[0], QUARTET)
    assert again.env.faces == 4 and tuple(sum(again.rewards)) == games[0].result


@pytest.mark.parametrize(("env", "opening"), [(Solitaire(), 1), (Noughts(), 2), (Quartet(4), 3)])
def test_a_record_begins_before_the_opening_and_replays_its_rolls(file, env, opening):
    result = plyzero.match(env, "random", "random", games=6, opening_moves=opening, record=file)
    assert {record.opening for record in plyzero.read_records(file)} == {opening}
    assert_holds(file, result, env)


def test_an_interrupted_match_keeps_its_finished_games_and_no_other_overwrites_them(file):
    def choose(stones):
        if file.stat().st_size:
            raise KeyboardInterrupt
        return np.zeros_like(stones)

    with pytest.raises(KeyboardInterrupt):
        plyzero.match(Pile(), Takes(choose, "炮\n<b>"), "random", games=40, record=file)
    kept, games = file.read_bytes(), list(plyzero.read_records(file))
    assert 0 < len(replayed(file, Pile())) < 40
    assert all(game.players[game.about["seat"]] == "炮\n<b>" for game in games)
    refusals = (file, "already exists"), (file.parent, "JSON Lines"), ("games.pgn", "JSON Lines")
    for path, message in refusals:
        with pytest.raises(InputError, match=message):
            plyzero.match(Pile(), "random", "random", record=path)
    assert file.read_bytes() == kept


def test_a_game_that_was_stopped_or_resigned_replays_as_far_as_it_went(file, monkeypatch):
    monkeypatch.setattr(arena, "MAX_DECISIONS", 3)
    plyzero.match(env := Quartet(4), "random", "random", games=1, record=file)
    (record,) = plyzero.read_records(file)
    assert (record.result, record.reason) == (None, "Stopped after 3 decisions")
    assert len(plyzero.replay(record, env).states) == 2

    recorder, names = replays.Recorder(Pile()), ["you", "it"]
    record = recorder.record(Pile().position(9), ["2", 0], names, result=(-1, 1), reason="Resigned")
    assert (record.moves, record.result, record.reason) == (("2", "0"), (-1, 1), "Resigned")
    assert plyzero.replay(record, Pile()).states[-1].stones == 5


def test_a_record_never_imports_the_code_that_it_names(file, monkeypatch):
    monkeypatch.syspath_prepend(file.parent)
    for name in "planted:Game", f"{file.parent}/planted.py:Game":
        saved(file, stored(QUARTET)[0] | {"game": name})
        (file.parent / "planted.py").write_text("raise SystemExit")
        with pytest.raises(InputError, match=r"line 1: .*never imports code; name it with --game"):
            replayed(file)
        assert replayed(file, QUARTET) and "planted" not in sys.modules
    with pytest.raises(InputError, match="line 1: holds a game of 'Quartet', not of Pile"):
        replayed(file, Pile())

    class Variant(Xiangqi): ...

    assert replays.origin_of(Variant()).name.endswith("Variant")


def rolled(line, move, field, value):
    rolls = json.loads(json.dumps(line["rolls"]))
    rolls[move][field] = value
    return {"rolls": rolls}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: {"format": "plyzero-dataset"}, "not a plyzero match record"),
        (lambda g: {"format_version": 2}, "match record format 2 is unknown .* upgrade plyzero"),
        (lambda g: {"moves": "1 1"}, r"damaged: Expected `array`, got `str` - at `\$.moves`"),
        (lambda g: {"format_version": "2\n"}, r"match record format '2\\n' is unknown"),
        (lambda g: {"files": {"../up.toml": "0"}}, "damaged: .*files"),
        (lambda g: {"texts": {"0": "edited"}}, "damaged: a file in `texts` does not match"),
        (lambda g: {"moves": g["moves"][:3]}, "damaged: the roll of move 4 does not fit"),
        (lambda g: {"result": [0]}, "damaged: `result` needs a number for each"),
        (lambda g: {"options": {"sides": 4}}, "cannot make its game, .*no option 'sides'"),
        (lambda g: {"start": "[1]"}, "its start: not a position of Quartet"),
        (lambda g: {"rolls": g["rolls"][1:]}, "move 1: "),
        (lambda g: rolled(g, 2, 1, [0, 2]), "move 3: action 2 is not legal"),
        (lambda g: rolled(g, 2, 1, [2**31 - 1, 0]), "move 3: action 2147483647 is not legal"),
        (lambda g: rolled(g, 2, 3, "123456"), "move 3: it leads to another position"),
        (lambda g: {"moves": ["9 9", *g["moves"][1:]]}, "move 1: '9 9' is not the move that"),
        (lambda g: {"end": g["start"]}, "its moves do not lead to its last position"),
        (lambda g: {"result": [9, 9, 9, 9]}, "its result is .* but its moves return"),
        (lambda g: {"result": None}, "its result is null"),
    ],
)
def test_a_damaged_game_gets_one_line_with_its_place(file, change, message):
    first, second = stored(QUARTET)
    with pytest.raises(InputError, match=f"games.jsonl: line 2: {message}") as failure:
        replayed(saved(file, first, second | change(second)), QUARTET)
    assert "\n" not in str(failure.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "holds no games"),
        (b'[Event "?"]\n1. h2e2', "line 1: not a plyzero match record"),
        (b"[1]", "line 1: not a plyzero match record"),
        (b"[" * 100_000, "line 1: not a plyzero match record"),
        (b"\x1f\x8b\x08", "line 1: not a plyzero match record"),
        (None, "line 3: damaged or cut short"),
    ],
    ids=range(6),
)
def test_a_foreign_or_cut_file_gets_one_line(file, content, message):
    whole, read = saved(file, *stored(QUARTET)).read_bytes(), []
    file.write_bytes(content or whole + whole[:200])
    with pytest.raises(InputError, match=f"games.jsonl: {message}"):
        read.extend(plyzero.read_records(file))
    assert len(read) == 2 * (content is None) == 2 * records.is_record(file)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:200] + b"\n", "damaged or cut short"),
        (lambda line: line[:200] + "象".encode()[:2], "damaged or cut short"),
        (lambda line: line.replace(b'"players": ["', b'"players": ["\xe9'), "not UTF-8 text"),
        (lambda line: line.replace(b'"moves"', b'"mauves"'), "damaged: .*moves"),
    ],
)
def test_a_damaged_line_hides_no_other_game(file, damage, message):
    first, second = saved(file, *stored(QUARTET)).read_bytes().splitlines(keepends=True)
    file.write_bytes(first + damage(second) + first + second)
    read = []
    with pytest.raises(InputError, match=f"games.jsonl: line 2: {message}"):
        read.extend(plyzero.read_records(file))
    assert len(read) == 3
    listed = reading.list_games(file)
    assert ["unreadable" in line for line in listed] == [False, True, False, False]


@pytest.mark.parametrize(("encoding", "listed"), [("utf-8-sig", False), ("utf-16", True)])
def test_a_record_survives_windows_and_jq(file, encoding, listed):
    clean = list(map(records.to_line, plyzero.read_records(saved(file, *stored(QUARTET)))))
    games = [game | {"opening": 0.0, "remark": "mine"} for game in stored(QUARTET)]
    text = "\n\n".join(
        json.dumps(x, indent=1, sort_keys=True) for x in ([games] if listed else games)
    )
    file.write_text(text, encoding, newline="\r\n")
    again = map(records.to_line, plyzero.read_records(file))
    assert list(map(json.loads, again)) == list(map(json.loads, clean)) and records.is_record(file)


@pytest.mark.slow
def test_a_replay_notices_that_jax_rolls_otherwise(file):
    class Fresh(Quartet):
        family = "Quartet"

    saved(file, *(game | {"versions": {"jax": "0.1"}} for game in stored(QUARTET)))
    message = r"line \d: move \d: it leads to another position .*played with jax '0.1'"
    with jax.threefry_partitionable(False), pytest.raises(InputError, match=message):
        replayed(file, Fresh(4))


@pytest.mark.parametrize(
    "game",
    [
        QUARTET,
        pytest.param("xiangqi", marks=pytest.mark.slow),
        pytest.param("tactics", marks=pytest.mark.slow),
        pytest.param("yuxi-3x3", marks=pytest.mark.exhaustive),
        pytest.param("pgx:backgammon", marks=pytest.mark.exhaustive),
    ],
)
def test_stored_records_replay(game):
    """Never regenerate the file."""
    games = [record for record in plyzero.read_records(STORED) if record.game == game]
    for record in games:
        assert plyzero.replay(record, game if game == QUARTET else None).states[-1].terminated
    assert games


def test_cards_are_written_once_and_a_line_without_them_says_so(file):
    games = [record for record in plyzero.read_records(STORED) if record.family == "yuxi"]
    assert games[0].texts == games[1].texts and len(games[1].texts) == 2
    with records.writing(file) as write:
        list(map(write, games))
    first, second = file.read_text("utf-8").splitlines()
    assert len(second) < len(first) / 5
    with pytest.raises(InputError, match=r"line 1: .*cards.toml is in the first line of the match"):
        replayed(saved(file, json.loads(second)))


def test_a_xiangqi_match_becomes_pgn_with_its_reason(file, capsys):
    (game,) = stored("xiangqi")
    assert main(["xiangqi", "convert", str(saved(file, game)), "--to", "wxf"]) == 0
    (file.parent / "game.pgn").write_text(capsys.readouterr().out, "utf-8")
    (again,) = pgn.read(file.parent / "game.pgn")
    assert (list(again.moves), again.tags["Termination"]) == (game["moves"], game["reason"])
    assert (again.result, again.tags["Red"], game["result"]) == ("1-0", "greedy", [1, -1])
    assert main(["xiangqi", "convert", str(STORED)]) == 1
    assert "line 1: holds a game of 'Quartet', not of xiangqi" in capsys.readouterr().err


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "game", [*(n for n in envs_jax.names() if n != "tactics"), "pgx:backgammon", "pgx:2048"]
)
def test_every_game_replays(file, game):
    assert_holds(file, plyzero.match(game, "random", "random", games=8, record=file))


@pytest.mark.exhaustive
def test_a_record_outlives_its_map_and_its_cards(file, tmp_path):
    board = shutil.copy(ROOT / "envs_jax/tactics/data/problems/chase-1.tbsmap", tmp_path)
    (cards := tmp_path / "cards.toml").write_text(
        SHIPPED_CARDS.read_text("utf-8").replace("points = 3", "points = 4"), "utf-8"
    )
    games = {"tactics": {"map": board}, "yuxi-3x3": {"cards": cards, "die": "second"}}
    results = {
        game: plyzero.match(game, "random", "random", env=env, games=4, record=tmp_path / game)
        for game, env in games.items()
    }
    cards.unlink()
    (tmp_path / "chase-1.tbsmap").write_text("")
    for game, result in results.items():
        assert_holds(tmp_path / game, result)
