"""A tactical grid game in which a side moves all its units, in any order, each turn."""

from envs_jax.tactics.env import MapTactics, RandomTactics
from envs_jax.tactics.records import Record, format_record, read_record

__all__ = ["MapTactics", "RandomTactics", "Record", "format_record", "read_record"]
