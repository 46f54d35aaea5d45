"""Writing files so that a crash leaves the old content or the new, never a mixture."""

import json
import os
from pathlib import Path
from typing import Any

from envs_jax.inputs import PathLike


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replaces the file at `path`, or creates it."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: PathLike, content: Any) -> None:
    """The same, for JSON that a person may want to read."""
    write_atomically(path, f"{json.dumps(content, indent=2)}\n".encode())
