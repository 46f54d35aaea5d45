import hashlib
import heapq
import xml.etree.ElementTree as ET

import jax
import numpy as np
import pytest

import envs_jax
from envs_jax.tactics import generator, maps, units
from envs_jax.tactics.maps import Map, Unit
from tests.envs_jax.tactics import boards


def plain_destinations(board, unit):
    """Dijkstra's search, straight from the rules."""
    occupant = {(u.x, u.y): u.team for u in board.units}
    reached, queue = set(), [(0, unit.x, unit.y)]
    while queue:
        spent, x, y = heapq.heappop(queue)
        if (x, y) in reached:
            continue
        reached.add((x, y))
        for nx, ny in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
            cost = units.ENTRY_COST[units.GAIT[unit.kind], board.terrain[ny][nx]]
            blocked = occupant.get((nx, ny), unit.team) != unit.team
            if cost and not blocked and spent + cost <= units.MOVE_POINTS[unit.kind]:
                heapq.heappush(queue, (spent + cost, nx, ny))
    return reached - occupant.keys() | {(unit.x, unit.y)}


@pytest.mark.parametrize(
    ("width", "height"),
    [
        (16, 5),
        *(
            pytest.param(*shape, marks=pytest.mark.slow)
            for shape in [(30, 30), (1, 30), (4, 8), (11, 3)]
        ),
    ],
)
def test_reach_on_boards_of_awkward_shapes(tmp_path, width, height):
    rng, env = np.random.default_rng(width), None
    for _ in range(5):
        terrain = np.pad(rng.choice([0, 1, 1, 1, 2, 3, 4, 5, 6], (height, width)), 1)
        cells = rng.choice(width * height, 12, replace=False)
        army = [
            Unit(c % width + 1, c // width + 1, n // 2, n % 2, 10, False)
            for n, c in enumerate(cells)
        ]
        board = Map(tuple(map(tuple, terrain)), tuple(army), 9, 0)
        env = env or boards.game_on(tmp_path, maps.format_map(board))
        moves = {m for m in env.moves(env.load(maps.format_map(board))) if "x" not in m}
        assert moves == {
            f"{u.x},{u.y}>{x},{y}" for u in army[::2] for x, y in plain_destinations(board, u)
        }


def test_damage_is_exact_for_every_allowed_hp():
    hp = np.arange(1, maps.MAX_HP + 1, dtype=np.int32)
    hit = jax.jit(units.hit)
    for kind, foe in np.ndindex(6, 6):
        for cover in np.unique(units.DEFENCE):
            exact = (units.POWER[kind, foe] * hp[:, None] + 70) // (100 + cover * hp)
            found = hit(np.int32(kind), hp[:, None], np.int32(foe), hp, cover)
            assert np.array_equal(found, np.minimum(exact, hp))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["tactics-6x6", pytest.param("tactics-8x8", marks=pytest.mark.exhaustive)]
)
def test_generated_games_keep_the_contract(name):
    assert envs_jax.check(envs_jax.make(name)) is None


@pytest.mark.slow
def test_a_map_that_is_not_square_keeps_the_contract(tmp_path):
    assert envs_jax.check(boards.game_on(tmp_path, boards.DUEL)) is None


@pytest.mark.parametrize(("name", "most"), [("tactics-6x6", 3), ("tactics-8x8", 6)])
def test_generated_maps_are_varied_fair_and_split(name, most):
    seen = {}
    for split in generator.FAMILIES:
        states = boards.generated(name, split)
        terrain, armies = states.terrain, states.armies
        assert np.array_equal(terrain, terrain[:, ::-1, ::-1])
        assert np.array_equal(armies.hp[:, 0], armies.hp[:, 1])
        assert (armies.hp > 0).sum(axis=2).max() == most
        assert set(armies.kind[armies.hp > 0]) == set(range(6))
        assert set(terrain.ravel()) == set(range(7))
        assert len({t.tobytes() for t in terrain}) > 495
        # Sums of terrain codes, which no flip or turn of a map can change.
        seen[split] = set(terrain.sum(axis=(1, 2)).tolist())
    assert not seen["train"] & (seen["validation"] | seen["test"])
    assert not seen["validation"] & seen["test"]


@pytest.mark.parametrize(
    ("name", "digest"), [("tactics-6x6", "f939e8a29de0e0ed"), ("tactics-8x8", "a43d4b071f50c42e")]
)
def test_the_generators_are_frozen(name, digest):
    env, states = envs_jax.make(name), boards.generated(name, "test")
    text = "".join(env.dump(boards.rows(states, seed)) for seed in range(50))
    assert hashlib.sha256(text.encode()).hexdigest().startswith(digest)


def test_a_game_in_progress_dumps_and_loads(tmp_path):
    env = boards.game_on(tmp_path, boards.DUEL)
    start = env.init(jax.random.key(0))
    chosen = env.step(start, 1)
    assert env.mid_move(chosen)
    assert all(move.startswith("1,2>") for move in env.moves(chosen))
    later = env.play(env.play(start, "1,1 > 4,1 X 4,2"), "1,2>1,2")
    assert later.current_player == 1
    for state in start, chosen, later:
        assert env.moves(env.load(env.dump(state))) == env.moves(state)
        assert env.dump(env.load(env.dump(state))) == env.dump(state)
    with pytest.raises(ValueError, match="not a legal move"):
        env.play(start, "1,2>2,2x4,2")  # A cannon cannot move and fire.
    assert "Turn 2 of 9: Blue to move" in "".join(ET.fromstring(env.render(later)).itertext())
    with pytest.raises(ValueError, match="larger map"):
        env.load(boards.plains(9, 9, [Unit(1, 1, 5, 0, 9, False), Unit(9, 9, 5, 1, 9, False)]))


@pytest.mark.parametrize(
    ("red", "blue", "reward", "ending"),
    [
        (3, 0, 1, "Red wins: Blue has no units left"),
        (0, 1, -1, "Blue wins: Red has no units left"),
        (4, 4, 0, "A draw at the turn limit: the sides have equal HP"),
        (9, 4, 0, "A draw at the turn limit: Red leads by 5 HP and needed 6"),
        (4, 10, -1, "Blue wins at the turn limit with a lead of 6 HP"),
    ],
)
def test_each_ending_is_named(tmp_path, red, blue, reward, ending):
    env = boards.game_on(tmp_path, boards.DUEL)
    assert env.ending(env.tables) == "The game is not over"
    army = Unit(1, 1, units.PANZER, 0, red, False), Unit(4, 2, units.INFANTRY, 1, blue, False)
    board = Map(maps.parse_map(boards.DUEL).terrain, tuple(u for u in army if u.hp), 9, 5, turn=9)
    state = env.load(maps.format_map(board))
    assert (state.rewards[0], env.ending(state)) == (reward, ending)
