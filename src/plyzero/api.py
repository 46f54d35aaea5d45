"""`train`: puts the game, the trainer, the run folder and the arena together."""

import dataclasses
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, overload

import flax.linen as nn
import optax

import envs_jax
from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero import runtime
from plyzero.agents import pretrained
from plyzero.arena.matches import game_options, make_game
from plyzero.arena.tracking import Tracker
from plyzero.options import Range, checked
from plyzero.search import Selection
from plyzero.store import Run, datasets, runs
from plyzero.store.agents import read_agent
from plyzero.training import loop
from plyzero.training.config import ConfigLike, TrainConfig, configure, preset
from plyzero.training.display import progress_display
from plyzero.training.dry_run import Forecast, forecast
from plyzero.training.learner import Loss
from plyzero.training.supervised import SupervisedTrainer
from plyzero.training.trainer import Plugins, Trainer

DEFAULT_MINUTES = 10


@overload
def train(game: Any = None, *, dry_run: Literal[True], **options: Any) -> Forecast: ...
@overload
def train(game: Any = None, *, dry_run: Literal[False] = False, **options: Any) -> Run: ...
def train(  # type: ignore[misc]
    game: str | Env[Any] | None = None,
    *,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
    config: ConfigLike | Sequence[ConfigLike] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    init_from: PathLike | None = None,
    dataset: PathLike | None = None,
    resume: PathLike | None = None,
    dry_run: bool = False,
    network: nn.Module | None = None,
    losses: Mapping[str, Loss] | None = None,
    optimizer: optax.GradientTransformation | None = None,
    selection: Selection | None = None,
    on_metrics: Callable[[dict[str, Any]], None] | None = None,
    progress: bool = True,
) -> Run | Forecast:
    """Trains an agent by self-play or from recorded games, and returns its run.

    Ctrl-C and SIGTERM save a checkpoint and then raise KeyboardInterrupt. A non-finite loss raises
    DivergenceError.

    Args:
      game: A name, or a game already made. To resume, give it again only if it was not a built-in
        game's name.
      map: A map file, for `tactics`.
      env: Other options of the game.
      config: Changes to the preset, as a mapping or a TOML file, or a list of those; or a whole
        `TrainConfig`.
      minutes: How long to train, compilation included. The default is 10.
      steps: How many steps to train, in place of `minutes`. On resuming, both mean that much more.
      seed: Fixes the run. The default is 0.
      out: A new or empty folder. The default is a new one under `runs/`.
      init_from: A run, an agent file or `pretrained`, whose weights to start from.
      dataset: A file of recorded games to learn from, in place of self-play. The run keeps a copy.
      resume: A run to go on with. Give it the same four parts below as before.
      dry_run: Only check the game, compile, and return the memory and speed to expect.
      network: A Flax module from `(Observation, Actions)` to a `Prediction`.
      losses: Loss terms by name, each `(Prediction, Batch) -> Array`. They add to `policy`,
        `value` and `auxiliary`, or replace the term of their name.
      optimizer: An optax optimiser, in place of AdamW and its schedule.
      selection: The search's selection rule.
      on_metrics: Called with each entry of the log.
      progress: Whether to show progress on standard error.
    """
    budget = _budget(minutes, steps)
    plugins = Plugins(network, losses, optimizer, selection)
    if resume is not None:
        fixed = {"map": map, "env": env, "config": config, "seed": seed, "out": out}
        for option, value in (fixed | {"init_from": init_from, "dataset": dataset}).items():
            if value is not None:
                raise InputError(f"a resumed run keeps its own options, so leave out {option}")
        folder = runs.RunFolder(resume)
        trainer = _reopen(folder, game, plugins)
        tracker = Tracker(trainer.env, trainer.config.evaluation, trainer.network, selection)
        if dry_run:
            return forecast(trainer, 0, None)
    elif game is None:
        raise InputError(f"name a game ({', '.join(envs_jax.names())}), or a run to resume")
    else:
        seed = checked(seed or 0, Annotated[int, Range(0, 2**32 - 1)], "seed")
        options = game_options(map, env)
        played = make_game(game, options)
        name = game if isinstance(game, str) else None
        path = runs.fresh_path(out, name or played.family)
        trainer, variables = _new_trainer(played, config, plugins, init_from, dataset)
        tracker = Tracker(played, trainer.config.evaluation, trainer.network, selection)
        if dry_run or not type(played).__module__.startswith("envs_jax."):
            envs_jax.check(played)
        if dry_run:
            return forecast(trainer, seed or 0, variables)
        with runs.creating(path) as draft:
            loop.start(trainer, draft, trainer.init(seed or 0, variables))
            if dataset is not None:
                shutil.copyfile(Path(dataset).expanduser(), draft.dataset_file)
            draft.write_manifest(
                {**played.default_files, **{k: v for k, v in options.items() if v is not None}},
                game=name,
                family=played.family,
                family_version=played.version,
                seed=seed,
                init_from=None if init_from is None else str(init_from),
                dataset=None if dataset is None else str(dataset),
                config=dataclasses.asdict(trainer.config),
                plugins=plugins.names(),
                **runtime.describe(),
            )
        folder = runs.RunFolder(path)

    with folder.locked(), progress_display(budget, progress) as show:

        def on_step(metrics: loop.Metrics) -> None:
            show(metrics)
            if metrics["step"] % trainer.config.evaluation.every == 0:
                tracker.draw_curves(folder)
            if on_metrics is not None:
                on_metrics(metrics)

        try:
            loop.run(trainer, folder, budget, tracker.evaluate, on_step)
        finally:
            tracker.draw_curves(folder)
        tracker.draw_game(folder)
    return Run(folder.path)


