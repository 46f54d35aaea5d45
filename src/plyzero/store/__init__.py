"""Runs, agents and datasets on disk. Every format carries a version."""

from plyzero.store.runs import Run

__all__ = ["Run"]
