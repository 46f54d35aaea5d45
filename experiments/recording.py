"""Keeps measurements in small JSON files, each with its versions and hardware."""

import json
from pathlib import Path
from typing import Any

from plyzero import runtime
from plyzero.store.atomic import write_atomically

#: A JSON object: one measurement, or several by name.
Results = dict[str, Any]


def recorded(path: Path) -> Results:
    """The measurements in a file, which need not exist yet."""
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def record(path: Path, name: str, measurement: Results) -> None:
    """Prints a measurement, and files it under `name` in place of any earlier one."""
    print(name, json.dumps(measurement), flush=True)
    results = recorded(path) | {name: measurement | runtime.describe()}
    lines = [f" {json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results)]
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
