"""`train`: puts the game, the trainer, the run folder and the arena together."""

import contextlib
import dataclasses
import logging
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, overload

import jax
import optax

import envs_jax
from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero import runtime
from plyzero.arena.rules import check_own_game, game_options
from plyzero.common import figures
from plyzero.common.options import Range, Seed, checked
from plyzero.networks.interface import Variables
from plyzero.search import Selection
from plyzero.store import Run, runs
from plyzero.store.atomic import write_atomically
from plyzero.training import hosts, loop
from plyzero.training.config import ConfigLike, refuse_unused
from plyzero.training.curves import Curves
from plyzero.training.display import preparing, progress_display
from plyzero.training.dry_run import Forecast, forecast
from plyzero.training.evaluation import Tracker
from plyzero.training.launch import Recipe
from plyzero.training.opponents import Opponent
from plyzero.training.parts import AlgorithmLike, Loss, NetworkLike, Parts
from plyzero.training.resuming import Resumption
from plyzero.training.tensorboard import mirror, writer_class
from plyzero.training.trainer import Metrics, Trainer

DEFAULT_MINUTES = 10


@overload
def train(game: Any = None, *, dry_run: Literal[True], **options: Any) -> Forecast: ...
@overload
def train(game: Any = None, *, dry_run: Literal[False] = False, **options: Any) -> Run: ...
def train(  # type: ignore[misc]
    game: str | Env | None = None,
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
    algorithm: AlgorithmLike | None = None,
    network: NetworkLike | None = None,
    losses: Mapping[str, Loss] | None = None,
    optimizer: optax.GradientTransformation | None = None,
    selection: Selection | None = None,
    on_metrics: Callable[[dict[str, Any]], None] | None = None,
    progress: bool = True,
    tensorboard: bool = False,
) -> Run | Forecast:
    """Trains an agent by self-play or from recorded games, and returns its run.

    Ctrl-C and SIGTERM save a checkpoint and then raise KeyboardInterrupt. A non-finite loss raises
    DivergenceError. After `connect`, every process makes the same call and they share one run.

    Args:
      game: A name, or a game already made. To resume, give it again only if it is not a built-in
        game.
      map: A map file, for `tactics`.
      env: Other options of the game.
      config: Changes to the preset, as a mapping or a TOML file, or a list of those; or a whole
        `TrainConfig`. On resuming, changes to the run's options.
      minutes: How long to train, compilation included. The default is 10.
      steps: How many steps to train, in place of `minutes`. On resuming, both mean that much more.
      seed: Fixes the run. The default is 0.
      out: A new or empty folder. The default is a new one under `runs/`.
      init_from: A run, an agent file or `pretrained`, whose weights to start from.
      dataset: A file of recorded games to learn from, in place of self-play. The run keeps a copy.
      resume: A run to go on with. Give it the same parts of your own as before.
      dry_run: Only check the game, compile, and return the memory and speed to expect.
      algorithm: A built-in one's name, or an `Algorithm` as `file.py:Class`, a class or an object.
        Its options are `algorithm.NAME`. The default suits the game.
      network: `resnet`, `mlp`, or a Flax module from `(Observation, Actions)` to a `Prediction`.
        Given as `file.py:Class` or as a class, its fields are the options `network.NAME`.
      losses: Loss terms by name, each `(Prediction, Batch) -> Array`. They add to the
        algorithm's, or replace the term of their name.
      optimizer: An optax optimiser, in place of AdamW and its schedule.
      selection: The search's selection rule.
      on_metrics: Called with each entry of the log.
      progress: Whether to show progress on standard error.
      tensorboard: Whether to copy the log to the run's `tensorboard` folder.
    """
    budget = _budget(minutes, steps)
    parts = Parts.named(algorithm, network, losses=losses, optimizer=optimizer, selection=selection)
    watch = _Watch(on_metrics, progress, tensorboard)
    if tensorboard:
        writer_class()
    if resume is not None:
        fixed = {"map": map, "env": env, "seed": seed, "out": out}
        for option, value in (fixed | {"init_from": init_from, "dataset": dataset}).items():
            if value is not None:
                raise InputError(f"a resumed run keeps its own {option}, so leave out {option}")
        folder = runs.RunFolder(resume)
        folder.manifest()
        with hosts.together(folder), contextlib.nullcontext() if dry_run else _held(folder):
            with preparing(progress):
                resumed = Resumption(folder, game, config, parts)
                trainer = resumed.trainer
                tracker = _tracker(trainer, resumed.opponents)
                if dry_run:
                    return _forecast(trainer, 0, None)
                trainer.programs  # noqa: B018  # They compile while the checkpoint is read.
            _train(trainer, tracker, folder, budget, watch, resumed.record)
        return Run(folder.path)

    if game is None:
        raise InputError(f"name a game ({', '.join(envs_jax.names())}), or a run to resume")
    seed = checked(seed or 0, Seed, "seed")
    recipe = Recipe(game, game_options(map, env), config, init_from, dataset, parts)
    if out is None and jax.process_count() > 1 and not dry_run:
        raise InputError("give every process the same out, in a folder that they all share")
    family = recipe.env.family
    folder = runs.RunFolder(runs.path_for_run(out, game if isinstance(game, str) else family))
    with hosts.together(folder):
        with preparing(progress):
            refuse_unused(recipe.preset, config, selection)
            (envs_jax.check if dry_run else check_own_game)(recipe.env)
            trainer, tracker = recipe.trainer, _tracker(recipe.trainer, recipe.opponents)
            if dry_run:
                return _forecast(trainer, seed, recipe.variables)
            recipe.create(folder.path, seed)
        with _held(folder):
            _train(trainer, tracker, folder, budget, watch)
    return Run(folder.path)


