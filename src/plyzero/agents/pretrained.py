"""The agents that ship in the package. Each file is named `FAMILY-HxW` after its board."""

import re
from pathlib import Path

import jax

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero.store.agents import FILE_NAME

NAME = "pretrained"
FOLDER = Path(__file__).parents[1] / "pretrained"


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


def file_name(env: Env) -> str:
    """What an agent made for just this board is called."""
    return "{}-{}x{}.safetensors".format(env.family, *_board(env))


def _file_for(env: Env) -> Path:
    """The family's agent for this board if there is one, and otherwise that of its largest."""
    if (FOLDER / file_name(env)).is_file():
        return FOLDER / file_name(env)
    areas = {
        file: int(name[2]) * int(name[3])
        for file in FOLDER.glob("*.safetensors")
        if (name := re.fullmatch(r"(.*)-(\d+)x(\d+)", file.stem)) and name[1] == env.family
    }
    if not areas:
        raise InputError(f"no pretrained agent ships for {env.family}; make one with plyzero train")
    return max(areas, key=areas.__getitem__)


def _board(env: Env) -> tuple[int, ...]:
    planes = jax.eval_shape(lambda: env.observe(env.init(jax.random.key(0))).planes)
    return tuple(planes.shape[:2])
