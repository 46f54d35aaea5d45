"""`play --game`: games that bring no page, and Mahjong's, which is built on theirs."""

import dataclasses
import functools
import re
import sys

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError, svg
from envs_jax.pgx_games import GAMES
from plyzero.serve import secrecy
from plyzero.serve.catalog import Catalog
from plyzero.serve.pages import Viewer
from plyzero.serve.pgx_boards import BOARDS
from plyzero.serve.pgx_page import PgxPage
from plyzero.serve.plain_page import PlainPage
from plyzero.serve.positions import Position, first_state
from tests.plyzero.serve.games import Auction, Row
from tests.plyzero.serve.visitors import server, stored
from tests.toy import Solitaire


def begin(person, **choice):
    (entry,) = person.ask("menu")
    return person.begin(entry["game"], "standard", **choice)


def finish(person, game):
    while not game["outcome"]:
        game = person.move(game, -1)
    return game


def download(person, game, folder):
    (file := folder / "game.jsonl").write_text(
        person.send("GET", f"games/{game['id']}/record").text
    )
    (record,) = plyzero.read_records(file)
    return record


def first_position(env, seed=0):
    return Position(env, first_state(env, seed))


@pytest.mark.slow
def test_a_game_for_one_rolls_afresh_and_its_download_replays(tmp_path):
    with server(Catalog(game=(env := Solitaire())), tmp_path / "games") as visitor:
        person = visitor()
        assert person.send("GET", f"games/{begin(person)['id']}/record").status_code == 409
        games = [finish(person, begin(person)) for _ in range(8)]
        records = [download(person, game, tmp_path) for game in games]
        (row,) = person.ask("results")
    rolls = [np.ravel(plyzero.replay(record, env).rewards) for record in records]
    assert any(len(set(three)) > 1 for three in rolls)
    assert [game["outcome"] for game in games] == [f"You scored {sum(r):g}" for r in rolls]
    assert row["mean_return"]["mean"] == pytest.approx(np.sum(rolls) / 8) and row["unfinished"] == 1
    assert records[0].about["date"] == games[0]["began"]


@pytest.mark.slow
def test_four_seats_keep_their_cards_and_their_bids_to_themselves(tmp_path):
    with server(Catalog(game=(env := Auction())), tmp_path / "games") as visitor:
        person = visitor()
        game = begin(person, side=2)
        row = stored(person, game)
        state = env.load(row.start)
        other = env.dump(state.replace(cards=state.cards[np.array([3, 0, 2, 1])]))
        bids = tuple(str((int(bid) + 1) % 4) for bid in row.moves)
        person.database.add(dataclasses.replace(row, id="twin", start=other, moves=bids))
        assert person.ask("games/twin") == game | {"id": "twin"}
        assert len(bids) == 2 and f"You hold {state.cards[2]}" in game["scene"]["board"]["svg"]
        assert not game["may_analyse"] and not game["may_download"]
        assert [o["name"] for o in person.ask("menu")[0]["opponents"]] == ["random"]
        game = person.move(game, int(state.cards[2]))
        record = download(person, game, tmp_path)
    assert game["outcome"] == "You scored 5" and game["ending"]["sums"][2] == "5 in all"
    assert [move["player"] for move in game["moves"]] == [0, 1, 2, 3]
    assert record.players == ("random", "random", "A person", "random")
    assert plyzero.replay(record, env).states[-1].terminated


@pytest.mark.slow
def test_a_picture_that_shows_another_seats_secret_is_not_used(monkeypatch, caplog):
    for field, shown in [
        ("cards", lambda state, player: state.cards[state.current_player]),
        ("cards", lambda state, player: state.cards[(player + 1) % 4]),
        ("bids", lambda state, player: state.bids.max()),
    ]:
        monkeypatch.setattr(Auction, "render", lambda _, *a, shown=shown: svg.lines("!", shown(*a)))
        assert not secrecy.keeps_secrets(Auction())
        assert f"a part of state.{field} that player" in caplog.messages[-1]
    position = first_position(env := Auction())
    board = PlainPage(env).scene(position, Viewer(1)).board
    assert board.svg == envs_jax.Env.render(env, position.state, 1)


def test_a_game_with_no_picture_is_played_on_its_planes_with_a_warning():
    page, position = PlainPage(env := Row()), first_position(env)
    ways = page.clicks(position, Viewer(0))
    assert [way.clicks for way in ways] == [
        [spot] for spot in page.picture(position.state, 0).spots
    ]
    assert [way.warning for way in ways] == ["", "This move ends the game, and you lose.", ""]
    assert [mark.spot for mark in page.marks(position, "2")] == ["cell 2"]
    assert page.clicks(position.after("0").after("2"), Viewer(0))[0].warning == ""


def test_a_picture_may_mark_its_own_moves_and_must_be_one(monkeypatch):
    box = svg.element("rect", x=5, y=0, width=10, height=20, data_move="2")
    monkeypatch.setattr(Row, "render", lambda *_: f'<svg viewBox="0 0 30 20">{box}</svg>')
    scene = PlainPage(env := Row()).scene(first_position(env), Viewer(0))
    assert scene.board.spots == {"move 2": [5, 0, 10, 20]} and "xmlns=" in scene.board.svg
    assert [tile.title for tile in scene.hands[0].tiles] == ["0", "1"]
    monkeypatch.setattr(Row, "render", lambda *_: "three cells")
    with pytest.raises(InputError, match="Row: render must return SVG"):
        PlainPage(Row())


