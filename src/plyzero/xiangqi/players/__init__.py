"""Xiangqi engines both ways: our agents in a GUI, and outside engines in the arena."""
