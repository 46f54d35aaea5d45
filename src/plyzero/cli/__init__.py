"""The `plyzero` command."""

from plyzero.cli.dispatch import main

__all__ = ["main"]
