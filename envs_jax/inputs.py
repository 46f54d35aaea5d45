"""Reading what users type and save, and telling them what is wrong with it."""

import difflib
import itertools
import os
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

import charset_normalizer

PathLike = str | os.PathLike[str]
_ENCODINGS = ("utf_8", "utf_16", "cp1252")
_BLOCK = 2**13


class InputError(ValueError):
    """A mistake in a file, option or move. Its message is one line that names the place."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Returns the end of a message about an unknown word: the nearest choice, or all of them."""
    known = list(choices)
    if nearest := difflib.get_close_matches(word.lower(), [c.lower() for c in known], n=1):
        return f"did you mean {next(c for c in known if c.lower() == nearest[0])!r}?"
    return f"choose from {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}"


def first_of(errors: Sequence[InputError]) -> InputError:
    """One line for several mistakes: the first, and how many follow."""
    more = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
    return InputError(f"{errors[0]}{more}")


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Reads a file of at most `limit` bytes."""
    try:
        # A name such as 2024 arrives from the command line as a number.
        with open(
            os.path.expanduser(path if isinstance(path, os.PathLike) else str(path)), "rb"
        ) as file:
            # In blocks, since one read would reserve the whole limit for the smallest file.
            blocks = iter(lambda: file.read(_BLOCK), b"")
            data = b"".join(itertools.islice(blocks, limit // _BLOCK + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit / 2**20:g} MiB")
    return data


def decode(data: bytes, encodings: Sequence[str], source: PathLike) -> str:
    """Turns bytes in one of the given encodings into text."""
    # The library prefers UTF-8, or what the text declares, only once it has ruled out ASCII.
    tried = ["ascii", *encodings] if "utf_8" in encodings else list(encodings)
    best = charset_normalizer.from_bytes(data, cp_isolation=tried).best()
    if best is None:
        raise InputError(f"{source}: not text in a known encoding; save it as UTF-8")
    return str(best)


def read_text(path: PathLike, limit: int, encodings: Sequence[str] = _ENCODINGS) -> str:
    """Reads a text file of at most `limit` bytes."""
    return decode(read_bytes(path, limit), encodings, path)


def read_toml(
    path: PathLike, limit: int = 2**20, encodings: Sequence[str] = _ENCODINGS
) -> dict[str, Any]:
    """Reads a TOML file of at most `limit` bytes."""
    text = read_text(path, limit, encodings)
    try:
        # TOML itself refuses the old Mac line end, and the no-break space of pasted text.
        document = tomllib.loads("\n".join(text.replace("\xa0", " ").splitlines()) + "\n")
        repr(document)  # Refuses a value too long or too deep to be quoted in a message.
        return document
    except (ValueError, RecursionError) as error:
        hint = "; text goes in straight quotes" if "Invalid value" in str(error) else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
