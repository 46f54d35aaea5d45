"""Making a trainer from what a user names, and a run folder that can make the same one again."""

import contextlib
import dataclasses
import functools
import secrets
import shutil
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
from plyzero.store import datasets, digests, runs
from plyzero.store.agents import StoredAgent, read_agent
from plyzero.training import hosts, loop
from plyzero.training.config import TrainConfig, configure, preset
from plyzero.training.supervised import SupervisedTrainer
from plyzero.training.trainer import Plugins, Trainer


@dataclasses.dataclass
class Recipe:
    """Everything about a new run but its seed and its folder."""

    game: str | Env[Any]
    options: Mapping[str, Any]
    #: Changes to the preset, in any form that `configure` takes.
    changes: Any = None
    init_from: PathLike | None = None
    dataset: PathLike | None = None
    plugins: Plugins = dataclasses.field(default_factory=Plugins)
    #: Whose preset to start from. The default is the one found.
    platform: str | None = None

    @functools.cached_property
    def env(self) -> Env[Any]:
        return make_game(self.game, self.options)

    @functools.cached_property
    def config(self) -> TrainConfig:
        base = preset(self.env.family, self.platform)
        if self._start is not None:
            self._start.fit(self.env, self.plugins.network)
            base = dataclasses.replace(base, network=self._start.network_config or base.network)
        return configure(base, self.changes)

    @functools.cached_property
    def trainer(self) -> Trainer:
        return _trainer(self.env, self.config, self.plugins, self.dataset)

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
            loop.start(trainer, draft, state)
            if hosts.leads():
                self._describe(draft, seed)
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
        folder.write_manifest(
            {**self.env.default_files, **{k: v for k, v in self.options.items() if v is not None}},
            game=self.game if isinstance(self.game, str) else None,
            family=self.env.family,
            family_version=self.env.version,
            seed=seed,
            init_from=None if self.init_from is None else str(self.init_from),
            dataset=None if self.dataset is None else str(self.dataset),
            config=dataclasses.asdict(self.config),
            plugins=self.plugins.names(),
            **runtime.describe(),
        )

    @functools.cached_property
    def _start(self) -> StoredAgent | None:
        if self.init_from is None:
            return None
        return read_agent(pretrained.locate(self.init_from, self.env))


def reopen(folder: runs.RunFolder, game: str | Env[Any] | None, plugins: Plugins) -> Trainer:
    """The trainer of a run. `game` is needed only if it was not a built-in game's name."""
    manifest = folder.manifest()
    if plugins.names() != manifest["plugins"]:
        raise InputError(
            f"{folder}: started with {' and '.join(manifest['plugins']) or 'no parts'} "
            "of your own; resume it from Python with just the same arguments"
        )
    env = _game_of(folder, manifest["game"], game)
    stored, found = (manifest["family"], manifest["family_version"]), (env.family, env.version)
    if stored != found:
        raise InputError(
            "{}: a run of {} version {}, not {} version {}".format(folder, *stored, *found)
        )
    dataset = folder.dataset_file if manifest.get("dataset") else None
    return _trainer(env, configure(TrainConfig(), manifest["config"]), plugins, dataset)


def _game_of(folder: runs.RunFolder, name: str | None, game: str | Env[Any] | None) -> Env[Any]:
    if name is None:
        if not isinstance(game, Env):
            raise InputError(f"{folder}: started from a game object; pass the same one to resume")
        return game
    if is_built_in(name):
        if game is not None and str(game).lower() != name.lower():
            raise InputError(f"{folder}: a run of {name} with its own options; leave out the game")
        return envs_jax.make(name, **folder.game_options())
    if game is None:
        # Opening a run never imports what the run names.
        raise InputError(f"{folder}: a run of your own game; name the game again to resume it")
    return game if isinstance(game, Env) else envs_jax.make(game, **folder.game_options())


def _trainer(
    env: Env[Any], config: TrainConfig, plugins: Plugins, dataset: PathLike | None
) -> Trainer:
    if dataset is None:
        return Trainer(env, config, plugins)
    return SupervisedTrainer(env, config, datasets.load(dataset, env.family), str(dataset), plugins)
