"""What an exported file says about itself, so that it can be used without this package."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import jax

from envs_jax import Env
from envs_jax.core import Origin
from plyzero.agents.searching import NetworkAgent
from plyzero.networks import building

FORMAT_VERSION = 1
#: The two axes whose sizes are free, and how the names of a user's further outputs begin.
BATCH, ACTIONS, EXTRA = "batch", "actions", "extra_"
#: Inputs or outputs, by name.
Shapes = dict[str, jax.ShapeDtypeStruct]

_CELL = "as row * width + column in planes, or -1 for none. From env.describe_actions."
_INPUTS = {
    "planes": "The board from the mover's side, by row, column and feature. From env.observe.",
    "vector": "What else the mover knows. From env.observe.",
    "items": "Things off the board, such as cards, by item and feature. From env.observe.",
    "counts": "How many of each item lie in each zone, by zone and item. From env.observe.",
    "number": "The actions to be scored, each below num_actions. Usually they are the legal ones.",
    "kind": "The kind of each action, below num_action_kinds. From env.describe_actions.",
    "origin": f"The cell that each action moves from, {_CELL}",
    "destination": f"The cell that each action moves to, {_CELL}",
    "target": f"The cell that each action aims at, {_CELL}",
    "item": "The row of items that each action uses, or -1 for none. From env.describe_actions.",
    "features": "Further facts about each action. From env.describe_actions.",
}
_OUTPUTS = {
    "logits": "A score for each action in number. Their softmax over the legal actions is the "
    "policy. Those of illegal actions mean nothing.",
    "value": "The mover's expected return, in the game's own units.",
    "q": "The mover's expected return after each action in number.",
    "auxiliary": "The network's guess at the mover's env.auxiliary_targets to come.",
}


def in_order(outputs: Iterable[str]) -> list[str]:
    """`logits` and `value` always come first."""
    names = set(outputs)
    return [*(name for name in _OUTPUTS if name in names), *sorted(names - _OUTPUTS.keys())]


def header(
    env: Env, origin: Origin, agent: NetworkAgent, inputs: Shapes, outputs: Shapes
) -> dict[str, Any]:
    """docs/export.md describes each key."""
    (name, options, files), network = origin, agent.network
    fields = {
        "format": "plyzero-onnx",
        "format_version": FORMAT_VERSION,
        "game": name,
        "options": dict(options),
        "family": env.family,
        "family_version": env.version,
        "num_players": int(env.num_players),
        "num_actions": int(env.num_actions),
        "num_action_kinds": int(env.num_action_kinds),
        "sample": agent.config.sample,
        "network": {"class": type(network).__name__, "options": building.options_of(network)},
        "inputs": _described(inputs, _INPUTS),
        "outputs": _described(outputs, _OUTPUTS),
        "files": dict(files),
    }
    return dict(json.loads(json.dumps(fields, default=str)))


def signatures(described: Mapping[str, Any]) -> list[str]:
    """A header's inputs or outputs, each as `value float32[batch]`."""
    return [
        f"{name} {entry['type']}[{', '.join(map(str, entry['shape']))}]"
        for name, entry in described.items()
    ]


def in_words(header: Mapping[str, Any]) -> str:
    """The header for a person."""
    choice = (
        "draw one from the softmax of their logits. Do not take the highest: this agent mixes its "
        "moves on purpose"
        if header["sample"]
        else "take the one with the highest logit"
    )
    lines = [
        f"A plyzero agent's network for the game {header['game']}. It judges any number of "
        f"positions ({BATCH}), each from its mover's side, and any number of {ACTIONS} in each.",
        f"To play, give it the legal actions, and {choice}. A move may take several actions. Pad "
        "a batch by repeating a legal action, and ignore the logits of the padding.",
        "The metadata under the key plyzero holds the rules' options and files, and all this, as "
        "JSON.",
    ]
    for side in "inputs", "outputs":
        entries = zip(signatures(header[side]), header[side].values(), strict=True)
        lines += ["", f"{side.title()}:", *(f"{name}: {e['description']}" for name, e in entries)]
    return "\n".join(lines)


def _described(shapes: Shapes, meanings: Mapping[str, str]) -> dict[str, Any]:
    return {
        name: {
            "type": x.dtype.name,
            "shape": [size if isinstance(size, int) else str(size) for size in x.shape],
            "description": meanings.get(name)
            or f"The network's own Prediction.extras[{name.removeprefix(EXTRA)!r}].",
        }
        for name, x in shapes.items()
    }
