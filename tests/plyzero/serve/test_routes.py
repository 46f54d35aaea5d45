import asyncio
import contextlib
import dataclasses
import json
import random
import re
import shutil
import sqlite3
import threading
from pathlib import Path

import jax
import numpy as np
import pytest

import envs_jax
from envs_jax import InputError
from envs_jax.tactics import read_record
from envs_jax.xiangqi import records
from envs_jax.yuxi.files import FIRST_EDITION, SHIPPED_CARDS, read_cards
from plyzero.agents.simple import RandomAgent, legal_masks
from plyzero.agents.specs import make_agent, split
from plyzero.serve import worker as worker_module
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import Database
from plyzero.serve.opponents import LEVELS, VARIETY
from plyzero.serve.worker import AgentWorker
from plyzero.store import tensors
from tests.conftest import ROOT
from tests.envs_jax.tactics import boards
from tests.plyzero.serve.visitors import server, stored
from tests.toy import Pile

XIANGQI = "xiangqi", "standard"


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("maps")).joinpath("duel.TBSMAP").write_text(boards.DUEL)
    own = f"{ROOT}/tests/stored/agent-v1-yuxi.safetensors:sims=8"
    (engine := folder / "secret-engine").write_text("#!/bin/sh\nexit 1\n")
    engine.chmod(0o755)
    return Catalog([own, f"engine:command={engine}"], maps=[folder])


@pytest.fixture
def visitor(catalog, tmp_path):
    with server(catalog, tmp_path / "games") as make:
        yield make


def test_a_bad_request_gets_a_4xx_and_changes_nothing(visitor):
    person = visitor()
    game = person.move(person.begin(*XIANGQI))
    path, legal = f"games/{game['id']}", game["legal"][0]["text"]
    new = {"game": "xiangqi", "board": "standard"}
    as_json = {"headers": {"content-type": "application/json"}}
    before = person.database.path.read_bytes()
    for status, method, where, options in [
        (409, "POST", f"{path}/move", {"json": {"revision": 0, "move": legal}}),
        (409, "POST", f"{path}/undo", {"json": {"revision": 0}}),
        (409, "POST", f"{path}/resign", {"json": {"revision": 2}}),
        (409, "PUT", path, {"json": new}),
        (422, "POST", f"{path}/move", {"json": {"revision": 1, "move": "a0a9"}}),
        (422, "POST", f"{path}/move", {"json": {"revision": "1", "move": legal}}),
        (422, "POST", f"{path}/move", {"json": {"revision": 1}}),
        (422, "POST", f"{path}/move", {"json": [1]}),
        (422, "POST", f"{path}/move", {"content": b'{"revision": 1, "mo', **as_json}),
        (422, "POST", f"{path}/move", {"content": b'{"revision": NaN, "move": ""}', **as_json}),
        (422, "POST", f"{path}/move", {"content": rb'{"revision":1,"move":"\ud800"}', **as_json}),
        (400, "POST", f"{path}/move", {"content": b"\xff\xfe\xfd", **as_json}),
        (413, "POST", f"{path}/move", {"json": {"revision": 1, "move": legal + " " * 5000}}),
        (411, "POST", f"{path}/move", {"content": iter([b"{}"]), **as_json}),
        (404, "POST", f"{path}/analysis", {"json": {"revision": 1, "at": 3}}),
        (409, "POST", f"{path}/analysis", {"json": {"revision": 0, "at": 0}}),
        (422, "POST", "preview", {"json": new | {"game": "tests.toy:Pile"}}),
        (404, "GET", f"{path}?at={10**30}", {}),
        (422, "GET", f"{path}?at=-1", {}),
        (422, "PUT", "games/a.b", {"json": new}),
        (422, "PUT", "games/new", {"json": new | {"opponent": "tests/stored/run-v1"}}),
        (422, "PUT", "games/new", {"json": new | {"opponent": "engine:command=true"}}),
        (422, "PUT", "games/new", {"json": {"game": "tactics", "board": "../duel.tbsmap"}}),
        (422, "PUT", "games/new", {"json": new | {"game": "tests.toy:Pile"}}),
        (422, "PUT", "games/new", {"json": new | {"settings": {"deck": "any"}}}),
        (422, "PUT", "games/new", {"json": new | {"side": 2}}),
        (422, "PUT", "games/new", {"json": new | {"name": "x" * 41}}),
        (422, "PUT", "games/new", {"json": new | {"name": "a\nb"}}),
        (401, "GET", path, {"headers": {"cookie": ""}}),
        (400, "GET", path, {"headers": {"host": "another.example"}}),
    ]:
        assert person.send(method, where, **options).status_code == status, (where, options)
    assert person.database.path.read_bytes() == before
    assert person.ask(path) == game


