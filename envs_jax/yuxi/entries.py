"""The TOML layout that card and deck files share: a version, then one named table an entry."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from envs_jax.inputs import InputError, PathLike, read_toml, suggest
from envs_jax.yuxi.cards import name_key
from envs_jax.yuxi.phrases import look_up

T = TypeVar("T")
#: A file's path, or its entries as a list of tables.
Source = PathLike | list[dict[str, Any]]

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**20
MAX_NAME_LENGTH = 60
#: No code pages: a few GBK names are also valid Windows-1252, and would come out garbled.
ENCODINGS = ("utf_8", "utf_16")
#: Past this many mistakes the file is of some other kind, and suggestions would only take time.
MAX_MISTAKES = 500


class Entry:
    """One `[[card]]` or `[[deck]]`. Its mistakes name the file, the entry and the field."""

    def __init__(
        self, table: dict[str, Any], fields: Sequence[str], place: str, mistakes: list[str]
    ) -> None:
        self._place, self._mistakes = place, mistakes
        self._values: dict[str, Any] = {}
        spellings = {_stem(field): field for field in fields}
        for key, value in table.items():
            if (field := spellings.get(_stem(key))) is None:
                self.complain(repr(key), f"unknown field; {suggest(key, fields)}")
            elif field in self._values:
                self.complain(field, "given twice")
            else:
                self._values[field] = value
        self.name = _text(table, "name")

    def complain(self, field: str, problem: str) -> None:
        self._mistakes.append(f"{self._place}, {field}: {problem}")

    @contextmanager
    def problems(self, field: str) -> Iterator[list[str]]:
        """Yields a list, and records what is put in it as mistakes of this field."""
        found: list[str] = []
        yield found
        for problem in found:
            self.complain(field, problem)

    def has(self, field: str) -> bool:
        """Whether the field is given and not blank."""
        value = self._values.get(field, "")
        return bool(value.strip()) if isinstance(value, str) else True

    def number(self, field: str, least: int, most: int) -> int | None:
        """Returns a whole number, 0 if the field is absent, or None after a mistake."""
        value = self._values[field] if self.has(field) else 0
        if re.fullmatch(r"[+-]?[0-9]{1,9}(\.0*)?", text := str(value).strip()):
            value = int(float(text))
            if least <= value <= most:
                return value
        found = f"not {value!r}" if self.has(field) else "but is missing"
        self.complain(field, f"should be a whole number from {least} to {most}, {found}")
        return None

    def word(
        self,
        field: str,
        known: Mapping[str, T],
        default: T | None = None,
        spellings: Mapping[str, T] | None = None,
    ) -> T | None:
        """Returns the meaning of a word, `default` if it is absent, or None after a mistake.

        `spellings` are accepted too, but never suggested.
        """
        with self.problems(field) as problems:
            if self.has(field):
                word = name_key(str(self._values[field]))
                if spellings and word in spellings:
                    return spellings[word]
                return look_up(word, known, field, problems)
            if default is None:
                problems.append(f"missing; choose from {', '.join(known)}")
            return default

    def texts(self, field: str, separators: str) -> list[str]:
        """Returns a list of strings as it is, or one string cut at line ends and separators."""
        value = self._values.get(field, [])
        if isinstance(value, str):
            value = re.split(f"[\n{separators}]", value)
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            self.complain(field, "should be text in quotes, or a list of such texts")
            return []
        return [" ".join(item.split()) for item in value if item.strip()]


def label(source: Source, noun: str) -> str:
    """What messages call a source."""
    return f"the list of {noun}s" if isinstance(source, list) else str(source)


def read_entries(
    source: Source, noun: str, fields: Sequence[str], limit: int, mistakes: list[str]
) -> Iterator[Entry]:
    """Yields each `[[noun]]`. Raises InputError if the file cannot be read as such at all."""
    tables: list[dict[str, Any]] = []
    path, strays = label(source, noun), []
    if isinstance(source, list):
        document: dict[str, Any] = {noun: source}
    else:
        document = read_toml(source, MAX_FILE_BYTES, ENCODINGS)
    for key, value in document.items():
        if _stem(key) == "version":
            if str(value).strip() not in (f"{FORMAT_VERSION}", f"{FORMAT_VERSION}.0"):
                raise InputError(f"{path}: version: {value!r} is unknown; it is {FORMAT_VERSION}")
        elif _stem(key) != noun:
            strays.append(f"unknown section {key!r}; {suggest(key, [noun, 'version'])}")
        elif tables:
            # TOML gathers each spelling apart, which would silently reorder the entries.
            raise InputError(f"{path}: [[{key}]]: spell every heading alike, as [[{noun}]]")
        elif isinstance(value, list) and all(isinstance(table, dict) for table in value):
            tables = value
        else:
            raise InputError(f"{path}: begin each {noun} with [[{noun}]], in double brackets")
    if not tables:
        hint = f" ({strays[0]})" if strays else ""
        raise InputError(f"{path}: holds no {noun}s; begin each with a line [[{noun}]]{hint}")
    if len(tables) > limit:
        raise InputError(f"{path}: {len(tables):,} {noun}s are more than the limit of {limit:,}")
    mistakes += [f"{path}: {stray}" for stray in strays]
    for number, table in enumerate(tables, 1):
        if len(mistakes) >= MAX_MISTAKES:
            raise InputError(f"{mistakes[0]} (stopped after {MAX_MISTAKES} mistakes)")
        name, board = _text(table, "name"), _text(table, "board")
        place = f"{path}: {noun} {name[:MAX_NAME_LENGTH]!r}" if name else f"{path}: {noun} {number}"
        if "board" in fields and 0 < len(board) <= MAX_NAME_LENGTH and board.isprintable():
            place += f" ({board})"  # Decks for different boards may share a name.
        entry = Entry(table, fields, place, mistakes)
        if not name:
            entry.complain("name", 'missing; write name = "..."')
        elif len(name) > MAX_NAME_LENGTH or any(map(_unprintable, name)):
            entry.complain("name", f"should be at most {MAX_NAME_LENGTH} printable characters")
        yield entry


def _unprintable(character: str) -> bool:
    # Unlike `str.isprintable`, this admits the joiners in emoji and characters newer than Python.
    return unicodedata.category(character) == "Cc" or character in "\ufffe\uffff"


def _stem(key: str) -> str:
    return name_key(key).removesuffix("s").replace("armour", "armor")


def _text(table: dict[str, Any], field: str) -> str:
    text = next((value for key, value in table.items() if _stem(key) == field), "")
    return unicodedata.normalize("NFC", " ".join(text.split())) if isinstance(text, str) else ""
