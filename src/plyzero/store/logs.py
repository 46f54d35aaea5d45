"""A run's log: a line of JSON for each step. A damaged line costs only itself."""

import json
import logging
from pathlib import Path
from typing import Any

from plyzero.store.atomic import write_atomically

Entry = dict[str, Any]
FILE_NAME, DAMAGED_NAME = "metrics.jsonl", "metrics.damaged"
_SCORE = {"score", "low", "high"}


def read(folder: Path, name: object) -> list[Entry]:
    """The sound entries. A warning, which calls the folder `name`, points to any others."""
    entries, damaged = _sort_out(folder / FILE_NAME)
    _warn(name, damaged, "left out")
    return entries


def append(folder: Path, entry: Entry) -> None:
    with (folder / FILE_NAME).open("a", encoding="utf-8") as file:
        file.write(json.dumps(entry, default=float) + "\n")


def rewind(folder: Path, name: object, step: int) -> list[Entry]:
    """Keeps and returns the entries up to a step. Damaged lines go to a file of their own."""
    entries, damaged = _sort_out(folder / FILE_NAME)
    if damaged:
        with (folder / DAMAGED_NAME).open("ab") as file:
            file.writelines(line + b"\n" for line in damaged.values())
        _warn(name, damaged, f"moved to {DAMAGED_NAME}")
    kept = [entry for entry in entries if entry["step"] <= step]
    write_atomically(folder / FILE_NAME, "".join(json.dumps(e) + "\n" for e in kept).encode())
    return kept


def _sort_out(file: Path) -> tuple[list[Entry], dict[int, bytes]]:
    """The entries, and the damaged lines by number. One that is still being written is neither."""
    entries, damaged, spent = [], {}, 0.0
    lines = file.read_bytes().splitlines(keepends=True) if file.exists() else []
    for number, line in enumerate(lines, 1):
        if entry := _parse(line):
            # The first release logged only each step's own seconds.
            spent += entry.get("selfplay_seconds", 0) + entry.get("learner_seconds", 0)
            spent = entry["training_seconds"] = entry.get("training_seconds", spent)
            entries.append(entry)
        elif line.strip() and line.endswith((b"\n", b"\r")):
            damaged[number] = line.rstrip(b"\r\n")
    return entries, damaged


def _parse(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    has_step = isinstance(entry, dict) and type(entry.get("step")) is int
    return entry if has_step and all(_is_metric(*item) for item in entry.items()) else None


def _is_metric(name: str, value: Any) -> bool:
    if not name.startswith("score_"):
        return isinstance(value, int | float)
    is_score = isinstance(value, dict) and value.keys() >= _SCORE
    return is_score and all(isinstance(number, int | float) for number in value.values())


def _warn(name: object, damaged: dict[int, bytes], fate: str) -> None:
    if damaged:
        others = f" and {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
        place = f"{Path(str(name), FILE_NAME)}, line {min(damaged)}{others}"
        logging.getLogger("plyzero").warning("%s: damaged, and %s", place, fate)