def test_nobody_reaches_another_players_game(visitor):
    owner, other = visitor(), visitor()
    game = owner.begin(*XIANGQI)
    path, move = f"games/{game['id']}", {"revision": 0, "move": "h2e2"}
    question = {"revision": 0, "at": 0}
    for route, body in [("/move", move), ("/resign", {"revision": 0}), ("/analysis", question)]:
        assert other.send("POST", path + route, json=body).status_code == 404
    assert {other.send("GET", path + route).status_code for route in ("", "/about", "/record")} == {
        404
    }
    assert other.ask("games") == [] and owner.ask(path) == game
    assert owner.cookie.partition("=")[2].encode() not in owner.database.path.read_bytes()


@pytest.mark.slow
def test_a_restart_loses_no_move_and_the_agent_finishes_its_turn(catalog, tmp_path):
    with server(catalog, tmp_path / "games") as visitor:
        person = visitor()
        game = person.begin("tactics", "duel", side=1)
        moved = person.move(person.begin(*XIANGQI))
        row = stored(person, moved)
        person.database.change(row, lambda now: dataclasses.replace(now, moves=now.moves[:1]))
    with server(Catalog(), tmp_path / "games") as visitor:  # The map's file is no longer named.
        again = visitor(person.cookie)
        assert game["moves"] and again.ask(f"games/{game['id']}") == game
        answered = again.wait(again.ask(f"games/{moved['id']}"))
        assert answered["moves"][0] == moved["moves"][0] and len(answered["moves"]) == 2


