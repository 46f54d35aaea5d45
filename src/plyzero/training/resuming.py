"""Going on with a run: what must be as it was, what may change, and the record of that."""

import dataclasses
import datetime
from typing import Any

import jax

import envs_jax
from envs_jax import Env
from envs_jax.core import is_shipped
from envs_jax.inputs import InputError
from envs_jax.registry import is_built_in
from plyzero import algorithms, networks, runtime
from plyzero.arena.rules import check_own_game
from plyzero.common.options import option_values, override
from plyzero.networks import building
from plyzero.store import fingerprints
from plyzero.store.runs import RunFolder
from plyzero.training import hosts, launch, opponents, probes
from plyzero.training.config import (
    Changes,
    TrainConfig,
    configure,
    flatten,
    named_options,
    refuse_unused,
)
from plyzero.training.parts import Parts, name_in

# These shape the stored optimiser and targets. The network's options shape the weights.
_FIXED = ("learner.optimizer", "search.slots")
_START_ANEW = "start a new run from this one with --init-from"


class Resumption:
    """A run's trainer and opponents, made again and checked. Only `record` writes anything.

    Args:
      folder: The run.
      game: Needed only if the run's is not a built-in game.
      changes: Changes to the run's options, in any form that `configure` takes.
      parts: The user's own parts that it started with.
    """

    def __init__(
        self, folder: RunFolder, game: str | Env | None, changes: Changes, parts: Parts
    ) -> None:
        self._folder, self._manifest = folder, folder.manifest()
        parts = self._parts(parts)
        config, named = self._config(changes, parts), named_options(changes)
        env = self._game(game)
        check_own_game(env)
        if "evaluation.opponents" in named:
            self.opponents = opponents.read(config.evaluation.opponents, env.family)
        else:
            self.opponents = self._stored_opponents()
        dataset = folder.dataset_file if self._manifest.get("dataset") else None
        self.trainer = launch.make_trainer(
            env, config, parts, dataset, self._manifest["reward_scale"]
        )
        self._parts_print = probes.of_parts(self.trainer)
        self._insist(self._manifest.get("fingerprint", {}), self._parts_print)
        if jax.process_count() > 1:
            hosts.agree(options=config.table())

    def record(self, step: int) -> None:
        """Notes in `run.json` what is different from this step on, if anything is."""
        folder, manifest, env = self._folder, self._manifest, self.trainer.env
        config = self.trainer.config.table()
        fields: dict[str, Any] = {
            "config": config,
            "opponents": opponents.keep(self.opponents, folder),
        }
        old = flatten(manifest["config"]) | {"opponents": manifest.get("opponents")}
        new = flatten(config) | {"opponents": fields["opponents"]}
        if "opponents" not in manifest:  # A run of the first release learns what it lacks.
            del new["opponents"]
            if manifest["game"] is None:
                fields |= launch.keep_game_object(env, folder)
            fields["fingerprint"] = self._parts_print | launch.fingerprint_of(
                env, manifest | fields
            )
        changes = {k: {"from": old.get(k), "to": v} for k, v in new.items() if old.get(k) != v}
        resumes, machine = manifest.get("resumes", []), runtime.describe()
        if changes or any([manifest, *resumes][-1].get(k) != v for k, v in machine.items()):
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            entry = {"step": step, "date": now, "changes": changes, **machine}
            fields["resumes"] = [*resumes, entry]
        folder.write_manifest(manifest | fields)

    def _parts(self, given: Parts) -> Parts:
        """The run knows its built-in parts by name, but never imports a user's."""
        folder, manifest, own = self._folder, self._manifest, given.own()
        if own != manifest["plugins"]:
            classes = manifest.get("fingerprint", {})
            started = [
                f"{part} {classes[part]}" if isinstance(classes.get(part), str) else part
                for part in manifest["plugins"]
            ]
            parts = " and ".join(started) or "no parts"
            raise InputError(f"{folder}: started with {parts} of your own; give just the same")
        for part, built_in in ("algorithm", algorithms.BUILT_IN), ("network", networks.BUILT_IN):
            found, name = getattr(given, part), manifest[part]
            if part in own:
                kind = found if isinstance(found, type) else type(found)
                self._insist(manifest.get("fingerprint", {}), {part: kind.__name__})
            elif not isinstance(name, str) or name not in built_in:
                raise InputError(f"{folder}: this release has no {part} called {name!r}")
            elif found is None:
                given = dataclasses.replace(given, **dict[str, Any]({part: built_in[name]}))
            elif name_in(built_in, found) != name:
                raise InputError(f"{folder}: its {part} is {name}, and cannot change")
        return given

    def _config(self, changes: Changes, parts: Parts) -> TrainConfig:
        algorithm = parts.algorithm() if isinstance(parts.algorithm, type) else parts.algorithm
        first: dict[str, Any] = {"algorithm": algorithm}
        if isinstance(parts.network, type):
            first["network"] = building.default_options(parts.network)
        stored = override(TrainConfig(**first), self._manifest["config"], self._folder)
        refuse_unused(stored, changes, parts.selection)
        config = configure(stored, changes)
        growth = config.positions_per_step / stored.positions_per_step
        if growth > 1 and "learner.replay" not in named_options(changes):
            # It goes on holding as many steps.
            config = configure(config, {"learner.replay": round(stored.learner.replay * growth)})
        new = option_values(config)
        for option, old in option_values(stored).items():
            of_network = option.startswith("network.") and option != "network.precision"
            if old != new[option] and (of_network or option in _FIXED):
                advice = "start a new run" if of_network else _START_ANEW
                raise InputError(f"{self._folder}: {option} is {old}, and cannot change; {advice}")
        return config

    def _game(self, game: str | Env | None) -> Env:
        folder, manifest = self._folder, self._manifest
        name, expected = manifest["game"], manifest.get("fingerprint", {})
        if name is not None and is_built_in(name):
            env = envs_jax.make(name, **folder.game_options())
            if isinstance(game, Env):
                env, expected = game, fingerprints.of_game(env)
            elif game is not None and game.lower() != name.lower():
                raise InputError(
                    f"{folder}: a run of {name} with its own options; leave out the game"
                )
        elif isinstance(game, Env):
            env = game if "fingerprint" in manifest else self._with_stored_files(game)
        elif name is None:
            raise InputError(f"{folder}: started from a game object; pass the same one to resume")
        elif game is None:
            # Opening a run never imports what the run names.
            raise InputError(f"{folder}: a run of your own game; name the game again to resume it")
        else:
            env = envs_jax.make(game, **folder.game_options())
        stored, found = (manifest["family"], manifest["family_version"]), (env.family, env.version)
        if stored != found:
            raise InputError(
                "{}: a run of {} version {}, not {} version {}".format(folder, *stored, *found)
            )
        if isinstance(game, Env) or not is_shipped(type(env)):
            # A game made from the run's copy of a file may remember that copy's path.
            only_class = not isinstance(game, Env) and manifest["files"]
            found_print = fingerprints.of_game(env)
            self._insist(expected, {"game": found_print["game"]} if only_class else found_print)
            self._insist(expected, fingerprints.of_rules(env))
        return env

    def _with_stored_files(self, env: Env) -> Env:
        """An object with the shipped files, in a run of the first release, had those of its day."""
        origin = env.origin()
        if origin and origin.files and launch.makes(env, origin.name, origin.options):
            return envs_jax.make(origin.name, **{**origin.options, **self._folder.game_options()})
        return env

    def _stored_opponents(self) -> dict[str, opponents.Opponent]:
        stored = opponents.of_run(self._folder)
        for name, opponent in stored.items():
            if opponent.names_code:
                raise InputError(
                    f"{self._folder}: the opponent {name} names code, which a run never starts by "
                    "itself; name the opponents again with --set evaluation.opponents=..."
                )
        return stored

    def _insist(self, stored: fingerprints.Fingerprint, found: fingerprints.Fingerprint) -> None:
        if difference := fingerprints.difference(stored, found):
            raise InputError(
                f"{self._folder}: started with {difference}; pass the same, or {_START_ANEW}"
            )
