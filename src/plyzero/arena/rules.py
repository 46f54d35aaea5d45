"""The game that a match is played on: the user's options, and then those of the runs in it."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import jax
import numpy as np

import envs_jax
from envs_jax import Env
from envs_jax.core import Origin, is_shipped
from envs_jax.inputs import InputError, PathLike, read_bytes
from plyzero.agents import Agent, specs
from plyzero.agents.searching import NetworkAgent
from plyzero.agents.specs import AgentLike
from plyzero.arena.openings import Split
from plyzero.common.options import checked
from plyzero.store import fingerprints
from plyzero.store.runs import RunFolder

Options = Mapping[str, Any]
_LARGEST_FILE = 2**30


class Rules(NamedTuple):
    """A game that is ready to play. `notes` tell the user what came from a run."""

    env: Env
    split: Split
    notes: tuple[str, ...] = ()
    #: The name and all the options that made it, unless it came already made.
    named: Origin | None = None


def game_options(map: PathLike | None, env: Options | None) -> dict[str, Any]:
    """Merges the two ways to give a game its options."""
    return {**(env or {}), **({} if map is None else {"map": map})}


def make_game(game: str | Env, options: Options) -> Env:
    """Makes a game from its name. One that is already made passes through."""
    if isinstance(game, str):
        return envs_jax.make(game, **options)
    if options:
        raise InputError("map= and env= go with a game's name, not with a game already made")
    return game


def check_own_game(env: Env) -> None:
    """Holds a user's game to the contract. Ours are held to it by the tests."""
    if not is_shipped(type(env)):
        envs_jax.check(env, look_ahead=False)  # Whatever looks ahead checks that for itself.


def rules_for(
    game: str | Env, chosen: Options, agents: Sequence[AgentLike], split: Split | None = None
) -> Rules:
    """Makes and checks the game that a name means to these agents, on its held-out starts.

    A game that is already made passes through, and keeps its starts unless `split` is given.
    """
    asked = checked(split, Split | None, "split")
    part: Split = asked or (chosen["split"] if chosen.get("split") in get_args(Split) else "test")
    if not isinstance(game, str):
        env = make_game(game, chosen)
        return Rules(env.with_split(part) if asked else env, part)
    runs = {run: _options_of(run, chosen) for run in runs_among(agents)}
    own = {run: options for run, options in runs.items() if _is_run_of(run, game)}
    _check_agreement(game, chosen, own)
    run, options = next(iter(own.items()), (None, {}))
    env = make_game(game, {**options, **chosen})
    check_own_game(env)
    if not chosen:
        _check_objects(env, runs)
    notes = [
        f"{other} trained on another game, so its options do not apply"
        for other in runs
        if other not in own and runs[other]
    ]
    if options and not _makes(game, chosen, env):
        notes.insert(0, f"played with the {_describe(options)} of {run}")
    env = env if "split" in chosen and not asked else env.with_split(part)
    return Rules(env, part, tuple(notes), Origin(game, {**options, **chosen}))


def runs_among(agents: Sequence[AgentLike]) -> Iterator[RunFolder]:
    """The runs that these agents come from, even by way of a file in one or of `agent=`."""
    for agent in agents:
        if isinstance(agent, Agent) and not isinstance(agent, NetworkAgent):
            continue
        spec = agent.name if isinstance(agent, Agent) else agent
        try:
            name, options = specs.split(spec)
            name = specs.split(str(options["agent"]))[0] if "agent" in options else name
        except InputError:
            continue  # Making the agent says what is wrong.
        folder = Path(name).expanduser()
        if folder.is_file():
            folder = folder.parent.parent if folder.parent.name == "history" else folder.parent
        if (folder / "run.json").is_file():
            players = specs.player_names((run := RunFolder(folder)).manifest()["family"])
            if not isinstance(spec, str) or name.lower() not in players:
                yield run


def _options_of(run: RunFolder, chosen: Options) -> Options:
    """The options of a run's game that the user has left open."""
    return {k: v for k, v in run.game_options().items() if k != "split" and k not in chosen}


def _is_run_of(run: RunFolder, game: str) -> bool:
    """A class is the same game wherever its file has moved to."""
    manifest, name = run.manifest(), game.lower().rpartition(":")[2]
    if manifest["game"] is None:  # It was made from an object, of which it knows only the family.
        return bool(manifest["family"].lower() in (name, name.partition("-")[0]))
    return bool(manifest["game"].lower().rpartition(":")[2] == name)


def _check_agreement(game: str, chosen: Options, runs: Mapping[RunFolder, Options]) -> None:
    for (first, ours), (second, theirs) in itertools.pairwise(runs.items()):
        differing = [
            k for k in {**ours, **theirs} if _content(ours.get(k)) != _content(theirs.get(k))
        ]
        if differing and not _makes(
            game, {**theirs, **chosen}, make_game(game, {**ours, **chosen})
        ):
            flags = (f"--env {k}=..." if k != "map" else "--map FILE" for k in differing)
            raise InputError(
                f"{first} and {second} trained with different {' and '.join(differing)}; "
                f"choose with {' '.join(flags)}"
            )


def _check_objects(env: Env, runs: Iterable[RunFolder]) -> None:
    """A run from an object of a user's class has no options to make it again, only its traits."""
    for run in runs:
        manifest = run.manifest()
        stored = manifest.get("fingerprint", {})
        if manifest["game"] is not None or stored.get("game") != type(env).__name__:
            continue
        if difference := fingerprints.difference(stored, fingerprints.of_game(env)):
            raise InputError(
                f"{run}: trained with {difference}; choose with --env, or pass the game object"
            )


def _content(value: Any) -> Any:
    return read_bytes(value, _LARGEST_FILE) if isinstance(value, Path) else value


def _makes(game: str, options: Options, env: Env) -> bool:
    """Whether these options give the same game as `env`, however they spell it."""
    try:
        other = envs_jax.make(game, **options)
    except InputError:
        return False
    (ours, static), (theirs, other_static) = jax.tree.flatten(env), jax.tree.flatten(other)
    return operator.eq(static, other_static) and all(map(np.array_equal, ours, theirs))


def _describe(options: Options) -> str:
    """Files and tables go by the option's name alone."""
    words = [
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        if isinstance(value, str | int | float)
        else name
        for name, value in options.items()
    ]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
