"""The maps of PV-MCTS: 6×6, mostly infantry, and balanced.

`python -m experiments.kimura.pv_mcts.maps` draws them again. It never looks at a network.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import plyzero
from envs_jax.tactics import maps, notation, units
from envs_jax.tactics.env import FixedTactics, Tactics
from envs_jax.tactics.state import TacticsState
from experiments.recording import record
from experiments.study import command

FOLDER = Path(__file__).with_name("data")
SIDE, UNITS = 6, 4
_TERRAIN_PROBABILITIES = {units.PLAIN: 0.6, units.FOREST: 0.15, units.ROAD: 0.1, units.WALL: 0.15}
_KIND_PROBABILITIES = {units.INFANTRY: 0.7, units.PANZER: 0.15, units.CANNON: 0.15}


class MapSet(Tactics):
    """Each game starts from one of the maps in `data/training` or `data/unseen`."""

    opening_moves = 0
    compile_key = Tactics.compile_key

    def __init__(self, name: str) -> None:
        super().__init__(SIDE, SIDE, UNITS)
        boards = [maps.read_map(file) for file in sorted((FOLDER / name).glob("*.tbsmap"))]
        starts = [notation.to_state(board, SIDE, SIDE, UNITS) for board in boards]
        self.tables = jax.tree.map(lambda *parts: np.stack(parts), *starts)

    def init(self, key: Array) -> TacticsState:
        number = jax.random.randint(key, (), 0, len(self.tables.turn))
        state: TacticsState = jax.tree.map(lambda x: jnp.asarray(x)[number], self.tables)
        return state


def draw(rng: np.random.Generator) -> maps.Map:
    """A map that is the same after a half turn, with each army in its two home rows."""

    def choose(chances: dict[int, float], count: int) -> np.ndarray:
        return rng.choice(list(chances), count, p=list(chances.values()))

    half, cells = choose(_TERRAIN_PROBABILITIES, SIDE**2 // 2), rng.permutation(2 * SIDE)[:UNITS]
    half[cells] = units.PLAIN
    terrain = np.pad(np.concatenate([half, half[::-1]]).reshape(SIDE, SIDE), 1)
    army = [
        maps.Unit(*notation.coordinates(place, SIDE), int(kind), team, units.FULL_HP, False)
        for cell, kind in zip(cells, choose(_KIND_PROBABILITIES, UNITS), strict=True)
        for team, place in enumerate((cell, SIDE**2 - 1 - cell))
    ]
    return maps.Map(tuple(map(tuple, terrain.tolist())), tuple(army), 16, 0)


def main(each: int = 2, games: int = 60, player: str = "m-uct:sims=500", seed: int = 0) -> None:
    """Keeps the maps on which the player, against itself, wins 35% or more from either seat."""
    rng, kept, drawn = np.random.default_rng(seed), 0, 0
    while kept < 2 * each:
        board, drawn = draw(rng), drawn + 1
        env = FixedTactics(board, UNITS, "a drawn map")
        played = plyzero.match(env, player, player, games=games, seed=seed, opening_moves=0).games
        red = [game.score if game.seat == 0 else 1 - game.score for game in played]
        if min(red.count(0), red.count(1)) >= 0.35 * games:
            file = FOLDER / ("training", "unseen")[kept % 2] / f"{kept // 2 + 1}.tbsmap"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(maps.format_map(board), encoding="utf-8")
            counts = {"red_wins": red.count(1), "draws": red.count(0.5), "blue_wins": red.count(0)}
            settings = {"candidate": drawn, "player": player, "seed": seed}
            record(FOLDER / "balance.json", f"{file.parent.name} {file.stem}", counts | settings)
            kept += 1


if __name__ == "__main__":
    command(main)
