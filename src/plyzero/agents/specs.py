"""Making an agent from text such as `uct:sims=400` or `runs/a:sims=32`."""

import dataclasses
import inspect
import os
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import flax.linen as nn

from envs_jax import Env, make
from envs_jax.inputs import InputError, PathLike, suggest
from envs_jax.lookahead import check_look_ahead
from envs_jax.registry import import_named
from plyzero import kits
from plyzero.agents import pretrained
from plyzero.agents.base import Agent
from plyzero.agents.searching import SearchingAgent, UctAgent, load_agent
from plyzero.agents.simple import GreedyAgent, RandomAgent
from plyzero.common.options import Range, override, parse_pairs
from plyzero.search import SearchConfig, Selection

T = TypeVar("T")
AgentLike = Agent | PathLike


@dataclasses.dataclass(frozen=True)
class _UctOptions:
    sims: Annotated[int, Range(1, 100_000)] = 400
    exploration: Annotated[float, Range(0)] | None = None
    playout: Annotated[int, Range(0)] | None = None
    worlds: Annotated[int, Range(1, 1024)] | None = None
    privileged: bool = False


def _uct(**options: Any) -> Agent:
    chosen = override(_UctOptions(), options, "uct")
    config = SearchConfig(sims=chosen.sims, worlds=chosen.worlds, privileged=chosen.privileged)
    return UctAgent(config, chosen.exploration, chosen.playout)


_COMMON: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "uct": _uct,
}


def make_agent(spec: AgentLike, env: Env | str) -> Agent:
    """Makes the agent that `NAME[:key=value,...]` names, for a game. An `Agent` passes through."""
    if isinstance(spec, Agent):
        return spec
    env = make(env) if isinstance(env, str) else env
    text = os.fspath(spec).strip()
    name, options = split(spec)
    if isinstance(spec, str) and (player := _player(name.lower(), env.family)):
        agent = _build(player, name, options)
        if isinstance(agent, SearchingAgent):
            agent.check(env)
        elif not isinstance(agent, RandomAgent):
            check_look_ahead(env)
    elif name.lower() == pretrained.NAME or os.path.exists(os.path.expanduser(name)):
        network = _own_network(options.pop("network", None))
        rule = options.pop("selection", None)
        selection = _own_part(rule, Selection, "selection rule")  # type: ignore[type-abstract]
        override(SearchConfig(), options, name)  # Refuses a misspelt option before it is passed on.
        source = name if isinstance(spec, str) else spec
        agent = load_agent(source, env, network=network, selection=selection, **options)
    else:
        raise InputError(
            f"{name!r} is neither a run folder nor an agent for {env.family}; "
            f"{suggest(name, player_names(env.family))}"
        )
    agent.name = text
    return agent


def player_names(family: str) -> list[str]:
    """The names that mean a player of this family of games, and so never a folder."""
    return [*_COMMON, *_kit_players(family), pretrained.NAME]


def split(spec: PathLike) -> tuple[str, dict[str, Any]]:
    """Parts an agent's name or path from its options.

    The path is the longest start that exists, so a folder may be called `base:sims=0`. Otherwise
    options start at the first `:key=`, so a path may hold colons and a value commas.
    """
    if not isinstance(spec, str):
        return os.fspath(spec), {}
    colons = [colon.start() for colon in re.finditer(r":(?=\s*[\w-]+\s*=)", spec)]
    for end in len(spec), *reversed(colons):
        for path in spec[:end], spec[:end].strip():
            if os.path.exists(os.path.expanduser(path)):
                return path, _options(spec[end + 1 :])
    if colons:
        return spec[: colons[0]].strip(), _options(spec[colons[0] + 1 :])
    name, colon, rest = spec.strip().partition(":")
    if colon and rest and len(name) > 1:
        raise InputError(f"{spec.strip()!r} should be NAME:key=value,...")
    return spec.strip().removesuffix(":"), {}


def _kit_players(family: str) -> dict[str, str]:
    return {name.lower(): location for name, location in kits.find(family).players.items()}


def _player(name: str, family: str) -> Callable[..., Agent] | None:
    """What makes the player of that name. A kit's own comes before a common one."""
    if (location := _kit_players(family).get(name)) is None:
        return _COMMON.get(name)
    player = import_named(location)
    if not (isinstance(player, type) and issubclass(player, Agent)):
        raise InputError(f"the player {name!r} is {location}, which is not a plyzero.Agent")
    return player


def _options(text: str) -> dict[str, Any]:
    return parse_pairs(re.split(r",(?=\s*[\w-]+\s*=)", text.rstrip(", "))) if text else {}


def _build(player: Callable[..., Agent], name: str, options: dict[str, Any]) -> Agent:
    parameters = inspect.signature(player).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        for option in options.keys() - parameters.keys():
            hint = suggest(option, parameters) if parameters else "it takes none"
            raise InputError(f"{name}: unknown option {option!r}; {hint}")
    return player(**options)


def _own_network(location: object) -> nn.Module | type[nn.Module] | None:
    """A class stays one, since the agent's file holds its options."""
    found = None if location is None else import_named(str(location))
    if isinstance(found, type) and issubclass(found, nn.Module):
        return found
    return _own_part(location, nn.Module, "Flax module")


def _own_part(location: object, kind: type[T], noun: str) -> T | None:
    """Imports a part, or a class or function that makes one with no arguments."""
    if location is None:
        return None
    found = import_named(str(location))
    try:
        part = found if isinstance(found, kind) else found()
    except TypeError as error:
        raise InputError(f"cannot make a {noun} from {location}: {error}") from None
    if not isinstance(part, kind):
        raise InputError(f"{location} is not a {noun}")
    return part
