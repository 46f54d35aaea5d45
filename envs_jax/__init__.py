"""Turn-based games as pure, jittable JAX environments."""

from envs_jax.breaches import ContractError
from envs_jax.checker import check
from envs_jax.core import Actions, Env, Observation, State, absorb
from envs_jax.inputs import InputError
from envs_jax.registry import make, names, to_pettingzoo

__all__ = [
    "Actions",
    "ContractError",
    "Env",
    "InputError",
    "Observation",
    "State",
    "absorb",
    "check",
    "make",
    "names",
    "to_pettingzoo",
]
