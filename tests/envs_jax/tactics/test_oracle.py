"""The rules against games and tables recorded from the original program."""

import numpy as np
import pytest

import envs_jax
from envs_jax.tactics import format_record, maps, notation, read_record, units
from tests.envs_jax.tactics import boards


def units_of(state):
    return [(u.team, u.kind, u.x, u.y, u.hp, u.acted) for u in notation.to_map(state).units]


def replay(env, game):
    state = env.load(boards.oracle_map(game))
    for step in game["steps"]:
        assert (state.turn, state.current_player) == (step["turn"], step["team"])
        assert units_of(state) == [tuple(unit[1:]) for unit in step["units"]]
        assert sorted(env.moves(state)) == sorted(
            boards.oracle_move(step, a) for a in step["legal"]
        )
        state = env.play(state, boards.oracle_move(step, step["action"]))
        assert [u[:5] for u in units_of(state)] == [tuple(unit[1:6]) for unit in step["after"]]
    assert state.terminated
    assert state.rewards.tolist() == {0: [1, -1], 1: [-1, 1], -1: [0, 0]}[game["final"]["winner"]]


@pytest.mark.parametrize(("name", "count"), [("synthetic", 54), ("real", 55), ("maxacteval", 30)])
@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_recorded_games_replay(reference, tmp_path, name, count, stride):
    env, games = boards.roomy_game(tmp_path), boards.oracle_games(reference, name)
    assert len(games) == count
    for game in games[::stride]:
        replay(env, game)


@pytest.mark.exhaustive
def test_real_maps_play_at_their_own_size(reference):
    files = {file.name: file for file in (reference / "tactics/maps").glob("*/*.tbsmap")}
    for game in boards.oracle_games(reference, "real"):
        replay(envs_jax.make("tactics", map=files[game["map"].rpartition("/")[2]]), game)


def test_every_damage_row(reference):
    rows = np.loadtxt(
        reference / "tactics/oracle/damage_table.csv.gz", np.int32, delimiter=",", skiprows=1
    )
    kind, foe_kind, hp, foe_hp, foe_terrain, damage = rows[:, :6].T[..., None]
    dealt, taken = units.fight(kind, hp, np.arange(7), foe_kind, foe_hp, foe_terrain)
    assert len(rows) == 25_200
    np.testing.assert_array_equal(dealt, damage)
    np.testing.assert_array_equal(taken, rows[:, 6:])


def test_every_real_map_reads_as_the_original_read_it(reference):
    files = [
        f for f in (reference / "tactics/maps").glob("*/*.tbsmap") if f.parent.name != "synthetic"
    ]
    games = {
        game["map"].rpartition("/")[2]: game for game in boards.oracle_games(reference, "real")
    }
    assert len(files) == 55
    for file in files:
        assert maps.format_map(maps.read_map(file)) == boards.oracle_map(games[file.name])


def test_the_original_record_reads_and_writes_back(reference):
    file = reference / "tactics/oracle/example_record_syn03.sgf"
    record, game = read_record(file), boards.oracle_games(reference, "synthetic")[3]
    assert list(record.moves) == [
        boards.oracle_move(step, step["action"]) for step in game["steps"]
    ]

    def play_lines(text):
        return [
            line for line in text.splitlines() if line.startswith(("TURNINFO", "ACTION", "PLAYER"))
        ]

    assert play_lines(format_record(record)) == play_lines(file.read_text(encoding="utf-8-sig"))
