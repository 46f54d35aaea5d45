"""Compares the Xiangqi rules with outside oracles, and prints the counts that the docs quote.

python experiments/xiangqi_rules/verify.py REFERENCE_DATA/xiangqi
"""

import gzip
import json
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from envs_jax.xiangqi import Xiangqi, fen, perft
from envs_jax.xiangqi.board import POINT_NAMES
from envs_jax.xiangqi.state import XiangqiState

# OpenSpiel counts ranks from Black's side, and ends a game at 500 plies.
_SPIEL_POINTS = [POINT_NAMES[9 * (9 - point // 9) + point % 9] for point in range(90)]
_RANDOM_PLIES = 250


def perft_mismatches(folder: Path, depth: int) -> tuple[int, list[str]]:
    """Returns the number of positions counted, and the names of those with a wrong count."""
    cases = json.loads((folder / "perft.json").read_text(encoding="utf-8"))["positions"]
    return len(cases), [
        case["name"] for case in cases if perft(case["fen"], depth) != case["nodes"][str(depth)]
    ]


def master_games(folder: Path, seed: int) -> list[list[str]]:
    """Returns the moves of every distinct master game, shuffled."""
    with gzip.open(folder / "games/ccpd_distinct_iccs.tsv.gz", "rt", encoding="utf-8") as file:
        lines = list(file)[1:]
    random.Random(seed).shuffle(lines)
    return [line.split("\t")[-1].split() for line in lines]


def _beside_open_spiel(
    moves: list[str] | None, draw: random.Random
) -> Iterator[tuple[XiangqiState, bool]]:
    import pyspiel

    env = Xiangqi(repetition=False)
    ours, theirs = env.load(fen.START), pyspiel.load_game("xiangqi").new_initial_state()
    for ply in range(_RANDOM_PLIES if moves is None else len(moves)):
        move = draw.choice(sorted(env.moves(ours))) if moves is None else moves[ply]
        ours = env.play(ours, move)
        theirs.apply_action(90 * _SPIEL_POINTS.index(move[:2]) + _SPIEL_POINTS.index(move[2:]))
        expected = [_SPIEL_POINTS[a // 90] + _SPIEL_POINTS[a % 90] for a in theirs.legal_actions()]
        yield ours, sorted(env.moves(ours)) == sorted(expected)
        if ours.terminated:
            return


def move_mismatches(
    games: Iterable[list[str] | None], positions: int, seed: int
) -> tuple[int, list[str]]:
    """Plays whole games beside OpenSpiel until `positions` are compared. None is a random game.

    Returns the number compared, and the FEN of each whose legal moves differ.
    """
    draw, compared, wrong = random.Random(seed), 0, []
    for moves in games:
        for state, same in _beside_open_spiel(moves, draw):
            compared += 1
            if not same:
                wrong.append(Xiangqi().dump(state))
        if compared >= positions:
            break
    return compared, wrong


def repetition_cases(folder: Path) -> dict[str, list[dict[str, Any]]]:
    """Returns the constructed and the real cases, each with two engines' verdicts."""
    data = json.loads(gzip.decompress((folder / "repetition.json.gz").read_bytes()))
    return {"constructed": data["cases"], "real": data["real_games"]}


def verdict(start: str, moves: list[str]) -> str:
    """Judges the position after the last move, playing on through any earlier ending."""
    env = Xiangqi()
    state = env.load(start)
    for move in moves:
        state = env.play(state.replace(terminated=np.False_), move)
    if not state.terminated:
        return "ongoing"
    return ("draw", "red_wins", "black_wins")[int(np.asarray(state.rewards)[0])]


def main(folder: Path, /, positions: int = 100_000, depth: int = 4, seed: int = 0) -> None:
    """Prints how often the rules agree with published perft counts, OpenSpiel and two engines."""
    counted, wrong = perft_mismatches(folder, depth)
    print(f"perft at depth {depth}: {counted} positions, mismatches: {wrong}")
    sources: dict[str, Iterable[list[str] | None]] = {
        "random": [None] * positions,
        "master": master_games(folder, seed),
    }
    for source, games in sources.items():
        compared, wrong = move_mismatches(games, positions // 2, seed)
        print(f"legal moves in {source} games: {compared} positions, mismatches: {wrong}")
    for source, cases in repetition_cases(folder).items():
        tallies: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        for case in cases:
            ours = verdict(case["fen"], case["moves"])
            sides = [f"as {engine}" for engine in ("pikafish", "pyffish") if case[engine] == ours]
            tallies[case["engines_agree"]].update(["cases", *sides])
        print(f"repetition, {source}, engines agree: {dict(tallies[True])}")
        print(f"repetition, {source}, disputed: {dict(tallies[False])}")


if __name__ == "__main__":
    tyro.cli(main)
