"""Making a trainer from what a user names, and a run folder that can make the same one again."""

import contextlib
import dataclasses
import functools
import secrets
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax

import envs_jax
from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero import runtime
from plyzero.agents import pretrained
from plyzero.arena.rules import make_game
from plyzero.networks.interface import Variables
from plyzero.store import datasets, digests, fingerprints, runs
from plyzero.store.agents import StoredAgent, read_agent
from plyzero.training import fingerprints as parts
from plyzero.training import hosts, loop, opponents, sizing
from plyzero.training.config import TrainConfig, continued, preset, revise
from plyzero.training.opponents import Opponent
from plyzero.training.supervised import SupervisedTrainer
from plyzero.training.trainer import Plugins, Trainer


@dataclasses.dataclass
class Recipe:
    """Everything about a new run but its seed and its folder."""

    game: str | Env
    options: Mapping[str, Any]
    #: Changes to the preset, in any form that `configure` takes.
    changes: Any = None
    init_from: PathLike | None = None
    dataset: PathLike | None = None
    plugins: Plugins = dataclasses.field(default_factory=Plugins)
    #: Whose preset to start from. The default is the one found.
    platform: str | None = None
    #: How many accelerators to size the preset for. The default is all.
    devices: int | None = None

    @functools.cached_property
    def env(self) -> Env:
        return make_game(self.game, self.options)

    @functools.cached_property
    def config(self) -> TrainConfig:
        base = preset(self.env.family, self.platform)
        if self._start is not None:
            self._start.fit(self.env, self.plugins.network)
            base = dataclasses.replace(base, network=self._start.network_config or base.network)
        base = sizing.fitted(base, self.changes, self.env, self.devices or jax.device_count())
        config, named = revise(base, self.changes)
        return continued(config, named, self._updates(config)) if self._start else config

    @functools.cached_property
    def opponents(self) -> dict[str, Opponent]:
        return opponents.read(self.config.evaluation.opponents, self.env.family)

    @functools.cached_property
    def trainer(self) -> Trainer:
        return make_trainer(self.env, self.config, self.plugins, self.dataset)

    @functools.cached_property
    def variables(self) -> Variables | None:
        """The weights to start from, if there are any."""
        return self._start.fit(self.env, self.trainer.network)[1] if self._start else None

    def create(self, path: Path, seed: int) -> None:
        """Makes the run's folder, with its first checkpoint. Every process calls it."""
        if jax.process_count() > 1:
            self._agree(seed)
        trainer = self.trainer
        state = trainer.init(seed, self.variables)
        (token,) = hosts.greatest(secrets.randbits(31))
        draft = runs.draft_of(path, token)
        with runs.creating(path, draft) if hosts.leads() else contextlib.nullcontext():
            hosts.meet()
            loop.start(trainer, draft, state, self._updates(self.config))
            if hosts.leads():
                self._describe(draft, seed)
            trainer.programs  # noqa: B018  # A mistake that tracing finds leaves no folder.
        hosts.meet()

    def _agree(self, seed: int) -> None:
        """A file counts by its content, since its path may differ from host to host."""
        named = {**self.options, "init_from": self.init_from, "dataset": self.dataset}
        game = self.env.family, self.env.num_actions
        inputs = sorted((named | digests.of_files(named)).items())
        hosts.agree(seed=seed, options=self.config, game=game, inputs=inputs)

    def _describe(self, folder: runs.RunFolder, seed: int) -> None:
        if self.dataset is not None:
            shutil.copyfile(Path(self.dataset).expanduser(), folder.dataset_file)
        if isinstance(self.game, str):
            given = {name: value for name, value in self.options.items() if value is not None}
            game = {"game": self.game} | folder.keep_game_options(
                {**self.env.default_files, **given}
            )
        else:
            game = keep_game_object(self.env, folder)
        own_game = {} if is_built_in(game["game"] or "") else fingerprints.of_game(self.env)
        own_game |= fingerprints.of_rules(self.env)
        folder.write_manifest(
            {
                **game,
                "family": self.env.family,
                "family_version": self.env.version,
                "seed": seed,
                "init_from": None if self.init_from is None else str(self.init_from),
                "dataset": None if self.dataset is None else str(self.dataset),
                "config": dataclasses.asdict(self.config),
                "opponents": opponents.keep(self.opponents, folder),
                "plugins": self.plugins.names(),
                "fingerprint": own_game | parts.of_parts(self.trainer, self.plugins),
                **runtime.describe(),
            }
        )

    def _updates(self, config: TrainConfig) -> int:
        """Those behind the first weights. An agent of the first release tells only positions."""
        progress = self._start.header.get("progress", {}) if self._start else {}
        estimate = progress.get("positions", 0) * config.learner.reuse / config.learner.batch
        return round(min(progress.get("updates", estimate), 2**40))

    @functools.cached_property
    def _start(self) -> StoredAgent | None:
        if self.init_from is None:
            return None
        return read_agent(pretrained.locate(self.init_from, self.env))


def keep_game_object(env: Env, folder: runs.RunFolder) -> dict[str, Any]:
    """Stores what a game object plays, and returns its fields of the manifest.

    A built-in game is stored as if it had been named, so that the run can make it again.
    """
    if (origin := env.origin()) is None:
        return {"game": None, **folder.keep_game_options(env.default_files)}
    with tempfile.TemporaryDirectory() as scratch:
        written = dict(origin.options)
        for name, text in origin.files.items():
            written[Path(name).stem] = Path(scratch, name)
            Path(scratch, name).write_text(text, encoding="utf-8")
        # The user's own files have their comments, but may have changed since they were read.
        for options in written | dict(env.default_files), written:
            if makes(env, origin.name, options):
                return {"game": origin.name, **folder.keep_game_options(options)}
        return {"game": None, **folder.keep_game_options(written)}


def makes(env: Env, name: str, options: Mapping[str, Any]) -> bool:
    """Whether a built-in game's name and options make just this game."""
    try:
        return fingerprints.of_game(envs_jax.make(name, **options)) == fingerprints.of_game(env)
    except InputError:
        return False


def make_trainer(
    env: Env, config: TrainConfig, plugins: Plugins, dataset: PathLike | None
) -> Trainer:
    if dataset is None:
        return Trainer(env, config, plugins)
    return SupervisedTrainer(env, config, datasets.load(dataset, env.family), str(dataset), plugins)
