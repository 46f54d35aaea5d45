"""Asking the agents for whole moves and for their opinions."""

import asyncio
from typing import NamedTuple

from plyzero.agents import AgentError, pretrained
from plyzero.agents.searching import NetworkAgent
from plyzero.search import SearchResult
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import StoredGame
from plyzero.serve.messages import Json
from plyzero.serve.positions import Position
from plyzero.serve.worker import AgentWorker

# An analysis follows this many choices at each decision of a move, and lists this many moves.
_FOLLOWED, _LISTED = 3, 5


class _Line(NamedTuple):
    """The first decisions of a move, with their probability, their visits and the last's value."""

    decisions: tuple[int, ...] = ()
    share: float = 1.0
    visits: tuple[int, ...] = ()
    value: float = 0.0


class Players:
    """Games with the same rules and opponent share a worker, and so its batches."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._workers: dict[tuple[str, str, str], AgentWorker] = {}

    def offers(self, game: StoredGame) -> bool:
        """Whether the game's opponent is here. A stored game may name one of an earlier start."""
        return game.opponent in self._catalog.opponents[game.game]

    async def choose(self, game: StoredGame, position: Position) -> str:
        """The opponent's move. Nobody is asked about a forced decision."""
        worker, left, made = self._worker(game, game.opponent, position), position.legal, 0
        while len(left) > 1:
            decisions = next(iter(left.values()))
            if len({path[made] for path in left.values()}) > 1:
                state = await asyncio.to_thread(position.advanced, decisions[:made])
                action = await worker.ask("act", state)
                left = {move: path for move, path in left.items() if path[made] == action}
            made += 1
        if not left:
            raise AgentError(f"{game.opponent} chose an illegal action")
        return next(iter(left))

    async def analyse(self, game: StoredGame, position: Position) -> Json:
        """The mover's value and likeliest moves, from what the mover knows."""
        name = pretrained.NAME
        if self.offers(game):
            agent = await self._worker(game, game.opponent, position).agent()
            if isinstance(agent, NetworkAgent) and not agent.config.privileged:
                name = game.opponent
        value, lines = await _follow(self._worker(game, name, position), position, _Line())
        texts = {decisions: move for move, decisions in position.legal.items()}
        moves = [
            {"move": texts[decisions], "share": share, "visits": visits, "value": q}
            for decisions, share, visits, q in sorted(lines, key=lambda line: -line.share)
        ]
        return {"agent": name, "value": value, "moves": moves[:_LISTED]}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _worker(self, game: StoredGame, name: str, position: Position) -> AgentWorker:
        if (key := (game.game, game.rules, name)) not in self._workers:
            spec = self._catalog.opponents[game.game][name].spec
            self._workers[key] = AgentWorker(spec, position.env)
        return self._workers[key]


async def _follow(
    worker: AgentWorker, position: Position, so_far: _Line
) -> tuple[float, list[_Line]]:
    """Searches after some decisions. Returns the value there, and the likely whole moves."""
    state = await asyncio.to_thread(position.advanced, so_far.decisions)
    found: SearchResult = await worker.ask("analyse", state)
    lines = [
        _Line(
            (*so_far.decisions, int(found.actions[slot])),
            so_far.share * float(found.weights[slot]),
            (*so_far.visits, int(found.visit_counts[slot])),
            float(found.q[slot]),
        )
        for slot in (-found.weights).argsort()[: (found.weights > 0).sum()].tolist()
    ]
    moves = set(position.legal.values())
    whole = [line for line in lines if line.decisions in moves]
    partial = [line for line in lines if line.decisions not in moves][:_FOLLOWED]
    for _, deeper in await asyncio.gather(*(_follow(worker, position, line) for line in partial)):
        whole += deeper
    return float(found.value), whole
