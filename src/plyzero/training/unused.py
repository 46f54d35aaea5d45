"""Refusing options of search that a run would accept and never read."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from envs_jax.inputs import InputError, PathLike, read_toml
from plyzero.common.options import spelling
from plyzero.search import Selection
from plyzero.search.options import RULE_OPTIONS
from plyzero.training.config import TrainConfig, configure

# A table with all of these records a whole config, as a sweep's `best.toml` does.
_WHOLE = {"rule", *RULE_OPTIONS["gumbel"], *RULE_OPTIONS["puct"]} - {"considered"}


def refuse_unused(base: TrainConfig, changes: Any, selection: Selection | None = None) -> None:
    """Takes what `configure` takes. A later change may switch from the rule of an earlier one."""
    final = configure(base, changes).search
    for change in _flat(changes):
        base = configure(base, change)
        names, source = _search_options(change)
        if not names >= _WHOLE:
            with contextlib.suppress(InputError):
                base.search.check_given(names, source, selection)
                continue
            final.check_given(sorted(names), source, selection)


def _flat(changes: Any) -> Iterator[Any]:
    if isinstance(changes, Sequence) and not isinstance(changes, str):
        for change in changes:
            yield from _flat(change)
    elif changes is not None:
        yield changes


def _search_options(change: Any) -> tuple[set[str], PathLike]:
    """The options of search that one change names, and what to call it in a message."""
    if isinstance(change, TrainConfig):
        return set(), "config"
    table, source = (
        (change, "config") if isinstance(change, Mapping) else (read_toml(change), change)
    )
    names: set[str] = set()
    for key, value in table.items():
        section, dot, name = spelling(key).partition(".")
        if section == "search":
            names |= {name} if dot else set(map(spelling, value))
    return names, source
