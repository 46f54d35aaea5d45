"""What an agent file remembers of the selection rule that it trained with."""

import dataclasses
from typing import Any

from plyzero.search.decisive import Decisive
from plyzero.search.options import Rollout
from plyzero.search.selection import Gumbel, Puct, Selection


def rule_header(rule: Selection | Rollout) -> dict[str, Any]:
    """`search` holds the options of the nearest built-in rule. `selection` names a user's own."""
    search: dict[str, Any] = {}
    if isinstance(rule, Puct):
        name = "decisive" if isinstance(rule, Decisive) else "puct"
        search = {"rule": name, "exploration": rule.exploration}
    elif isinstance(rule, Gumbel):
        search = {"value_scale": rule.value_scale, "rescale_values": rule.rescale_values}
    elif isinstance(rule, Rollout):
        search = {"rule": "rollout", "step_size": rule.step_size, "depth": rule.depth}
    own = repr(rule) if dataclasses.is_dataclass(rule) else type(rule).__name__
    built_in = type(rule) in (Gumbel, Puct, Decisive, Rollout)
    return {"search": search, "selection": None if built_in else own}
