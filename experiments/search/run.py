"""What each part of the rule `decisive` gains, with the shipped weights.

`python -m experiments.search.run matches tactics-6x6`, or `problems`. The constants were chosen on
validation maps and on the shipped problems. The matches play test starts.
"""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import tyro

import envs_jax
import plyzero
from envs_jax import Env
from experiments.recording import Results, record
from experiments.search.former import Former
from experiments.timing import Timed
from plyzero import runtime
from plyzero.agents.searching import NetworkAgent, _Plan
from plyzero.search import SearchResult
from plyzero.search.decisive import Decisive

RESULTS = Path(__file__).with_name("results.json")
SEED = 21
WHOLE, NOT_KEPT, FORMER, GUMBEL = "whole", "not kept", "former", "gumbel"
#: Each leaves one method out.
VARIANTS: dict[str, dict[str, Any]] = {
    WHOLE: {},
    NOT_KEPT: {},
    "no proofs": {"proves": False},
    "no merging": {"merges": False},
    "sharp prior": {"temperature": 1.0},
}


@dataclasses.dataclass(frozen=True)
class _SharedPlan(_Plan):
    """Takes the rule's constants with the weights, so that the variants are compiled once."""

    def search(self, weights: tuple[Any, ...], *arguments: Any) -> SearchResult:
        plan = _Plan(self.evaluator, self.setting, self.config, Decisive(**weights[1]))
        return plan.search(weights[:1], *arguments)


class _Variant(NetworkAgent):
    def __init__(self, agent: NetworkAgent, name: str) -> None:
        config = dataclasses.replace(agent.config, keep=name != NOT_KEPT)
        super().__init__(agent.network, agent.variables, config, name=name)
        self._constants = dataclasses.asdict(Decisive(config.exploration, **VARIANTS[name]))

    def _plan(self, env: Env) -> tuple[_Plan, tuple[Any, ...]]:
        plan, weights = super()._plan(env)
        config = dataclasses.replace(plan.config, keep=True)
        return _SharedPlan(plan.evaluator, plan.setting, config, None), (*weights, self._constants)


def matches(
    game: str, /, sims: int = 32, games: int = 400, variants: tuple[str, ...] = tuple(VARIANTS)
) -> None:
    """Plays each variant against the rule by which release 0.1.0's agent played."""
    env, old = envs_jax.make(game).with_split("test"), FORMER if game == "xiangqi" else GUMBEL
    for name in variants:
        ours, theirs = _player(name, env, sims), _player(old, env, sims)
        result = plyzero.match(env, ours, theirs, games=games, seed=SEED)
        times = [player.milliseconds_a_move() for player in (ours, theirs)]
        found: Results = {"seed": SEED, "opponent": old, "milliseconds": times, **result.to_dict()}
        record(RESULTS, f"match, {game}, {sims}, {name}", found)


def problems(
    sims: int = 32,
    games: int = 10,
    variants: tuple[str, ...] = (*VARIANTS, GUMBEL, FORMER, "m-uct"),
) -> None:
    """Scores each variant, the older rules and M-UCT on the shipped tactics problems."""
    for name in variants:
        agent = _player(name, envs_jax.make("tactics-8x8"), sims)
        result = plyzero.tactics.problems(agent, games=games, seed=SEED)
        found = {"seed": SEED, "games": games, "solved": result.solved, "total": result.total}
        budget = 2000 if name == "m-uct" else sims
        record(
            RESULTS,
            f"problems, {budget}, {name}",
            found | {"milliseconds": agent.milliseconds_a_move()},
        )


def _player(name: str, env: Env, sims: int) -> Timed:
    load = functools.partial(plyzero.load_agent, "pretrained", env, sims=sims)
    if name in VARIANTS:
        return Timed(_Variant(load(rule="decisive"), name))
    if name == FORMER:
        return Timed(load(selection=Former(exploration=0.5)))
    return Timed(load(rule=name) if name == GUMBEL else plyzero.make_agent(name, env))


if __name__ == "__main__":
    runtime.prepare()
    tyro.extras.subcommand_cli_from_dict({"matches": matches, "problems": problems})
