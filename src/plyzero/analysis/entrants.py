"""The players of a round robin, among them the agents that a run stored as it trained."""

import dataclasses
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median_low

import msgspec

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike, read_bytes
from plyzero.agents import Agent
from plyzero.agents.specs import AgentLike, player_names, split
from plyzero.store import runs
from plyzero.store.agents import read_agent

# A seed has stopped early if both its steps and its time are below this share of another's.
_NEARLY_ALL = 0.9
#: A run's agent files and their seconds of training, by step.
_History = dict[int, tuple[Path, float]]


@dataclasses.dataclass(frozen=True)
class Entrant:
    """One player. If it comes from a run, `step` and `seconds` say how long it had trained."""

    name: str
    agent: AgentLike
    step: int | None = None
    seconds: float | None = None


@dataclasses.dataclass(frozen=True)
class _Arm:
    name: str
    folder: str


@dataclasses.dataclass(frozen=True)
class _Study:
    """What is needed here of a sweep's `sweep.json`."""

    arms: tuple[_Arm, ...] = ()


def groups_of(agent: AgentLike) -> Iterator[tuple[str, list[AgentLike]]]:
    """Names, each with what it stands for: the seeds of an arm, or else the agent itself.

    An arm is any folder of runs that are named `seed-N`. An ablation's folder brings all its arms.
    """
    if isinstance(agent, Agent):
        yield agent.name, [agent]
        return
    text, name = os.fspath(agent).strip(), split(agent)[0]
    folder, options = Path(name).expanduser(), text.removeprefix(name)
    arms = {arm: seeds for arm, path in _arms(folder, text).items() if (seeds := _seeds(path))}
    families = (runs.RunFolder(seeds[0]).manifest()["family"] for seeds in arms.values())
    if not arms or _is_player(agent, next(families)):
        yield text, [agent]
        return
    for arm, seeds in arms.items():
        label = arm if arm == text else arm + options
        yield label, [f"{run}{options}" if options else run for run in seeds]


def entrants_of(
    name: str, seeds: Sequence[AgentLike], env: Env, points: int, notes: list[str]
) -> Iterator[list[Entrant]]:
    """A run enters with up to `points` of its agents, the latest among them.

    Each list is one point of a curve, with an agent from every seed.
    """
    paths = [s for s in seeds if not isinstance(s, Agent) and not _is_player(s, env.family)]
    folders = [runs.RunFolder(split(path)[0]) for path in paths]
    if not folders or not folders[0].path.is_dir():
        yield [Entrant(name, seeds[0])]
        return
    options = os.fspath(paths[0]).strip().removeprefix(split(paths[0])[0])
    histories = _whole_histories(folders, notes)
    shares = [share / points for share in range(1, points)]
    earlier = {tuple(_nearest(history, share) for history in histories) for share in shares}
    for steps in sorted(earlier | {tuple(map(max, histories))}):
        agents = ((step, *history[step]) for step, history in zip(steps, histories, strict=True))
        yield [
            Entrant(name, f"{file}{options}" if options else file, step, round(seconds, 2))
            for step, file, seconds in agents
        ]


def _is_player(agent: PathLike, family: str) -> bool:
    """A player's name is never a folder's."""
    return isinstance(agent, str) and split(agent)[0].lower() in player_names(family)


def _arms(folder: Path, name: str) -> dict[str, Path]:
    if not (file := folder / "sweep.json").is_file():
        return {name: folder}
    try:
        study = msgspec.json.decode(read_bytes(file, 2**24), type=_Study)
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: damaged: {error}") from None
    return {arm.name: folder / "arms" / Path(arm.folder).name for arm in study.arms}


def _seeds(folder: Path) -> list[Path]:
    found = [file.parent for file in folder.glob("seed-*/run.json")]
    numbered = [run for run in found if re.fullmatch(r"seed-\d+", run.name)]
    return sorted(numbered, key=lambda run: int(run.name.removeprefix("seed-")))


def _whole_histories(seeds: Sequence[runs.RunFolder], notes: list[str]) -> list[_History]:
    """Those of the seeds that trained to the end. One that stopped early would lower the mean."""
    histories = [_stored_agents(run, notes) for run in seeds]
    ends = [(max(history), history[max(history)][1]) for history in histories]
    steps, seconds = (_NEARLY_ALL * max(column) for column in zip(*ends, strict=True))
    short = [end[0] < steps and end[1] < seconds for end in ends]
    notes += [f"left out {run}, which stopped early" for run in itertools.compress(seeds, short)]
    return [history for history, is_short in zip(histories, short, strict=True) if not is_short]


def _nearest(history: _History, share: float) -> int:
    """The step that is nearest to a share of the run's time."""
    time = share * history[max(history)][1]
    return min(history, key=lambda step: abs(history[step][1] - time))


def _stored_agents(run: runs.RunFolder, notes: list[str]) -> _History:
    """Damaged files are noted."""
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
