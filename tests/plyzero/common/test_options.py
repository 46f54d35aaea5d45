from __future__ import annotations

import dataclasses
import math
import re
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
import pytest

from envs_jax import InputError
from plyzero.common.options import Range, option_values, override

if TYPE_CHECKING:
    from collections.abc import Callable


@dataclasses.dataclass(frozen=True)
class Part:
    pass


@dataclasses.dataclass(frozen=True)
class Wheel(Part):
    spokes: Annotated[int, Range(1, 1e3)] = 8


@dataclasses.dataclass(frozen=True)
class Own:
    title: ClassVar[str] = "own"
    part: Part = dataclasses.field(default_factory=Wheel)
    sizes: tuple[Annotated[int, Range(1)], ...] = (8,)
    betas: tuple[float, float] = (0.9, 0.99)
    clip: Annotated[float, Range(0)] | None = 0.2
    limit: float = math.inf
    K: int = 1
    mode: Literal["Fast", "none"] | None = None
    greedy: bool = False
    schedule: Callable[[int], float] = abs
    table: np.ndarray | None = None

    def __post_init__(self):
        if self.greedy and self.K > 1:
            raise ValueError("greedy needs K = 1")


@pytest.mark.parametrize(
    ("key", "given", "name", "value"),
    [
        ("Part.Spokes", " 4 ", "part.spokes", 4),
        ("part", {"spokes": 4.0}, "part.spokes", 4),
        ("k", np.int32(3), "K", 3),
        ("k", "1e3", "K", 1000),
        ("limit", 2, "limit", 2.0),
        ("sizes", [4, "2"], "sizes", (4, 2)),
        ("sizes", "[4, 2]", "sizes", (4, 2)),
        ("sizes", 4, "sizes", (4,)),
        ("betas", "0.5,1", "betas", (0.5, 1.0)),
        ("clip", "None", "clip", None),
        ("mode", " FAST", "mode", "Fast"),
        ("mode", "None", "mode", "none"),
        ("greedy", "True", "greedy", True),
    ],
)
def test_values_are_read_as_they_were_meant(key, given, name, value):
    assert repr(option_values(override(Own(), {key: given}, "file"))[name]) == repr(value)


def test_only_fields_of_plain_types_are_options_and_their_values_read_back():
    values = option_values(Own())
    assert list(values) == ["part.spokes", "sizes", "betas", "clip", "limit", "K", "mode", "greedy"]
    assert override(Own(), values, "file") == Own()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spokes": 4}, "unknown option 'spokes'; did you mean 'part.spokes'?"),
        ({"title": "x"}, "unknown option 'title'"),
        ({"schedule": "x"}, "unknown option 'schedule'"),
        ({"part.spokes": "0"}, "part.spokes must be from 1 to 1,000, not 0"),
        ({"part.spokes": 1.5}, "part.spokes must be a whole number, not 1.5"),
        ({"k": True}, "K must be a whole number, not True"),
        ({"k": None}, "K must be a whole number, not None"),
        ({"clip": -0.5}, "clip must be at least 0, not -0.5"),
        ({"clip": math.inf}, "clip must be a number, not inf"),
        ({"sizes": [0]}, "sizes must be a list, each item a whole number (at least 1), not [0]"),
        ({"betas": [1, math.nan]}, "betas must be a list of a number and a number, not [1, nan]"),
        ({"mode": "fsat"}, "mode cannot be 'fsat'; did you mean 'Fast'?"),
        ({"greedy": "perhaps"}, "greedy must be true or false, not 'perhaps'"),
        ({"greedy": True, "k": 2}, "greedy needs K = 1"),
    ],
)
def test_a_mistake_names_the_file_the_option_and_what_is_wanted(changes, message):
    with pytest.raises(InputError, match=re.escape(f"file: {message}")):
        override(Own(), changes, "file")
