"""Reading the files of results, and writing their figures as text."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
#: A file's entries, by name.
Results = dict[str, Any]
#: Reads a file, given its path under experiments/.
Read = Callable[[str], Results]
#: A table's header, and then its rows.
Rows = Iterator[Sequence[object]]


def read(name: str | Path) -> Results:
    """A missing file holds nothing. The rows of a CSV file are named by their first column."""
    if not (file := ROOT / "experiments" / name).exists():
        return {}
    text = file.read_text("utf-8-sig")
    if file.suffix == ".csv":
        return {next(iter(row.values())): row for row in csv.DictReader(text.splitlines())}
    return dict(json.loads(text))


def named(results: Results, start: str) -> Results:
    """The entries whose names start so, by the rest of their names."""
    return {n.removeprefix(start): entry for n, entry in results.items() if n.startswith(start)}


def interval(figure: Sequence[float] | Mapping[str, float], form: str, unit: str = "") -> str:
    """A mean, and the two ends of its interval."""
    if isinstance(figure, Mapping):
        figure = figure["mean"], figure["low"], figure["high"]
    mean, low, high = (format(value, form) for value in figure)
    return f"{mean}{unit} ({low} to {high})"


def percent(figure: Sequence[float] | Mapping[str, float], digits: int = 1) -> str:
    """The same for a share."""
    mean, space, ends = interval(figure, f".{digits}%").partition(" ")
    return mean + space + ends.replace("%", "")


def score(match: Mapping[str, Any], digits: int = 1) -> str:
    """A match's score, with its interval."""
    return percent([float(match[f"score{end}"]) for end in ("", "_low", "_high")], digits)
