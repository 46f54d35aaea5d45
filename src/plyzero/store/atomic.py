"""Writing files so that a crash leaves the old content or the new, never a mixture."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envs_jax.inputs import PathLike


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path`."""
    path = Path(path)
    # A writer may make files of its own beside the draft. A crash leaves them all in this folder.
    scratch = path.with_name(f".{path.name}.draft.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        (draft := scratch / path.name).touch()
        usual_permissions = draft.stat().st_mode
        yield draft
        draft.chmod(usual_permissions)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replaces the file at `path`, or creates it."""
    with replacing(path) as draft:
        draft.write_bytes(data)


def write_json(path: PathLike, content: Any) -> None:
    """The same, for JSON that a person may want to read."""
    write_atomically(path, f"{json.dumps(content, indent=2)}\n".encode())