@dataclasses.dataclass(frozen=True)
class _Watch:
    """Who follows a run."""

    on_metrics: Callable[[Metrics], None] | None
    progress: bool
    tensorboard: bool


def _tracker(trainer: Trainer, opponents: Mapping[str, Opponent]) -> Tracker:
    specs = {name: opponent.spec for name, opponent in opponents.items()}
    options = trainer.config.evaluation
    return Tracker(trainer.env, options, trainer.network, trainer.parts.selection, specs)


def _forecast(trainer: Trainer, seed: int, variables: Variables | None) -> Forecast:
    _warn_of_unused_gpu()
    return forecast(trainer, seed, variables)


def _warn_of_unused_gpu() -> None:
    if warning := runtime.unused_gpu():
        logging.getLogger("plyzero").warning("warning: %s", warning)


@contextlib.contextmanager
def _held(folder: runs.RunFolder) -> Iterator[None]:
    """The first process locks the folder, and then the others take hold of it."""
    with folder.locked() if hosts.leads() else contextlib.nullcontext():
        hosts.barrier()
        with contextlib.nullcontext() if hosts.leads() else folder.locked(leads=False):
            yield


def _train(
    trainer: Trainer,
    tracker: Tracker,
    folder: runs.RunFolder,
    budget: loop.Budget,
    watch: _Watch,
    on_first_step: Callable[[int], None] = lambda first_step: None,
) -> None:
    """Runs the loop. The first process also shows the progress and draws the pictures."""
    curves = Curves()
    listeners: list[Callable[[Metrics], None]] = []

    def draw_curves() -> None:
        write_atomically(folder.path / "curves.png", curves.png())

    def on_start(log: list[Metrics]) -> None:
        if watch.progress:
            print(f"Training on {runtime.device_summary()}", file=sys.stderr, flush=True)
        _warn_of_unused_gpu()
        figures.import_meanwhile()
        for entry in log:
            curves.add(entry)
        stack.callback(draw_curves)
        display = progress_display(budget, trainer.config.positions_per_step, watch.progress)
        listeners.append(stack.enter_context(display))
        if watch.tensorboard:
            listeners.append(stack.enter_context(mirror(folder, log)))

    def on_step(metrics: Metrics) -> None:
        curves.add(metrics)
        if metrics["step"] % trainer.config.evaluation.every == 0:
            draw_curves()
        for listener in filter(None, (*listeners, watch.on_metrics)):
            listener(metrics)

    with contextlib.ExitStack() as stack:
        loop.run(trainer, folder, budget, tracker.evaluate, on_step, on_start, on_first_step)
        if hosts.leads():
            tracker.draw_game(folder)
    hosts.barrier()


def _budget(minutes: float | None, steps: int | None) -> loop.Budget:
    if minutes is not None and steps is not None:
        raise InputError("give minutes or steps, not both")
    if steps is not None:
        return loop.Budget(steps=checked(steps, Annotated[int, Range(1)], "steps"))
    minutes = DEFAULT_MINUTES if minutes is None else minutes
    if not 0 < minutes < math.inf:
        raise InputError(f"minutes must be above 0, not {minutes}")
    return loop.Budget(seconds=60 * minutes)
