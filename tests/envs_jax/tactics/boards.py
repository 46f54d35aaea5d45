"""Maps for tests."""

import functools
import gzip
import json

import jax
import numpy as np

import envs_jax
from envs_jax.tactics.maps import Map, Unit, format_map

DUEL = """SIZEX[6];SIZEY[4];
TURNLIMIT[9];HPTHRESHOLD[0];
UNITNUMRED[2];UNITNUMBLUE[1];
UNIT[1,1,panzer,0,10,0];
UNIT[4,2,infantry,1,10,0];
UNIT[1,2,cannon,0,10,0];
MAP[0,0,0,0,0,0];
MAP[0,1,3,1,1,0];
MAP[0,5,5,6,1,0];
MAP[0,0,0,0,0,0];
"""


def plains(width, height, units, turn_limit=9):
    """The text of an open map. The size is that of the playing area."""
    wall = (0,) * (width + 2)
    return format_map(
        Map((wall, *[(0, *[1] * width, 0)] * height, wall), tuple(units), turn_limit, 0)
    )


def game_on(folder, text):
    (folder / "map.tbsmap").write_text(text)
    return envs_jax.make("tactics", map=folder / "map.tbsmap")


def roomy_game(folder):
    """One game that can load every recorded map, so that the rules compile once."""
    units = [Unit(1 + n % 8, 1 + n // 8, 5, n // 16, 10, False) for n in range(32)]
    return game_on(folder, plains(10, 10, units))


@jax.jit
def _starts(env, seeds):
    return jax.vmap(lambda seed: env.init(jax.random.key(seed)))(seeds)


@functools.cache
def generated(name, split="train"):
    """The starts of seeds 0 to 499. One compilation of each generator serves all the tests."""
    return jax.device_get(_starts(envs_jax.make(name, split=split), np.arange(500)))


def rows(states, index):
    return jax.tree.map(lambda field: field[index], states)


def oracle_games(reference, name):
    with gzip.open(reference / "tactics/oracle" / f"games_{name}.jsonl.gz", "rt") as file:
        return [json.loads(line) for line in file]


def oracle_map(game):
    units = tuple(
        Unit(x, y, k, team, hp, bool(a)) for _, team, k, x, y, hp, a in game["initial_units"]
    )
    terrain = tuple(map(tuple, game["terrain"]))
    return format_map(Map(terrain, units, game["turn_limit"], game["hp_threshold"]))


def oracle_move(step, action):
    places = {unit[0]: f"{unit[3]},{unit[4]}" for unit in step["units"]}
    unit, x, y, target = action
    return f"{places[unit]}>{x},{y}" + (f"x{places[target]}" if target >= 0 else "")
