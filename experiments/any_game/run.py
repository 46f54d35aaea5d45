"""Learns poker, dice and games for one to three players with default options, and measures it.

    taskset -c 0 python -m experiments.any_game.run [PART ...]

The parts are the keys of `PARTS`. Whatever results.json already holds is skipped, and finished runs
are kept under runs/any-game. A budget counts steps, so a busy machine gives the same agent. On one
core, a run's `cpu_seconds` are what it would take with that core to itself.
"""

import contextlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import envs_jax
import plyzero
from envs_jax import Env, State
from examples.kuhn import Kuhn, KuhnState
from experiments.any_game.exact import exploitability
from experiments.recording import record
from plyzero.arena import statistics

RESULTS, RUNS = Path(__file__).with_name("results.json"), Path("runs/any-game")
#: The defaults were chosen with the seed 0, and one of the search's with Pig's seeds 101 to 103.
SEEDS, PIG_SEEDS = (101, 102, 103), (201, 202, 203)
KUHN, LEDUC, PIG = "examples/kuhn.py:Kuhn", "examples/leduc.py:Leduc", "examples/pig.py:Pig"
RESAMPLED = "experiments/any_game/run.py:ResampledKuhn"
STEPS = {
    RESAMPLED: 100,
    KUHN: 400,
    LEDUC: 1200,
    PIG: 100,
    "pgx:backgammon": 80,
    "pgx:2048": 16,
    "pgx:sparrow_mahjong": 100,
}
YUXI, YUXI_SECONDS = "yuxi-3x3", 60
WAYS: dict[str, dict[str, Any]] = {
    "default": {},
    "policy": {"sims": 0, "sample": True},
    "rollout": {"sims": 32, "rule": "rollout", "sample": True},
    "tree": {"sims": 32, "rule": "gumbel", "sample": False},
}
#: Searches at each information state, from which a way of playing gets its odds.
DRAWS = 1024
Result = dict[str, Any]


class AlwaysRoll(plyzero.Agent):
    """The best play in Pig to 20."""

    def act(self, env: Env, states: State, key: jax.Array) -> np.ndarray:
        return np.zeros(len(states.terminated), np.int32)


class ResampledKuhn(Kuhn):
    """Kuhn poker in which players may look ahead."""

    def resample_hidden(self, state: KuhnState, key: jax.Array) -> KuhnState:
        own = state.cards[state.current_player]
        other = (own + jax.random.randint(key, (), 1, 3)) % 3
        return state.replace(cards=jnp.where(jnp.arange(2) == state.current_player, own, other))


def poker(game: str, seed: int) -> Result:
    run, cost = trained(game, seed)
    env = envs_jax.make(game)
    return {"exploitability": round(exploitability(env, plyzero.load_agent(run, env)), 4), **cost}


def pig(seed: int) -> Result:
    run, cost = trained(PIG, seed)
    return played(PIG, f"{run}:sims=32", AlwaysRoll(), 2000, seed) | cost


def against_random(game: str, seed: int, games: int) -> Result:
    run, cost = trained(game, seed)
    return played(game, run, "random", games, seed) | cost


def exploit_against_exact(game: str, seed: int, steps: int) -> Result:
    """For the agent as it plays, and for one that always makes its likeliest move."""
    run, env, found = trained(game, seed)[0], envs_jax.make(game), {}
    for name, sample in {"sampled": True, "likeliest": False}.items():
        exact = exploitability(env, plyzero.load_agent(run, env, sample=sample))
        spec = f"{run}:sample={str(sample).lower()}"
        found[name] = {"exact": round(exact, 4), **exploited(game, spec, steps, 20_000, seed)}
    return found


def ways_to_play(seed: int) -> Result:
    """The exact exploitability in Kuhn of each algorithm's network, with and without search."""
    env, found = envs_jax.make(RESAMPLED), {}
    runs = {
        "mirror_descent": trained(KUHN, seed),
        "alphazero": trained(RESAMPLED, seed, "alphazero"),
    }
    for name, (run, cost) in runs.items():
        agents = {way: plyzero.load_agent(run, env, **options) for way, options in WAYS.items()}
        exact = {way: round(exploitability(env, agent, DRAWS), 4) for way, agent in agents.items()}
        found[name] = exact | cost | {"draws": DRAWS}
    return found


