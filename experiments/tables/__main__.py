"""Brings the tables of the manual up to date: `python -m experiments.tables`."""

from experiments.tables import update

update()
