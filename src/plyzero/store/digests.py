"""Telling whether the files that options name are still the same."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

from plyzero.store import agents


def of_files(options: Mapping[str, Any]) -> dict[str, str]:
    """A digest for each option that names a file or a run, even as `file.py:Class`."""
    found = {}
    for key, value in options.items():
        if isinstance(value, str | os.PathLike):
            text = os.path.expanduser(value)
            names = text, text.rpartition(":")[0]
            places = [p for n in names if n for p in (n, os.path.join(n, agents.FILE_NAME))]
            if place := next(filter(os.path.isfile, places), None):
                with open(place, "rb") as file:
                    found[key] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
