"""From the name of an agent to its file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envs_jax import Env
from envs_jax.extras import needs_extra
from envs_jax.inputs import InputError, PathLike
from plyzero.agents import Agent, load_agent, make_agent, pretrained, specs
from plyzero.agents.searching import NetworkAgent
from plyzero.agents.specs import AgentLike
from plyzero.arena.rules import game_options, rules_for
from plyzero.exporting import description
from plyzero.store.atomic import write_atomically
from plyzero.store.replays import origin_of


@dataclasses.dataclass(frozen=True)
class ExportResult:
    """What `export` wrote."""

    path: Path
    #: The file's own account of its game, its inputs and its outputs.
    header: dict[str, Any] = dataclasses.field(repr=False)
    #: The largest difference between onnxruntime's outputs and JAX's, on a few random inputs.
    difference: float
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        inputs, outputs = (
            ", ".join(description.signatures(self.header[side])) for side in ("inputs", "outputs")
        )
        check = f"On random inputs, onnxruntime differs from JAX by at most {self.difference:.1e}"
        lines = f"Inputs: {inputs}", f"Outputs: {outputs}", "; ".join([check, *self.notes])
        return "\n".join([*lines, f"Saved in {self.path}"])


def export(
    game: str | Env,
    agent: AgentLike,
    out: PathLike,
    *,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
) -> ExportResult:
    """Writes an agent's network as ONNX, for any number of positions and of actions.

    The file is written only if onnxruntime and JAX agree on it. It holds no search and no rules.

    Args:
      game: A game's name, or a game already made, as for `match`. It fixes the size of the board.
      agent: A run, an agent file, `pretrained`, or what `load_agent` returned.
      out: A new file, such as agent.onnx.
      map: A map file, for `tactics`.
      env: Other options of the game. They and `map` prevail over those of a run.
    """
    with needs_extra("onnx", "export"):
        from plyzero.exporting import conversion
    if (path := Path(out).expanduser()).is_dir():
        raise InputError(f"{out}: is a folder; name a file, such as agent.onnx")
    if path.exists():
        raise InputError(f"{out}: already exists, and is never overwritten")
    rules = rules_for(game, game_options(map, env), (agent,))
    player = _network_agent(agent, rules.env)
    converted = conversion.convert(rules.env, player.network, player.variables)
    origin = origin_of(rules.env, rules.named)
    header = description.header(rules.env, origin, player, converted.inputs, converted.outputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, conversion.to_bytes(converted.model, header))
    notes = ["it computes in float32, where JAX used half precision"] * converted.widened
    return ExportResult(path, header, converted.difference, (*notes, *rules.notes))


def _network_agent(agent: AgentLike, env: Env) -> NetworkAgent:
    """Opens the agent without its search, which may need code or rules that the file does not."""
    player: Agent | None
    if isinstance(agent, Agent):
        name, player = agent.name, agent
    elif isinstance(agent, str):
        name, options = specs.split(agent)
        is_player = name.lower() in set(specs.player_names(env.family)) - {pretrained.NAME}
        start = f"{agent.rstrip(', ')}," if options else f"{name}:"
        player = None if is_player else make_agent(f"{start}sims=0", env)
    else:
        return load_agent(agent, env, sims=0)
    if not isinstance(player, NetworkAgent):
        raise InputError(
            f"{name} is a program, and not one network from a position to its moves; "
            f"export a run, an agent file or {pretrained.NAME}"
        )
    return player
