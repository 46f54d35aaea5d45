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

import flax.linen as nn
import jax

import envs_jax
from envs_jax import Env
from envs_jax.core import is_shipped
from envs_jax.inputs import InputError, PathLike
from envs_jax.traits import needs_key
from plyzero import algorithms, networks, runtime
from plyzero.agents import pretrained
from plyzero.algorithms import Algorithm, AlphaZero, Imitation, MirrorDescent, OfflineAlgorithm
from plyzero.arena.rules import make_game
from plyzero.common.options import option_values
from plyzero.networks import NetworkConfig, ResNet, building, growing
from plyzero.networks.interface import Variables, initialize
from plyzero.store import datasets, digests, fingerprints, runs
from plyzero.store.agents import StoredAgent, read_agent
from plyzero.training import hosts, loop, opponents, probes, sizing
from plyzero.training.config import (
    Changes,
    TrainConfig,
    algorithm_implied,
    configure,
    continued,
    named_options,
)
from plyzero.training.offline import OfflineTrainer
from plyzero.training.opponents import Opponent
from plyzero.training.parts import Parts, name_in
from plyzero.training.presets import preferred_algorithm, preset
from plyzero.training.trainer import Trainer


@dataclasses.dataclass
class Recipe:
    """Everything about a new run but its seed and its folder."""

    game: str | Env
    options: Mapping[str, Any]
    #: Changes to the preset, in any form that `configure` takes.
    changes: Changes = None
    init_from: PathLike | None = None
    dataset: PathLike | None = None
    parts: Parts = dataclasses.field(default_factory=Parts)
    #: Whose preset to start from. The default is the one found.
    platform: str | None = None
    #: How many accelerators to size the preset for. The default is all.
    devices: int | None = None

    @functools.cached_property
    def env(self) -> Env:
        return make_game(self.game, self.options)

    @functools.cached_property
    def algorithm(self) -> type[Algorithm] | Algorithm:
        """The one that was asked for, or else the one that the rest of the recipe implies."""
        if self.parts.algorithm is not None:
            return self.parts.algorithm
        implied = algorithm_implied(self.changes)
        if self.dataset is not None:
            return implied if isinstance(implied, OfflineAlgorithm) else Imitation
        if implied is None and (self.parts.selection or self.parts.losses):
            implied = AlphaZero  # A rule is for its search, and loss terms read its targets.
        if implied is AlphaZero and not AlphaZero.can_play(self.env):
            implied = None  # Its options are then refused by their names.
        if implied is None and self._start and self._start.learned_by_mirror_descent:
            implied = MirrorDescent
        return implied or preferred_algorithm(self.env.family) or default_algorithm(self.env)

    @functools.cached_property
    def network(self) -> type[nn.Module] | nn.Module:
        stored = self._start and self._start.built_in_network
        return self.parts.network or stored or building.default_network(self.env)

    @functools.cached_property
    def preset(self) -> TrainConfig:
        """The options before the user's changes."""
        config = preset(self.env.family, self.platform, self.algorithm)
        if self._start is not None:
            self._start.check(self.env, self.parts.network)
        if not isinstance(self.network, type):
            return config
        options = building.default_options(self.network)
        if self._start is not None:
            options = self._start.network_options(self.network)
        elif isinstance(options, NetworkConfig):
            options = dataclasses.replace(options, **option_values(config.network))
        return dataclasses.replace(config, network=options)

    @functools.cached_property
    def config(self) -> TrainConfig:
        devices = self.devices or jax.device_count()
        config = configure(
            sizing.fitted(self.preset, self.changes, self.env, devices), self.changes
        )
        if self._start is None:
            return config
        return continued(config, named_options(self.changes), self._updates(config))

    @functools.cached_property
    def opponents(self) -> dict[str, Opponent]:
        return opponents.read(self.config.evaluation.opponents, self.env.family)

    @functools.cached_property
    def trainer(self) -> Trainer:
        parts = dataclasses.replace(self.parts, algorithm=self.algorithm, network=self.network)
        reward_scale = self._start.reward_scale if self._start else None
        return make_trainer(self.env, self.config, parts, self.dataset, reward_scale)

    @functools.cached_property
    def variables(self) -> Variables | None:
        """The weights to start from, if there are any. They grow to fill a larger ResNet."""
        if self._start is None:
            return None
        network = self.trainer.network
        if not (type(network) is ResNet and self._start.built_in_network is ResNet):
            return self._start.fit(self.env, network)[1]
        stored, weights = self._start.fit(self.env)
        old, new = stored.config, network.config
        if not growing.can_grow(old, new):
            raise InputError(
                f"{self._start.path}: its network has {old.blocks} blocks of {old.channels} "
                "channels, and can only grow in those; its other options must stay as they are"
            )
        if (old.blocks, old.channels) == (new.blocks, new.channels):
            return weights
        return growing.grow(weights, old, initialize(network, self.env, jax.random.key(0)), new)

    def create(self, path: Path, seed: int) -> None:
        """Makes the run's folder, with its first checkpoint. Every process calls it."""
        if jax.process_count() > 1:
            self._agree(seed)
        trainer = self.trainer
        state = trainer.init(seed, self.variables)
        (token,) = hosts.all_max(secrets.randbits(31))
        draft = runs.draft_of(path, token)
        with runs.creating(path, draft) if hosts.leads() else contextlib.nullcontext():
            hosts.barrier()
            loop.start(trainer, draft, state, self._updates(self.config))
            if hosts.leads():
                self._describe(draft, seed)
            trainer.programs  # noqa: B018  # A mistake that tracing finds leaves no folder.
        hosts.barrier()

    def _agree(self, seed: int) -> None:
        """A file counts by its content, since its path may differ from host to host."""
        named = {**self.options, "init_from": self.init_from, "dataset": self.dataset}
        game = self.env.family, self.env.num_actions
        inputs = sorted((named | digests.of_files(named)).items())
        hosts.agree(seed=seed, options=self.config.table(), game=game, inputs=inputs)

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
        folder.write_manifest(
            {
                **game,
                "family": self.env.family,
                "family_version": self.env.version,
                "seed": seed,
                "init_from": None if self.init_from is None else str(self.init_from),
                "dataset": None if self.dataset is None else str(self.dataset),
                "algorithm": name_in(algorithms.BUILT_IN, self.algorithm),
                "network": name_in(networks.BUILT_IN, self.network),
                "reward_scale": self.trainer.reward_scale,
                "config": self.config.table(),
                "opponents": opponents.keep(self.opponents, folder),
                "plugins": self.trainer.parts.own(),
                "fingerprint": fingerprint_of(self.env, game) | probes.of_parts(self.trainer),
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


def fingerprint_of(env: Env, manifest: Mapping[str, Any]) -> fingerprints.Fingerprint:
    """One of our games needs none, if its name and options make it again."""
    if is_shipped(type(env)) and manifest["game"]:
        return {}
    return fingerprints.of_game(env) | fingerprints.of_rules(env)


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


def default_algorithm(env: Env) -> type[Algorithm]:
    """The one for a game whose kit prefers none.

    A tree search cannot learn to bluff, and a small one sees little beyond the next roll of dice.
    """
    plannable = AlphaZero.can_play(env) and not env.has_hidden_state and not needs_key(env)
    return AlphaZero if plannable else MirrorDescent


def make_trainer(
    env: Env,
    config: TrainConfig,
    parts: Parts,
    dataset: PathLike | None,
    reward_scale: float | None = None,
) -> Trainer:
    name = type(config.algorithm).__name__
    if dataset is None:
        if config.offline:
            raise InputError(f"{name} learns from recorded games, so give it a dataset")
        return Trainer(env, config, parts, reward_scale)
    if not config.offline:
        raise InputError(f"{name} learns by self-play, so leave out the dataset")
    games = datasets.load(dataset, env.family)
    return OfflineTrainer(env, config, games, str(dataset), parts, reward_scale)
