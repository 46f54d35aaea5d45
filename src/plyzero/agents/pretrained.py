"""The agents that ship in the kits. A file is named `FAMILY-HxW` after its board, or `FAMILY`."""

import math
import re
from pathlib import Path

import jax

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero import kits
from plyzero.store.agents import FILE_NAME

NAME = "pretrained"


def locate(agent: PathLike, env: Env) -> PathLike:
    """Turns the word `pretrained` into the shipped agent's file. Any other path stays as it is."""
    if not isinstance(agent, str) or (word := agent.strip()).lower() != NAME:
        return agent
    if Path(word, FILE_NAME).is_file():
        raise InputError(
            f"{word!r} names both the shipped agent and a run folder here; "
            f"write ./{word} for the run, or rename it"
        )
    return _file_for(env)


def ships_for(family: str) -> bool:
    """Whether a family's kit holds any agent."""
    return bool(_files(family))


def file_name(env: Env) -> str:
    """What an agent made for just this board is called."""
    planes = jax.eval_shape(lambda: env.observe(env.init(jax.random.key(0))).planes)
    board = "" if planes is None else "-{}x{}".format(*planes.shape)
    return f"{env.family}{board}.safetensors"


def _file_for(env: Env) -> Path:
    """The family's agent for this board if there is one, and otherwise that of its largest."""
    if not (areas := _files(env.family)):
        raise InputError(f"no pretrained agent ships for {env.family}; make one with plyzero train")
    exact = file_name(env)
    return max(areas, key=lambda file: (file.name == exact, areas[file]))


def _files(family: str) -> dict[Path, int]:
    """A family's agents, each with the number of cells of its board."""
    folder, pattern = kits.weights_folder(family), rf"{re.escape(family)}(?:-(\d+)x(\d+))?"
    return {
        file: math.prod(map(int, name.groups("0")))
        for file in (sorted(folder.glob("*.safetensors")) if folder else ())
        if (name := re.fullmatch(pattern, file.stem))
    }
