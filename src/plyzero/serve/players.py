"""Asking the agents for whole moves and for their opinions."""

import asyncio
from typing import Any

from plyzero.agents import AgentError, pretrained
from plyzero.agents.searching import NetworkAgent
from plyzero.search import SearchResult
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import StoredGame
from plyzero.serve.positions import Position
from plyzero.serve.worker import AgentWorker

# An analysis follows this many choices at each decision of a move, and lists this many moves.
_FOLLOWED, _LISTED = 3, 5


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

    async def analyse(self, game: StoredGame, position: Position) -> dict[str, Any]:
        """The mover's value and likeliest moves, from what the mover knows."""
        name = pretrained.NAME
        if self.offers(game):
            agent = await self._worker(game, game.opponent, position).agent()
            if isinstance(agent, NetworkAgent) and not agent.config.privileged:
                name = game.opponent
        worker, whole = self._worker(game, name, position), {}
        for move, decisions in position.legal.items():
            whole[decisions] = move

        async def follow(path: tuple[int, ...], share: float, visits: list[int]) -> list[Any]:
            state = await asyncio.to_thread(position.advanced, path)
            found: SearchResult = await worker.ask("analyse", state)
            values.append(float(found.value))
            rows, deeper = [], []
            for slot in (-found.weights).argsort()[: (found.weights > 0).sum()].tolist():
                longer = (*path, int(found.actions[slot]))
                odds, counts = (
                    share * float(found.weights[slot]),
                    [*visits, int(found.visit_counts[slot])],
                )
                if longer in whole:
                    value = float(found.q[slot])
                    rows.append(
                        {"move": whole[longer], "share": odds, "visits": counts, "value": value}
                    )
                else:
                    deeper.append((longer, odds, counts))
            below = await asyncio.gather(*(follow(*branch) for branch in deeper[:_FOLLOWED]))
            return rows + [row for branch in below for row in branch]

        values: list[float] = []
        rows = sorted(await follow((), 1.0, []), key=lambda row: -row["share"])
        return {"agent": name, "value": values[0], "moves": rows[:_LISTED]}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _worker(self, game: StoredGame, name: str, position: Position) -> AgentWorker:
        if (key := (game.game, game.rules, name)) not in self._workers:
            spec = self._catalog.opponents[game.game][name].spec
            self._workers[key] = AgentWorker(spec, position.env)
        return self._workers[key]
