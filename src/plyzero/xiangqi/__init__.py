"""The kit of Xiangqi."""

from plyzero.xiangqi.tools import convert, dataset, engine, perft

__all__ = ["convert", "dataset", "engine", "perft"]
