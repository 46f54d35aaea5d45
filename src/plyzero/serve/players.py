"""Asking the agents for whole moves and for their opinions."""

import asyncio
import functools
import random

from plyzero import analyse_position
from plyzero.agents import Agent, AgentError, pretrained
from plyzero.agents.searching import NetworkAgent
from plyzero.analysis.review.findings import PositionAnalysis
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import StoredGame
from plyzero.serve.positions import Position
from plyzero.serve.worker import AgentWorker


class Players:
    """Games with the same rules and agent share a worker, and so its batches."""

    def __init__(self, catalog: Catalog) -> None:
        self._opponents = catalog.opponents
        self._workers: dict[tuple[str, str, object], AgentWorker] = {}

    def offers(self, game: StoredGame) -> bool:
        """Whether the game's opponent is here. A stored game may name one of an earlier start."""
        return game.opponent in self._opponents[game.game]

    async def choose(self, game: StoredGame, position: Position) -> str:
        """The opponent's move."""
        if random.random() < self._opponents[game.game][game.opponent].slips:
            return random.choice(list(position.legal))
        return await self.best(game, position)

    async def best(self, game: StoredGame, position: Position) -> str:
        """The move of the opponent's agent. Nobody is asked about a forced decision."""
        worker, left, made = self._worker(game, game.opponent, position), position.legal, 0
        while len(left) > 1:
            decisions = next(iter(left.values()))
            if len({path[made] for path in left.values()}) > 1:
                begun = await asyncio.to_thread(position.advanced, decisions[:made])
                action = await worker.act(begun.state)
                left = {move: path for move, path in left.items() if path[made] == action}
            made += 1
        if not left:
            raise AgentError(f"{game.opponent} chose an illegal action")
        return next(iter(left))

    async def analyse(
        self, game: StoredGame, position: Position, played: str | None
    ) -> tuple[str, PositionAnalysis]:
        """Asks the opponent if it is a network that searches fairly, or else the best stand-in.

        It judges the move that was `played` beside the best. Returns the name that the page knows
        the agent by, and what it found.
        """
        offered = self._opponents[game.game]
        analyse = functools.partial(
            analyse_position, position.env, position.state, played=played, lines=False
        )
        for name in dict.fromkeys([game.opponent, pretrained.NAME, *offered]):
            if name in offered and offered[name].edition:  # Only networks have one.
                worker = self._worker(game, name, position)
                if await worker.call(_searches_fairly):
                    return name, await worker.call(analyse)
        found = await asyncio.to_thread(analyse)
        return found.agent, found

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _worker(self, game: StoredGame, name: str, position: Position) -> AgentWorker:
        spec = self._opponents[game.game][name].spec
        if (key := (game.game, game.rules, spec)) not in self._workers:
            self._workers[key] = AgentWorker(spec, position.env)
        return self._workers[key]


def _searches_fairly(agent: Agent) -> bool:
    return isinstance(agent, NetworkAgent) and agent.sims > 0 and not agent.config.privileged
