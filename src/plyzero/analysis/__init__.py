"""Judging trained agents."""
