"""Judging the moves of a game, or of one position, from what each mover knew."""