def _budget(minutes: float | None, steps: int | None) -> loop.Budget:
    if minutes is not None and steps is not None:
        raise InputError("give minutes or steps, not both")
    if steps is not None:
        return loop.Budget(steps=checked(steps, Annotated[int, Range(1)], "steps"))
    minutes = DEFAULT_MINUTES if minutes is None else minutes
    if not 0 < minutes < math.inf:
        raise InputError(f"minutes must be above 0, not {minutes}")
    return loop.Budget(seconds=60 * minutes)


def _new_trainer(
    env: Env[Any],
    changes: Any,
    plugins: Plugins,
    init_from: PathLike | None,
    dataset: PathLike | None,
) -> tuple[Trainer, dict[str, Any] | None]:
    """Returns the trainer, and the weights to start from if there are any."""
    base = preset(env.family)
    if init_from is None:
        return _trainer(env, configure(base, changes), plugins, dataset), None
    stored = read_agent(pretrained.locate(init_from, env))
    stored.fit(env, plugins.network)
    base = dataclasses.replace(base, network=stored.network_config or base.network)
    trainer = _trainer(env, configure(base, changes), plugins, dataset)
    return trainer, stored.fit(env, trainer.network)[1]


def _trainer(
    env: Env[Any], config: TrainConfig, plugins: Plugins, dataset: PathLike | None
) -> Trainer:
    if dataset is None:
        return Trainer(env, config, plugins)
    return SupervisedTrainer(env, config, datasets.load(dataset, env.family), str(dataset), plugins)


def _reopen(folder: runs.RunFolder, game: str | Env[Any] | None, plugins: Plugins) -> Trainer:
    manifest = folder.manifest()
    if plugins.names() != manifest["plugins"]:
        raise InputError(
            f"{folder}: started with {' and '.join(manifest['plugins']) or 'no parts'} "
            "of your own; resume it from Python with just the same arguments"
        )
    name = manifest["game"]
    if name is None:
        if not isinstance(game, Env):
            raise InputError(f"{folder}: started from a game object; pass the same one to resume")
        env = game
    elif is_built_in(name):
        if game is not None and str(game).lower() != name.lower():
            raise InputError(f"{folder}: a run of {name} with its own options; leave out the game")
        env = envs_jax.make(name, **folder.game_options())
    elif game is None:
        # Opening a run never imports what the run names.
        raise InputError(f"{folder}: a run of your own game; name the game again to resume it")
    else:
        env = game if isinstance(game, Env) else envs_jax.make(game, **folder.game_options())
    stored, found = (manifest["family"], manifest["family_version"]), (env.family, env.version)
    if stored != found:
        raise InputError(
            "{}: a run of {} version {}, not {} version {}".format(folder, *stored, *found)
        )
    dataset = folder.dataset_file if manifest.get("dataset") else None
    return _trainer(env, configure(TrainConfig(), manifest["config"]), plugins, dataset)
