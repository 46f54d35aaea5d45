"""Two tests of technique: short mates, and won endings."""

import random
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from envs_jax import Env, State
from envs_jax.xiangqi.board import ADVISOR, ELEPHANT, HORSE, ROOK, Board, Move
from envs_jax.xiangqi.notation import iccs
from experiments.cuhk import lessons
from experiments.cuhk.teacher import Teacher, boards, fen_of
from experiments.recording import Results
from plyzero import Agent
from plyzero.arena import games as arena
from plyzero.arena import statistics
from plyzero.store.datasets import Game

#: The kinds of the side to move, and of the defender, besides the kings.
ENDINGS = {
    "rook against a bare king": ([ROOK], []),
    "rook against an advisor": ([ROOK], [ADVISOR]),
    "rook against an elephant": ([ROOK], [ELEPHANT]),
    "rook against two advisors": ([ROOK], [ADVISOR, ADVISOR]),
    "rook and horse against two advisors": ([ROOK, HORSE], [ADVISOR, ADVISOR]),
}
_PLAYING_ON, _MOST_PLIES, _PROVING = "nodes 500", 80, "nodes 30000"
#: A position, the moves to mate, and each first move that forces it.
Mate = tuple[str, int, list[str]]


def mating_moves(board: Board, moves: int) -> list[Move]:
    """Every move that forces mate within that many, by trying them all. Stalemate loses."""

    def winners(board: Board, moves: int) -> Iterator[Move]:
        for move in board.legal_moves():
            replied = (child := board.after(move)).legal_moves()
            if all(moves > 1 and any(winners(child.after(r), moves - 1)) for r in replied):
                yield move

    return list(winners(board, moves))


def mates(games: Sequence[Game], each: int, seed: int) -> list[Mate]:
    """That many mates in one and in two, each from its own game, which the engine plays on."""
    found: dict[int, list[Mate]] = {1: [], 2: []}
    with Teacher() as teacher:
        for game in random.Random(seed).sample(games, len(games)):
            wanted = min(found, key=lambda moves: len(found[moves]))
            if len(found[wanted]) == each:
                break
            *_, board = boards(game)
            for _ in range(_MOST_PLIES):
                analysis = teacher.analyse(board, _PLAYING_ON)
                if analysis.move is None:
                    break
                sought = analysis.mate_in == wanted
                shorter = sought and wanted > 1 and mating_moves(board, wanted - 1)
                if sought and not shorter and (keys := mating_moves(board, wanted)):
                    found[wanted].append((fen_of(board), wanted, [iccs(*move) for move in keys]))
                    break
                board.push(*analysis.move)
    return found[1] + found[2]


def solve(env: Env, agent: Agent, problems: Sequence[Mate]) -> Results:
    """A mate is found if the agent's move forces it as soon as can be."""
    states = [env.load(text) for text, _, _ in problems]
    actions = agent.act(env, _stacked(states), jax.random.key(0)).tolist()
    played = [env.move_text(state, [action]) for state, action in zip(states, actions, strict=True)]
    hits = np.array([move in keys for move, (_, _, keys) in zip(played, problems, strict=True)])
    lengths = np.array([moves for _, moves, _ in problems])
    return _counted(hits, {f"mate in {n}": lengths == n for n in np.unique(lengths)})


def won_endings(each: int, seed: int) -> list[tuple[str, str]]:
    """That many of each ending, in which the engine finds a mate, but not a mate in one."""
    rng, found = random.Random(seed), []
    with Teacher() as teacher:
        for name, armies in ENDINGS.items():
            texts: list[str] = []
            while len(texts) < each:
                board = lessons.place(rng, *armies)
                if (teacher.analyse(board, _PROVING).mate_in or 0) > 1 and fen_of(
                    board
                ) not in texts:
                    texts.append(fen_of(board))
            found += [(name, text) for text in texts]
    return found


def convert(env: Env, agent: Agent, defender: Agent, starts: Sequence[tuple[str, str]]) -> Results:
    """Plays each ending out, under the rules of repetition and the move limit."""
    states, won = _stacked([env.load(text) for _, text in starts]), np.zeros(len(starts), bool)

    def count(game: arena.PlayedGame) -> None:
        won[game.deal] = game.score == 1

    games = np.arange(len(starts)), np.asarray(states.current_player)
    arena.play_games(env, [agent, defender], states, *games, jax.random.key(0), count)
    defender.close()
    names = np.array([name for name, _ in starts])
    return _counted(won, {name: names == name for name in ENDINGS})


def _stacked(states: Sequence[State]) -> State:
    return jax.tree.map(lambda *parts: np.stack(parts), *states)


def _counted(hits: np.ndarray, groups: dict[str, np.ndarray]) -> Results:
    counts = {name: [int(hits[rows].sum()), int(rows.sum())] for name, rows in groups.items()}
    solved = statistics.share(int(hits.sum()), len(hits))
    return solved.to_dict() | {"total": len(hits), "groups": counts}
