"""Scores agents on problems: `python -m experiments.tactics_problems.score greedy m-uct`."""

import time
from pathlib import Path

import tyro

from experiments.recording import record
from plyzero import runtime, tactics

RESULTS = Path(__file__).with_name("results.json")


def main(
    agents: tuple[str, ...],
    /,
    maps: Path | None = None,
    games: int = 10,
    seed: int = 0,
    nodes: int = 5_000_000,
    out: Path = RESULTS,
) -> None:
    """Records each agent's result on every map, and the processor time with compilation."""
    for agent in agents:
        began = time.process_time()
        result = tactics.problems(agent, maps=maps, games=games, seed=seed, nodes=nodes)
        seconds = round(time.process_time() - began, 1)
        settings = {"games": games, "seed": seed, "nodes": nodes, "cpu_seconds": seconds}
        record(out, f"{agent} on {maps.name if maps else 'shipped'}", settings | result.to_dict())


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