@pytest.mark.slow
def test_a_stored_game_imports_no_code_and_is_not_played_by_other_rules(tmp_path, monkeypatch):
    monkeypatch.setattr(envs_jax, "check", lambda *_, **__: None)
    (file := tmp_path / "mine.py").write_text(
        "from tests.plyzero.serve.games import Heap\n"
        "class Mine(Heap):\n"
        "    family = 'xiangqi'\n"
        "    compile_key = Heap.compile_key\n"
    )
    with server(Catalog(game=f"{file}:Mine"), tmp_path / "games") as visitor:
        person = visitor()
        path = f"games/{begin(person)['id']}"
    assert str(tmp_path) not in " ".join(person.heard)
    with server(Catalog(game=f"{file}:Mine", env={"size": 9}), tmp_path / "games") as visitor:
        assert "other options" in visitor(person.cookie).send("GET", path).json()["detail"]
    for name in [name for name in sys.modules if name.startswith("_user_mine")]:
        del sys.modules[name]
    file.write_text("raise SystemExit('imported')")
    with server(Catalog(game="xiangqi"), tmp_path / "games") as visitor:
        again = visitor(person.cookie)
        assert again.send("GET", path).json() == {
            "detail": "the server was started without own:xiangqi"
        }
        assert again.ask("games") == again.ask("results") == []


QUICK = "tic_tac_toe", "kuhn_poker"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.exhaustive] * (n not in QUICK)) for n in GAMES]
)
def test_every_move_of_a_pgx_game_has_its_own_name_and_clicks(name):
    page = PgxPage(env := envs_jax.make(f"pgx:{name}"))
    position, rng = first_position(env), np.random.default_rng(0)
    while not position.state.terminated and position.decisions < 150:
        viewer = Viewer(position.mover)
        ways = page.clicks(position, viewer)
        assert len({env.move_name(position.state, way.text) for way in ways}) == len(position.legal)
        assert not any(
            a is not b and b.clicks[: len(a.clicks)] == a.clicks for a in ways for b in ways
        )
        if position.decisions % 25 < 2:  # Pgx's pictures are slow.
            scene = dataclasses.asdict(page.scene(position, viewer))
            tiles = [tile["spot"] for hand in scene["hands"] for tile in hand["tiles"]]
            spots = {*scene["board"].get("spots", ()), *scene["buttons"], *tiles}
            assert {spot for way in ways for spot in way.clicks} <= spots
        if env.has_hidden_state:
            world = jax.jit(env.resample_hidden)(position.state, jax.random.key(position.decisions))
            twin = dataclasses.replace(position, state=jax.device_get(world))
            assert page.scene(twin, viewer) == page.scene(position, viewer)
        position = position.after(str(rng.choice(list(position.legal))), seed=1)
    assert len(env.ending(position.state).split()) > 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "moves", "reason"),
    [
        ("tic_tac_toe", "0 3 1 4 2", "X wins with three in a row"),
        ("tic_tac_toe", "0 4 8 1 7 6 2 5 3", "A draw: the board is full"),
        ("kuhn_poker", "0 1", "Player 0 wins as the other player folds"),
        *(
            pytest.param(*case, marks=pytest.mark.exhaustive)
            for case in [
                ("connect_four", "0 1 0 1 0 1 0", "Black wins with four in a row"),
                ("go_9x9", "40 81 81", "Black wins by 81 points to 7.5, counting White's 7.5"),
            ]
        ),
    ],
)
def test_a_pgx_game_says_why_it_ended_and_shows_no_bare_reward(name, moves, reason):
    page = PgxPage(env := envs_jax.make(f"pgx:{name}"))
    end = functools.reduce(Position.after, moves.split(), first_position(env))
    assert page.ending(end, Viewer(0)).reason == f"{reason}."
    assert {standing.score for standing in page.standings(end, Viewer(0, True))} == {""}


@pytest.mark.slow
def test_a_pgx_board_has_the_labels_that_its_moves_use():
    page = PgxPage(env := envs_jax.make("pgx:tic_tac_toe"))
    drawn = page.picture(first_position(env).state, 0).svg
    assert "".join(re.findall(">(.)</text>", drawn)) == "abc123"
    assert [words for words, *_ in BOARDS["connect_four"].labels] == list("1234567")


@pytest.mark.exhaustive
def test_chess_moves_are_named_from_the_board_and_not_from_the_mover():
    position = first_position(env := envs_jax.make("pgx:chess"))
    for name in "f2 f3", "e7 e5", "g2 g4", "d8 h4":
        (move,) = (m for m in position.legal if env.move_name(position.state, m) == name)
        position = position.after(move)
    assert env.ending(position.state) == "Black wins by checkmate"


@pytest.mark.exhaustive
def test_mahjong_shows_one_seat_nothing_of_the_others(tmp_path):
    with server(catalog := Catalog(game="mahjong"), tmp_path / "games") as visitor:
        person, page = visitor(), catalog.pages["mahjong"]
        game = begin(person, side=3)
        while not game["outcome"]:
            assert all(m["player"] == 3 or m["text"] != "pass" for m in game["moves"])
            spots = {*game["scene"]["board"]["spots"], *game["scene"]["buttons"]}
            assert {spot for way in game["legal"] for spot in way["clicks"]} <= spots
            game = person.move(game)
        played = plyzero.replay(download(person, game, tmp_path))
    resample, viewer = jax.jit(page.env.resample_hidden), Viewer(3)
    own = [Position(page.env, state) for state in played.states[:-1] if state.current_player == 3]
    for number, position in enumerate(own):
        twin = Position(page.env, jax.device_get(resample(position.state, jax.random.key(number))))
        assert page.scene(twin, viewer) == page.scene(position, viewer)
        assert {way.text for way in page.clicks(position, viewer)} == set(position.legal)
    assert game["outcome"] == f"You scored {100 * sum(played.rewards)[3]:,g}".replace("-", "−")
