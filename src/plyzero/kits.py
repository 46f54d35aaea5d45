"""The registry of kits, through which generic code finds what belongs to one family of games."""

from pathlib import Path


def presets_file(family: str) -> Path | None:
    """Returns the file of a family's training presets, if its kit has one."""
    file = Path(__file__).parent / family / "presets.toml"
    return file if file.is_file() else None
