"""Brings docs/results.md and the README up to date: `python -m experiments.tables`."""

from experiments.tables import update

update()
