"""Xiangqi, or Chinese chess, with the repetition rules that engines use."""

from envs_jax.xiangqi.counting import perft
from envs_jax.xiangqi.env import Xiangqi

__all__ = ["Xiangqi", "perft"]
