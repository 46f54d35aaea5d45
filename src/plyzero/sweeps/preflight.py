"""Checking a sweep before it starts, in a process that has the game and a user's code."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import jax

from envs_jax import InputError
from plyzero import algorithms, runtime
from plyzero.agents import make_agent, pretrained, specs
from plyzero.arena.rules import check_own_game
from plyzero.search import can_look_ahead
from plyzero.store import digests
from plyzero.sweeps import space, work
from plyzero.sweeps.arms import Arms
from plyzero.sweeps.folder import StoredArm
from plyzero.sweeps.plan import Judge, Plan, TrialSpec
from plyzero.training.config import refuse_unused
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts, name_in

_JUDGE_SIMS = 16


@dataclasses.dataclass(frozen=True)
class Preflight:
    """What a process found when it had made the game, the trainers and the opponent."""

    #: With no default left open: it has the algorithm and the judge. A search's has all the options
    #: of the base, and its intervals have their options' types.
    plan: Plan
    #: The digests of the files that the plan names outside its arms, shipped agents among them.
    files: dict[str, str]
    unit: float | None
    arms: list[StoredArm]
    platform: str
    devices: int
    machine: dict[str, Any]


def recipe_of(spec: TrialSpec) -> Recipe:
    sys.path += [folder for folder in spec.python_path if folder not in sys.path]
    plan, options = spec.plan, spec.plan.options
    sources = [plan.config, spec.changes], options.init_from, options.dataset
    parts = Parts.named(options.algorithm, options.network)
    return Recipe(options.game, plan.env, *sources, parts, options.platform, devices=1)


def preflight(spec: TrialSpec, is_new: bool, known: Sequence[StoredArm] = ()) -> Preflight:
    """Checks the options, the game and the opponent, and says what is here to run on."""
    recipe = recipe_of(spec)
    plan = spec.plan.with_options(algorithm=_default_algorithm(spec.plan, recipe))
    check_own_game(env := recipe.env)
    arms: list[StoredArm] = []
    if plan.arms:
        found = Arms(plan, env, spec.unit)
        arms, recipe, unit = found.checked(known), found.recipe(plan.arms[0]), found.unit
    else:
        recipe = recipe_of(dataclasses.replace(spec, plan=plan))
        plan = _checked_search(plan, recipe, is_new)
        resizes = any(name.startswith("network") for name in plan.space)
        unit = work.operations(env, recipe.trainer.network) if resizes else None
    judge = _checked_judge(plan.options.judge, recipe)
    agents = {"opponent": specs.split(str(judge.opponent))[0], "init_from": plan.options.init_from}
    shipped = {key: name and pretrained.locate(name, env) for key, name in agents.items()}
    files = plan.digests() | digests.of_files(shipped)
    here = jax.default_backend(), jax.local_device_count(), runtime.describe()
    return Preflight(plan.with_options(judge=judge), files, unit, arms, *here)


def _default_algorithm(plan: Plan, recipe: Recipe) -> str:
    """An option that is swept, or that an arm changes, implies one just as the base's does."""
    if plan.options.algorithm is not None:
        return name_in(algorithms.BUILT_IN, recipe.algorithm) or plan.options.algorithm
    tried = [{name: v} for name, values in plan.space.items() for v in space.extremes(values)]
    tried += [arm.config for arm in plan.arms if arm.algorithm is None]
    found = Recipe(recipe.env, {}, [plan.config, tried], None, recipe.dataset).algorithm
    kind = found if isinstance(found, type) else type(found)  # A kit may prefer one of its own.
    return name_in(algorithms.BUILT_IN, kind) or f"{kind.__module__}:{kind.__name__}"


def _checked_search(plan: Plan, recipe: Recipe, is_new: bool) -> Plan:
    config = recipe.config
    swept = space.checked_values(plan.space, config, "[space]")
    if is_new:  # A study that has begun goes on as it is.
        space.refuse_unused(swept, config, "[space]")
        if not (config.algorithm.searches or config.offline):
            refuse_unused(recipe.preset, plan.config)
    recipe.trainer, recipe.variables  # noqa: B018  # Making them checks them.
    if is_new and plan.options.work:
        work.steps_in(plan.options, work.passes_per_step(config))
    typed = space.with_typed_ends(plan.space, swept)
    return dataclasses.replace(plan, config=config.table(), space=typed)


def _checked_judge(judge: Judge, recipe: Recipe) -> Judge:
    """Fills in the defaults that suit the game and the algorithm, and makes sure both can play."""
    env, sims = recipe.env, judge.sims
    opponent = judge.opponent or ("greedy" if can_look_ahead(env) else "random")
    make_agent(opponent, env).close()
    if sims is None:
        searches = recipe.config.algorithm.play_options(env, recipe.config).get("sims") != 0
        sims = _JUDGE_SIMS if searches and can_look_ahead(env) else 0
    elif sims and not can_look_ahead(env):
        raise InputError("judge.sims must be 0: looking ahead in this game could see its secrets")
    return dataclasses.replace(judge, opponent=opponent, sims=sims)
