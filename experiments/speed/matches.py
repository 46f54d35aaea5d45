"""Matches on one core and on two."""

import dataclasses
import functools
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator

import plyzero
from envs_jax.inputs import InputError
from plyzero.arena.matches import play_match
from plyzero.arena.openings import Openings
from plyzero.arena.rules import rules_for
from plyzero.benchmarks.contest import Contender
from plyzero.benchmarks.setups import HERE, Setup, unprepared_environment
from plyzero.benchmarks.timing import Case

GAMES = 400
#: The game and the two agents, of matches that are timed once their code is loaded.
PLAYED = (
    ("tactics-6x6", "pretrained:sims=8", "greedy"),
    ("yuxi-3x3", "pretrained:sims=8", "greedy"),
)
#: The same, of one that is timed from the start of its process.
COMMAND = PLAYED[0]
# A contest's first run is not timed. This many games compile all that the others need.
_GAMES_AT_FIRST = 40


@dataclasses.dataclass(frozen=True)
class _Pinned(Setup):
    cores: int = 1

    def command(self) -> list[str]:
        return [*_taskset(self.cores), *super().command()]


def fields(seed: int) -> Iterator[tuple[str, dict[str, Contender]]]:
    """Each match's name, and its two contenders. They count matches."""
    widths = {"one core": 1, "two cores": 2}
    for match in PLAYED:
        play = functools.partial(_playing, *match, seed)
        field = {n: Contender(n, play, [_Pinned(n, True, cores=c)]) for n, c in widths.items()}
        yield " ".join(["playing", *match]), field
    commands = {n: functools.partial(_command, cores, seed) for n, cores in widths.items()}
    yield " ".join(["command", *COMMAND]), {n: Contender(n, c, [HERE]) for n, c in commands.items()}


def _taskset(cores: int) -> list[str]:
    if len(allowed := sorted(os.sched_getaffinity(0))) < cores:
        raise InputError(f"the part match needs {cores} cores")
    return ["taskset", "--cpu-list", ",".join(map(str, allowed[:cores]))]


def _sizes() -> Iterator[int]:
    return itertools.chain([_GAMES_AT_FIRST], itertools.repeat(GAMES))


def _playing(game: str, first: str, second: str, seed: int) -> Case:
    env = rules_for(game, {}, ()).env
    agents = plyzero.make_agent(first, env), plyzero.make_agent(second, env)
    sizes = _sizes()
    return Case(lambda: len(play_match(Openings.of(env), agents, next(sizes), seed).games) / GAMES)


def _command(cores: int, seed: int) -> Case:
    start, sizes = [*_taskset(cores), sys.executable, "-m", "plyzero", "match", *COMMAND], _sizes()

    def run() -> float:
        command = [*start, "--games", str(next(sizes)), "--seed", str(seed)]
        ended = subprocess.run(command, env=unprepared_environment(), capture_output=True)
        if ended.returncode:
            raise ChildProcessError(f"the match failed: {ended.stderr.decode()}")
        return 1

    return Case(run)