def yuxi(seed: int) -> Result:
    """Mirror descent against AlphaZero, each in its default way, and then with no search."""
    mirror, mirror_cost = trained(YUXI, seed, "mirror_descent")
    alphazero, alphazero_cost = trained(YUXI, seed, "alphazero")
    return {
        **played(YUXI, mirror, alphazero, 400, seed),
        "policies": played(YUXI, f"{mirror}:sims=0", f"{alphazero}:sims=0", 1000, seed),
        "mirror_descent": mirror_cost,
        "alphazero": alphazero_cost,
    }


def trained(game: str, seed: int, algorithm: str | None = None) -> tuple[plyzero.Run, Result]:
    """A run with default options, and what it cost. Yuxi's get equal CPU time after compiling."""
    folder = RUNS / f"{game.rpartition(':')[2].lower()}-{algorithm or 'default'}-{seed}"
    note = folder / "cost.json"
    if not note.exists():
        shutil.rmtree(folder, ignore_errors=True)
        clock: list[float] = []

        def watch(metrics: Result) -> None:
            clock.append(time.process_time())
            if game == YUXI and clock[-1] - clock[0] >= YUXI_SECONDS:
                raise StopIteration  # The run saves this step before it stops.

        with timed() as cost, contextlib.suppress(StopIteration):
            plyzero.train(
                game,
                algorithm=algorithm,
                config={"evaluation.games": 0},  # The log's matches do not affect learning.
                steps=STEPS.get(game, 10**6),
                seed=seed,
                out=folder,
                on_metrics=watch,
                progress=False,
            )
        last = plyzero.Run(folder).metrics()[-1]
        cost |= {
            "algorithm": json.loads((folder / "run.json").read_text())["algorithm"],
            "cpu_seconds_after_compiling": round(clock[-1] - clock[0]),
            "steps": last["step"],
            "positions": last["positions"],
        }
        note.write_text(json.dumps(cost))
    return plyzero.Run(folder), json.loads(note.read_text())


def played(game: str, agent: Any, opponent: Any, games: int, seed: int) -> Result:
    result = plyzero.match(game, agent, opponent, games=games, seed=seed)
    figures = result.to_log() | {"opponent_reward": result.opponent_reward}
    return {name: round(value, 4) for name, value in figures.items()} | {"games": games}


def exploited(game: str, agent: str, steps: int, games: int, seed: int) -> Result:
    with timed() as cost:
        result = plyzero.exploit(game, agent, steps=steps, games=games, seed=seed)
    gain = statistics.Estimate(result.gain, result.gain_low, result.gain_high).to_dict()
    return {"gain": gain, "games": games, "positions": result.positions, **cost}


@contextlib.contextmanager
def timed() -> Iterator[Result]:
    cost: Result = {}
    wall, cpu = time.monotonic(), time.process_time()
    yield cost
    cost["wall_seconds"] = round(time.monotonic() - wall)
    cost["cpu_seconds"] = round(time.process_time() - cpu)


#: What to measure for a seed, and the figure whose median over the seeds is the part's result.
#: A part with no such figure is measured for the first seed alone.
PARTS: dict[str, tuple[Callable[[int], Result], str | None]] = {
    "kuhn": (lambda seed: poker(KUHN, seed), "exploitability"),
    "leduc": (lambda seed: poker(LEDUC, seed), "exploitability"),
    "pig": (pig, "score"),
    "backgammon": (lambda seed: against_random("pgx:backgammon", seed, 100), "score"),
    "2048": (lambda seed: against_random("pgx:2048", seed, 16), "score"),
    "sparrow_mahjong": (lambda seed: against_random("pgx:sparrow_mahjong", seed, 1500), "reward"),
    "yuxi": (yuxi, "score"),
    "ways_to_play": (ways_to_play, None),
    "exploit_kuhn": (lambda seed: exploit_against_exact(KUHN, seed, 40), None),
    "exploit_leduc": (lambda seed: exploit_against_exact(LEDUC, seed, 150), None),
}


def main(parts: list[str]) -> None:
    if unknown := set(parts) - PARTS.keys():
        sys.exit(f"no part is called {unknown.pop()}; choose among {', '.join(PARTS)}")
    plyzero.prepare()
    for part in parts or PARTS:
        measure, headline = PARTS[part]
        unseen = PIG_SEEDS if part == "pig" else SEEDS
        for seed in unseen if headline else unseen[:1]:
            stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            seeds = stored.get(part, {}).get("seeds", {})
            if str(seed) in seeds:
                continue
            seeds[str(seed)] = measure(seed)
            summary = {}
            if headline:
                median = np.median([found[headline] for found in seeds.values()])
                summary = {"figure": headline, "median": round(float(median), 4)}
            record(RESULTS, part, summary | {"seeds": seeds})


if __name__ == "__main__":
    main(sys.argv[1:])
