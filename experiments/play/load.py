"""How long people wait for the agents when many of them move at once.

`python -m experiments.play.load`
"""

import asyncio
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import tyro

from experiments.recording import record
from plyzero.arena import statistics

RESULTS = Path(__file__).with_name("results.json")
BOARDS = {"tactics": "generated 6×6", "xiangqi": "standard", "yuxi": "3x3"}
TARGET_SECONDS = 2


class Person:
    """Plays random moves against `pretrained`, by the routes that the page uses."""

    def __init__(self, address: str, game: str, seed: int) -> None:
        self.client = httpx.AsyncClient(base_url=f"{address}api/", timeout=600, trust_env=False)
        self.game, self.rng, self.games = game, random.Random(seed), 0
        self.view: dict[str, Any] = {"outcome": "not begun"}

    async def ask(self, method: str, path: str, body: Any = None) -> Any:
        return (await self.client.request(method, path, json=body)).raise_for_status().json()

    async def take_turn(self) -> tuple[list[float], list[float]]:
        """Returns the wait for each of the agent's moves, and that for its whole turn."""
        if self.view["outcome"]:
            self.games += 1
            await self.ask("GET", "menu")
            choice = {"game": self.game, "board": BOARDS[self.game]}
            self.view = await self.ask("PUT", f"games/{self.games}", choice)
        path = f"games/{self.games}"
        waits: list[float] = []
        while self.view["legal"] and not waits:
            move, known = self.rng.choice(self.view["legal"])["text"], len(self.view["moves"]) + 1
            began = last = time.perf_counter()
            sent = {"revision": self.view["revision"], "move": move}
            self.view = await self.ask("POST", f"{path}/move", sent)
            while True:
                if (new := len(self.view["moves"]) - known) > 0:
                    waits += [time.perf_counter() - last] * new
                    last, known = time.perf_counter(), known + new
                if not self.view["waiting"]:
                    break
                self.view = await self.ask("GET", f"{path}?after={known}")
        return waits, [last - began] if waits else []


async def measure(address: str, games: list[str], rounds: int, seed: int) -> dict[str, Any]:
    """In each round everybody starts at the same instant. The first is not counted."""
    people = [Person(address, game, seed + number) for number, game in enumerate(games)]
    played = [await asyncio.gather(*(p.take_turn() for p in people)) for _ in range(rounds + 1)]
    results: dict[str, Any] = {"players": len(people), "rounds": rounds, "seed": seed}
    for index, name in enumerate(("moves", "turns")):
        waits = np.array([w for turns in played[1:] for turn in turns for w in turn[index]])
        median, high = np.quantile(waits, [0.5, 0.95]).round(3)
        results[name] = {"count": len(waits), "median": median, "95th": high}
        results[name]["in_time"] = statistics.exact_share(waits <= TARGET_SECONDS)._asdict()
    return results


def main(players: int = 20, rounds: int = 15, seed: int = 0) -> None:
    """Starts a server, and measures each game and then a mixture. The people share its cores."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "plyzero", "play", "--port", "0"]
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        began, server = (
            time.perf_counter(),
            subprocess.Popen(command, cwd=folder, text=True, **pipes),
        )
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[2]
            httpx.get(address, timeout=60, trust_env=False).raise_for_status()
            start = {"page_seconds": round(time.perf_counter() - began, 1)}
            assert "ready" in server.stdout.readline()
            record(
                RESULTS, "start", start | {"ready_seconds": round(time.perf_counter() - began, 1)}
            )
            crowds = {game: [game] * players for game in BOARDS}
            for name, games in (crowds | {"mixed": ([*BOARDS] * players)[:players]}).items():
                record(RESULTS, name, asyncio.run(measure(address, games, rounds, seed)))
        finally:
            server.kill()


if __name__ == "__main__":
    tyro.cli(main)
