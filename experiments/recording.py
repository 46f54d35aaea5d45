"""Keeps measured figures in small JSON files, each with its versions and hardware."""

import json
from pathlib import Path
from typing import Any

from plyzero import runtime
from plyzero.store.atomic import write_atomically


def record(path: Path, name: str, figures: dict[str, Any]) -> None:
    """Prints the figures, and files them under `name` in place of any earlier ones."""
    print(name, json.dumps(figures), flush=True)
    results = json.loads(path.read_text()) if path.exists() else {}
    results[name] = figures | runtime.describe()
    lines = [f" {json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results)]
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
