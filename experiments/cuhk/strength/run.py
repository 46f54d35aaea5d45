"""Plays the four versions, our player and the engine against each other, and sets ours two tests.

`python -m experiments.cuhk.strength.run cpu --records FOLDER`
"""

import itertools
from typing import NamedTuple

import envs_jax
import plyzero
from experiments.cuhk import PAPER, Records
from experiments.cuhk.data import Data
from experiments.cuhk.player import run as player
from experiments.cuhk.strength import trials
from experiments.cuhk.teacher import COMMAND
from experiments.cuhk.versions import run as versions
from experiments.cuhk.versions.control import KnowsTheRules
from experiments.recording import Results
from experiments.study import JUDGING_SEED, MATCH_SEED, Out, SizeName, command, play
from plyzero.arena.openings import Openings
from plyzero.arena.ratings import ratings, round_robin
from plyzero.store import datasets
from plyzero.xiangqi.players.engine_agent import EngineAgent

VERSIONS = ("cuhk-001", "cuhk-018", "cuhk-018.1", "cuhk-018.2")
#: The engine that the ratings count from.
ENGINE = "engine:nodes=256"
#: The match that shows what the evaluation network adds.
CONTROLLED = f"{VERSIONS[2]} against {KnowsTheRules.name}"


class Size(NamedTuple):
    """Every option of one size. The last of `sims` is our player's in the matches and the tests."""

    versions: tuple[str, ...]
    sims: tuple[int, ...]
    nodes: tuple[int, ...]  # of the engine in the round robin
    rival: str  # the engine that our player is held to
    games: int  # against the rival, and half as many between 018.2 and 018.1
    quick_games: int  # between versions that do not search, whose gaps are small
    openings: int  # of the round robin
    mates: int  # of each length
    endings: int  # of each kind
    defender: str


SIZES = {
    # Untrained selectors prune nothing, which makes 018.2 too slow for this size.
    "smoke": Size(
        VERSIONS[:3],
        (0,),
        (256,),
        rival=ENGINE,
        games=2,
        quick_games=2,
        openings=1,
        mates=1,
        endings=1,
        defender="engine:nodes=100",
    ),
    "cpu": Size(
        VERSIONS,
        (0, 32, 256),
        (256, 1024, 4096, 16384),
        rival="engine:nodes=8000",
        games=200,
        quick_games=1000,
        openings=4,
        mates=150,
        endings=20,
        defender="engine:nodes=10000",
    ),
    "full": Size(
        VERSIONS,
        (0, 32, 256, 1024),
        (256, 1024, 4096, 16384, 65536),
        rival="engine:nodes=65536",
        games=2000,
        quick_games=10_000,
        openings=100,
        mates=300,
        endings=200,
        defender="engine:nodes=100000",
    ),
}


def main(size: SizeName, /, records: Records = None, out: Out = None) -> None:
    """Writes `strength.json`. What is not yet trained is trained first."""
    chosen, study, data = SIZES[size], PAPER.study("strength", size, out), Data(size, records, out)
    env, ours = envs_jax.make("xiangqi"), f"plyzero:sims={chosen.sims[-1]}"

    def agent(name: str) -> plyzero.Agent:
        if name.startswith("cuhk-"):
            versions.main(size, records, out)
            weights = PAPER.study("versions", size, out).runs
            if name == KnowsTheRules.name:
                return KnowsTheRules(weights)
            name += f":weights={weights}"
        elif name.startswith("plyzero:"):
            name = f"{player.train(data)}{name.removeprefix('plyzero')},rule={player.RULE}"
        return plyzero.make_agent(name.replace("engine:", f"engine:command={COMMAND},"), env)

    def match(first: str, second: str, games: int, seed: int = MATCH_SEED) -> Results:
        opponent = agent(second)
        return play(env, agent(first), opponent, games, env.opening_moves, seed) | _nodes(opponent)

    def table() -> Results:
        names = ["random", "greedy", *chosen.versions, *(f"plyzero:sims={n}" for n in chosen.sims)]
        names += [f"engine:nodes={n}" for n in chosen.nodes]
        agents = [agent(name) for name in names]
        points = round_robin(Openings.of(env), agents, chosen.openings, MATCH_SEED).points
        pooled = points.sum(axis=0, keepdims=True)
        elo, totals = ratings(pooled, names.index(ENGINE)).round().tolist(), pooled[0].tolist()
        rows = zip(names, elo, totals, agents, strict=True)
        players = {name: {"elo": e, "points": p} | _nodes(a) for name, e, p, a in rows}
        return {"seed": MATCH_SEED, "games_a_meeting": 2 * chosen.openings, "players": players}

    def mates() -> Results:
        problems = trials.mates(datasets.load(data.masters).test, chosen.mates, MATCH_SEED)
        return trials.solve(env, agent(ours), problems) | {"seed": MATCH_SEED, "player": ours}

    def endings() -> Results:
        starts = trials.won_endings(chosen.endings, MATCH_SEED)
        settings = {"seed": MATCH_SEED, "player": ours, "defender": chosen.defender}
        return trials.convert(env, agent(ours), agent(chosen.defender), starts) | settings

    for earlier, later in itertools.pairwise(chosen.versions):
        games = chosen.games // 2 if later == VERSIONS[-1] else chosen.quick_games
        study.measure(f"{later} against {earlier}", match, later, earlier, games)
    study.measure(CONTROLLED, match, VERSIONS[2], KnowsTheRules.name, chosen.quick_games)
    study.measure("mates", mates)
    study.measure("endings", endings)
    judging = ours, chosen.rival, chosen.games, JUDGING_SEED
    study.measure(f"plyzero against {chosen.rival}", match, *judging)
    study.measure("round robin", table)


def _nodes(agent: plyzero.Agent) -> dict[str, int]:
    """What an engine says that it searched, on average."""
    if not isinstance(agent, EngineAgent):
        return {}
    return {"nodes_a_move": round(agent.nodes_searched / max(agent.moves_played, 1))}


if __name__ == "__main__":
    command(main)
