"""Checking the arms of an ablation, and finding those that its folder already holds."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from envs_jax import Env, InputError
from plyzero import algorithms, networks
from plyzero.agents import pretrained
from plyzero.common.options import override
from plyzero.store import digests
from plyzero.sweeps import space, work
from plyzero.sweeps.folder import StoredArm
from plyzero.sweeps.plan import PARTS, Arm, Plan, files_named
from plyzero.training.config import TrainConfig, flatten, refuse_unused
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts, name_in


@dataclasses.dataclass
class Arms:
    """The plan names its default algorithm. `unit` comes from the control, unless it is given."""

    plan: Plan
    env: Env
    unit: float | None

    def checked(self, known: Sequence[StoredArm]) -> list[StoredArm]:
        """The plan's arms in turn. One that trains as a known one does takes over its runs."""
        arms: list[StoredArm] = []
        for arm in self.plan.arms:
            with _blamed(arm):
                stored = self._stored(arm, [*known, *arms])
                for other in (other for other in arms if _trains(other) == _trains(stored)):
                    raise InputError(f"it trains just as {other.name!r} does")
            arms.append(stored)
        if not known:
            self._refuse_unused_config()
        return arms

    def recipe(self, arm: Arm) -> Recipe:
        """An arm's parts, with those of the file's options that they have."""
        options = self.plan.with_parts_of(arm).options
        parts = Parts.named(options.algorithm, options.network)
        sources = options.init_from, options.dataset
        recipe = Recipe(self.env, {}, None, *sources, parts, options.platform, devices=1)
        own = flatten(recipe.preset.table())
        recipe.changes = {
            name: value
            for name, value in flatten(self.plan.config).items()
            if name in own or not name.startswith(("algorithm.", "network."))
        }
        return recipe

    def _stored(self, arm: Arm, known: Sequence[StoredArm]) -> StoredArm:
        recipe, changes = self.recipe(arm), flatten(arm.config)
        parts, files = self._parts(arm, recipe)
        alike = [other for other in known if (other.parts, other.files) == (parts, files)]
        for other in (other for other in alike if other.changes == changes):
            return dataclasses.replace(other, name=arm.name)
        # It starts where the arms before it did, even if the presets have changed since.
        base = alike[0].base if alike else recipe.config.table()
        override(recipe.preset, changes, "config")
        recipe = dataclasses.replace(recipe, changes=[base, changes])
        options = _learning_options(recipe.config)
        for name in (name for name in changes if name not in options):
            raise InputError(f"{name} does not change what is learned; see [judge]")
        space.refuse_unused({name: [options[name]] for name in changes}, recipe.config, "config")
        recipe.trainer, recipe.variables  # noqa: B018  # Making them checks them.
        self.unit = self.unit or work.operations(self.env, recipe.trainer.network)
        step_work = work.work_per_step(recipe.trainer, self.unit)
        if self.plan.options.work:
            work.steps_in(self.plan.options, step_work)
        folder = _folder(arm.name, {other.folder for other in known})
        return StoredArm(arm.name, folder, parts, files, changes, base, options, step_work)

    def _parts(self, arm: Arm, recipe: Recipe) -> tuple[dict[str, str], dict[str, str]]:
        """Their names, and the digests of their files. Neither depends on where they lie."""
        named = files_named(self.plan.with_parts_of(arm).options)
        given = {key: value for key in PARTS if (value := named.get(key))}
        built_in = {
            "algorithm": name_in(algorithms.BUILT_IN, recipe.algorithm) or "",
            "network": name_in(networks.BUILT_IN, recipe.network) or "",
        }
        files = {key: pretrained.locate(value, self.env) for key, value in given.items()}
        return built_in | {k: Path(v).name for k, v in given.items()}, digests.of_files(files)

    def _refuse_unused_config(self) -> None:
        """An arm passes over a shared option that it has no use for, but some arm must read it."""
        recipes = [self.recipe(arm) for arm in self.plan.arms]
        known = {name for recipe in recipes for name in flatten(recipe.preset.table())}
        unknown = {k: v for k, v in flatten(self.plan.config).items() if k not in known}
        override(recipes[0].preset, unknown, "config")
        if not any(r.preset.algorithm.searches or r.preset.offline for r in recipes):
            refuse_unused(recipes[0].preset, recipes[0].changes)


def _learning_options(config: TrainConfig) -> dict[str, object]:
    options = flatten(config.table()).items()
    return {k: v for k, v in options if k.partition(".")[0] not in space.NOT_OF_LEARNING}


def _trains(arm: StoredArm) -> object:
    return arm.parts, arm.files, arm.options


def _folder(name: str, taken: set[str]) -> str:
    stem = "-".join(re.findall(r"\w+", name.lower())) or "arm"
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(folder for folder in names if folder not in taken)


@contextlib.contextmanager
def _blamed(arm: Arm) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"arm {arm.name!r}: {error}") from None