def test_a_run_plays_as_it_was_at_the_start_under_a_name_that_says_how(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/run-v1", tmp_path / "run")
    weights, catalog = (run / "agent.safetensors").read_bytes(), Catalog([f"{run}:rule=puct"])
    shutil.rmtree(run)
    (found,) = (f["run:rule=puct"] for f in catalog.opponents.values() if "run:rule=puct" in f)
    file, options = split(found.spec)
    assert found.edition.startswith("step 2, weights ")
    assert options == {"rule": "puct", "variety": VARIETY}
    assert Path(file).read_bytes() == weights


def test_results_start_empty_and_count_aided_games_apart(visitor):
    person = visitor()
    assert person.ask("results") == []
    start = person.begin(*XIANGQI)
    undone = person.act(person.move(start), "undo")
    assert (undone["moves"], undone["scene"], undone["may_undo"]) == ([], start["scene"], False)
    person.act(undone, "resign")
    for moves in 1, 2:
        game = person.begin(*XIANGQI)
        for _ in range(moves):
            game = person.move(game)
        over = person.act(game, "resign")
    person.begin(*XIANGQI)
    assert person.send("POST", f"games/{over['id']}/undo", json={"revision": 3}).status_code == 409
    plain, aided = sorted(person.ask("results"), key=lambda row: row["assisted"])
    assert (plain["tally"], plain["unfinished"], plain["length"]) == ([2, 0, 0], 1, 3)
    assert aided["games"] == 1
    assert plain["win_rate"] == {"mean": 1, "low": pytest.approx(0.025**0.5), "high": 1}


@pytest.mark.slow
def test_downloads_are_records_that_our_readers_accept(visitor, tmp_path):
    person, name = visitor(), 'A "b" ]; 李'
    game = person.act(person.move(person.begin(*XIANGQI, side=1, name=name)), "resign")
    (tmp_path / "a.pgn").write_bytes(person.send("GET", f"games/{game['id']}/record").content)
    (record,) = records.read(tmp_path / "a.pgn")
    assert (record.result, record.tags["Black"]) == ("1-0", name)
    assert list(record.moves) == [move["text"] for move in game["moves"]]

    game = person.begin("tactics", "duel", name=name)
    notes = {}
    while game["score"] is None:
        way = max(game["legal"], key=lambda way: "x" in way["text"])
        notes[len(game["moves"])] = way["note"]
        game = person.act(game, "move", move=way["text"])
    text = person.send("GET", f"games/{game['id']}/record").text
    (tmp_path / "a.sgf").write_text(text, "utf-8")
    assert list(read_record(tmp_path / "a.sgf").moves) == [move["text"] for move in game["moves"]]
    blows = re.findall(r"ACTION\[.*,(\d+),(\d+)\]", text)
    shown = {n: tuple(re.findall(r"\d+", note)) for n, note in notes.items() if note}
    assert shown and all(blows[n] == promised for n, promised in shown.items())


@pytest.mark.slow
def test_hidden_cards_stay_on_the_server_until_the_end(visitor, monkeypatch):
    def swap_if_possible(self, env, states, key):
        masks = np.asarray(jax.jit(jax.vmap(type(env).legal_action_mask, (None, 0)))(env, states))
        return (masks * (1 + (np.arange(masks.shape[1]) >= 8))).argmax(axis=1)

    monkeypatch.setattr(RandomAgent, "act", swap_if_possible)
    person, env = visitor(), envs_jax.make("yuxi-3x3", exchange=True)
    while True:  # With the same deck on both sides there would be little to hide.
        person.heard.clear()
        game = person.begin(
            "yuxi", "3x3", side=1, settings={"exchange": "on", "deck": env.decks[0].name}
        )
        start = json.loads(stored(person, game).start)
        if start["deck_names"][0] != env.decks[0].name:
            break
    path = f"games/{game['id']}"
    question = {"revision": 0, "at": game["at"]}
    found = person.ask(f"{path}/analysis", question)
    assert {row["text"] for row in found["moves"]} <= {way["text"] for way in game["legal"]}
    values = [row["value"] for row in found["moves"]]
    assert values == sorted(values, reverse=True) and abs(found["value"]) <= 1
    assert not any(row["played"] for row in found["moves"])
    assert person.send("POST", f"{path}/analysis", json=question | {"at": 0}).status_code == 409
    game = person.act(game, "move", move="end")
    views = [person.ask(f"{path}?at={at}") for at in range(len(game["moves"]) + 1)]
    assert game["assisted"] and person.send("GET", f"{path}/record").status_code == 409

    row = stored(person, game)
    swaps = [move for move in row.moves if move.startswith("swap ")]
    played = {move["text"].partition("@")[0] for move in game["moves"]}
    theirs, mine = ({*start["hands"][p], *start["decks"][p]} for p in (0, 1))
    heard = " ".join(person.heard)
    assert swaps and (secret := theirs - mine - played)
    assert not [
        name for name in secret if re.search(rf'(["@:,] ?|hand |swap ){name}[",@. ]', heard)
    ]
    assert len(game["moves"]) == len(row.moves) - len(swaps)
    assert '"seed"' not in heard and start["deck_names"][0] not in json.dumps(views[0])
    # Nothing tells that the agent began with a swap.
    person.database.add(dataclasses.replace(row, id="unswapped", moves=(), opponent="absent"))
    assert person.ask("games/unswapped")["scene"] == views[0]["scene"]

    game = person.act(game, "resign")
    record = person.ask(f"{path}/record")
    env = envs_jax.make(record["game"], **record["env"])
    state = env.load(json.dumps(record["start"]))
    for move in record["moves"]:
        state = env.play(state, move)
    (hand,) = (pile["tiles"] for pile in game["scene"]["piles"] if "hand" in pile["heading"])
    assert all(name in json.dumps(hand) for name in json.loads(env.dump(state))["hands"][0])
    found = person.ask(f"{path}/analysis", {"revision": game["revision"], "at": 0})
    assert [row["text"] for row in found["moves"] if row["played"]] == [row.moves[0]]
    assert found["mover"] == 0 and game["ending"]["reason"] == "The agent wins."


def test_the_lobby_describes_every_opponent(visitor):
    assert all(o["about"] for entry in visitor().ask("menu") for o in entry["opponents"])


@pytest.mark.slow
def test_a_yuxi_record_carries_its_cards(tmp_path):
    cards = tmp_path / "cards.toml"
    cards.write_text(SHIPPED_CARDS.read_text("utf-8").replace("points = 3", "points = 9"), "utf-8")
    played = envs_jax.make("yuxi-3x3", cards=cards)
    with server(Catalog(game="yuxi", cards=cards), tmp_path / "games") as visitor:
        person = visitor()
        game = person.act(person.begin("yuxi", "3x3", settings={"exchange": "on"}), "resign")
        record = person.ask(f"games/{game['id']}/record")
    cards.unlink()
    env = envs_jax.make(record["game"], **record["env"])
    assert (env.cards, env.decks, record["format_version"]) == (played.cards, played.decks, 2)
    assert json.loads(env.dump(env.load(json.dumps(record["start"])))) == record["start"]


@pytest.mark.slow
def test_a_released_database_keeps_the_first_edition(tmp_path):
    with server(Catalog(), shutil.copy(ROOT / "tests/stored/games-v1.sqlite", tmp_path)) as visitor:
        person = visitor("plyzero_player=stored")
        person.act(person.ask("games/g2"), "resign")
        record = person.ask("games/g2/record")
    assert envs_jax.make(record["game"], **record["env"]).cards == read_cards(FIRST_EDITION)


def test_a_released_database_gains_a_column_and_loses_nothing(tmp_path):
    def rows(file):
        with contextlib.closing(sqlite3.connect(file)) as connection:
            return [connection.execute(f"SELECT * FROM {t}").fetchall() for t in ("games", "files")]

    games, files = rows(copy := shutil.copy(ROOT / "tests/stored/games-v1.sqlite", tmp_path))
    for _ in range(2):
        Database(copy).close()
        assert rows(copy) == [[(*game, None) for game in games], files]


def test_a_copy_of_the_one_file_holds_every_move_while_the_server_runs(visitor, tmp_path):
    person = visitor()
    row = stored(person, person.move(person.begin(*XIANGQI)))
    with contextlib.closing(Database(shutil.copy(person.database.path, tmp_path / "copy"))) as copy:
        assert len(row.moves) == 2 and copy.get(row.player, row.id) == row


def test_the_levels_differ_and_are_counted_apart(visitor, monkeypatch):
    class Steady(RandomAgent):
        def act(self, env, states, key):
            return legal_masks(env, states).argmax(axis=1)

    specs = []
    monkeypatch.setattr(worker_module, "make_agent", lambda spec, _: specs.append(spec) or Steady())
    random.seed(0)
    person, openings = visitor(), {}
    for level in LEVELS:
        games = (person.begin(*XIANGQI, side=1, opponent=level.name) for _ in range(8))
        openings[level.name] = len({game["moves"][0]["text"] for game in games})
    assert openings.pop("pretrained (easy)") > 1 and set(openings.values()) == {1}
    configs = [make_agent(spec, "xiangqi").config for spec in specs]
    assert all(config.sample or config.variety for config in configs)
    assert 0 == configs[0].sims < configs[1].sims < configs[2].sims
    assert {row["opponent"]: row["unfinished"] for row in person.ask("results")} == {
        level.name: 8 for level in LEVELS
    }


def test_the_page_learns_no_path_or_command_even_of_an_agent_that_fails(visitor, caplog):
    person = visitor()
    menu = {entry["game"]: [o["name"] for o in entry["opponents"]] for entry in person.ask("menu")}
    assert menu["yuxi"][:2] == ["agent-v1-yuxi.safetensors:sims=8", "pretrained (easy)"]
    assert "cuhk-018.2" in menu["xiangqi"] and "m-uct:sims=200" in menu["tactics"]
    assert "failed" in person.begin(*XIANGQI, side=1, opponent="engine")["trouble"]
    assert not re.search("secret-engine|tests/stored", " ".join(person.heard))
    assert "secret-engine" in caplog.text


def test_waiting_positions_are_searched_together():
    sizes, go = [], threading.Event()

    class Echo(RandomAgent):
        def act(self, env, states, key):
            go.wait()
            sizes.append(len(states.stones))
            return states.stones

    async def twenty():
        asked = [asyncio.create_task(worker.act(Pile().position(n))) for n in range(20)]
        await asyncio.sleep(0)
        go.set()
        return await asyncio.gather(*asked)

    worker = AgentWorker(Echo(), Pile())
    assert asyncio.run(twenty()) == list(range(20))
    assert len(sizes) <= 4 and max(sizes) == 8


def test_what_cannot_be_served_is_named(tmp_path):
    (tmp_path / "notes").write_text("Not a database, but long enough to be read as one. " * 9)
    with pytest.raises(InputError, match="notes: cannot be opened as a game database"):
        Database(tmp_path / "notes")
    sqlite3.connect(tmp_path / "other").executescript("CREATE TABLE mine (x)").connection.close()
    with pytest.raises(InputError, match="not a plyzero game database"):
        Database(tmp_path / "other")
    later = shutil.copy(ROOT / "tests/stored/games-v1.sqlite", tmp_path)
    sqlite3.connect(later).executescript("PRAGMA user_version = 3").connection.close()
    with pytest.raises(InputError, match="format 3 is unknown to this release"):
        Database(later)
    with pytest.raises(InputError, match="did you mean 'greedy'"):
        Catalog(["gredy"])
    for spec in "pretrained:simz=5", "uct:simz=5":
        with pytest.raises(InputError, match="did you mean 'sims'"):
            Catalog([spec])
    arrays, header = tensors.load(ROOT / "tests/stored/agent-v1-yuxi.safetensors", "agent", 1)
    tensors.save(tmp_path / "own", "agent", 1, arrays, header | {"selection": "mine.Rule"})
    with pytest.raises(InputError, match="own: trained with your own selection rule"):
        Catalog([tmp_path / "own"])
    with pytest.raises(InputError, match="plays yuxi; name that game with --game"):
        Catalog([ROOT / "tests/stored/agent-v1-yuxi.safetensors"], game="xiangqi")
    with pytest.raises(InputError, match="did you mean 'yuxi-4x4'"):
        Catalog(game="yuxi-4x44")
    with pytest.raises(InputError, match="name it with --game"):
        Catalog(env={"goal": 3})
    assert next(iter(Catalog(game="Tactics-8x8").pages["tactics"].boards)) == "generated 8×8"
    with pytest.raises(InputError, match=r"holds no \.tbsmap file"):
        Catalog(maps=[tmp_path])
