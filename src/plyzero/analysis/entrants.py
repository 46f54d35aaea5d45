"""The players of a round robin, among them the agents that a run stored as it trained."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median_low

from envs_jax import Env
from envs_jax.inputs import InputError
from plyzero.agents import Agent
from plyzero.agents.specs import AgentLike, player_names, split
from plyzero.store import runs
from plyzero.store.agents import read_agent


@dataclasses.dataclass(frozen=True)
class Entrant:
    """One player. If it comes from a run, `step` and `seconds` say how long it had trained."""

    name: str
    agent: AgentLike
    step: int | None = None
    seconds: float | None = None


def entrants_of(agent: AgentLike, env: Env, points: int, notes: list[str]) -> Iterator[Entrant]:
    """A run enters with up to `points` of its agents, the latest among them."""
    if isinstance(agent, Agent):
        yield Entrant(agent.name, agent)
        return
    text, name = os.fspath(agent).strip(), split(agent)[0]
    run = runs.RunFolder(name)
    is_player = isinstance(agent, str) and name.lower() in player_names(env.family)
    if is_player or not run.path.is_dir():
        yield Entrant(text, agent)
        return
    stored, options = _stored_agents(run, notes), text.removeprefix(name)
    *_, (_, whole) = stored.values()
    times = [whole * share / points for share in range(1, points)]
    nearest = {min(stored, key=lambda step: abs(stored[step][1] - time)) for time in times}
    for step in sorted(nearest | {max(stored)}):
        file, seconds = stored[step]
        yield Entrant(text, f"{file}{options}" if options else file, step, round(seconds, 2))


def _stored_agents(run: runs.RunFolder, notes: list[str]) -> dict[int, tuple[Path, float]]:
    """A run's agent files and their seconds of training, by step. Damaged ones are noted."""
    found: dict[int, tuple[Path, Mapping[str, float]]] = {}
    damage = []
    for file in [*(run.history_file(step) for step in run.history_steps() if step), run.path]:
        try:
            agent = read_agent(file)
        except InputError as error:
            damage.append(error)
            continue
        progress = agent.header["progress"]
        # History that is ahead of the latest agent is work that a crash has undone.
        found = {step: earlier for step, earlier in found.items() if step < progress["step"]}
        found[int(progress["step"])] = agent.path, progress
    if not found:
        raise damage[-1]
    notes += [f"left out {error}" for error in damage]
    timed = all("training_seconds" in progress for _, progress in found.values())
    pace = None if timed else _seconds_per_step(run)
    return {
        step: (file, progress["training_seconds"] if pace is None else step * pace)
        for step, (file, progress) in found.items()
    }


def _seconds_per_step(run: runs.RunFolder) -> float:
    """The median step's time, for an older run whose clock also counted compilation."""
    parts = "selfplay_seconds", "learner_seconds"
    steps = [sum(entry.get(part, 0.0) for part in parts) for entry in run.metrics()]
    return float(median_low(steps or [0.0]))
