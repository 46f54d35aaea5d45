"""Xiangqi game records: PGN, score sheets, XQF and DhtmlXQ in, PGN out."""

from envs_jax.xiangqi.records.pgn_writer import to_pgn
from envs_jax.xiangqi.records.reader import read
from envs_jax.xiangqi.records.record import Record

__all__ = ["Record", "read", "to_pgn"]
