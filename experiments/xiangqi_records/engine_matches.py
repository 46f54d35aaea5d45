"""Plays whole games against Fairy-Stockfish, and against our engine as an outside process.

Usage: python experiments/xiangqi_records/engine_matches.py

The arena raises an error on an illegal move, and on a move that comes after the clock has run out.
"""

import json

import tyro

import plyzero
from plyzero.xiangqi.players.engine_agent import EngineAgent


def main(games: int = 20, seed: int = 0, player: str = "greedy", movetime: int = 1000) -> None:
    """Prints a JSON line for each opponent.

    Args:
        games: Games against each opponent.
        seed: Fixes the openings.
        player: Our side.
        movetime: The milliseconds on our engine's clock for each move, with no margin.
    """
    opponents = {
        "fairy-stockfish, 256 nodes": EngineAgent("fairy-stockfish", nodes=256),
        f"plyzero xiangqi engine, {movetime} ms": EngineAgent(
            "plyzero xiangqi engine", movetime=movetime, margin=0, timeout=120, protocol="ucci"
        ),
    }
    for name, engine in opponents.items():
        result = plyzero.match("xiangqi", player, engine, games=games, seed=seed)
        results = {
            "opponent": name,
            "result": f"{player}: {result}",
            "engine_moves": engine.moves_played,
            "mean_nodes": round(engine.nodes_searched / engine.moves_played),
            "slowest_move_ms": round(1000 * engine.slowest_move),
        }
        print(json.dumps(results), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
