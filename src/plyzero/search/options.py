"""The options of a search."""

import dataclasses
from collections.abc import Iterable
from typing import Annotated, Literal

from envs_jax import Env, backend
from envs_jax.inputs import InputError, PathLike
from plyzero.common.options import Range, spelling
from plyzero.search.decisive import Decisive
from plyzero.search.selection import Gumbel, Puct, Selection

#: The options that only some rules read.
RULE_OPTIONS = {
    "gumbel": ("considered", "value_scale", "rescale_values"),
    "puct": ("exploration", "noise_fraction"),
    "decisive": ("exploration", "noise_fraction"),
}
_MOST_WORLDS = 4
# mctx's backup copies the tree at each level, at a cost that grows with the square of the
# simulations. Up to this many in a tree, on an accelerator, that is small beside a network.
_SHALLOW_TREE = 64


@dataclasses.dataclass(frozen=True)
class SearchConfig:
    """How to search."""

    #: Simulations a decision, over all worlds together. With 0 the policy plays alone.
    sims: Annotated[int, Range(0, 100_000)] = 16
    rule: Literal["gumbel", "puct", "decisive"] = "gumbel"
    #: Gumbel: see `Gumbel` for these three.
    considered: Annotated[int, Range(1, 1024)] | None = None
    value_scale: Annotated[float, Range(0)] = 0.1
    rescale_values: bool = True
    #: PUCT and `decisive`: see `Puct` for these two.
    exploration: Annotated[float, Range(0)] = 1.25
    noise_fraction: Annotated[float, Range(0, 1)] = 0.25
    #: Worlds sampled where the game hides something. The default is one for every 8 simulations,
    #: up to 4. It is lowered, if need be, until it divides `sims`.
    worlds: Annotated[int, Range(1, 1024)] | None = None
    #: Search the true state, hidden cards and all. Such an agent cheats.
    privileged: bool = False
    #: A narrower tree than the game's most legal actions. The run's log reports overflow.
    slots: Annotated[int, Range(2)] | None = None
    #: `lean` gives the results of `mctx` without copying the tree. `auto` picks it on a CPU, and
    #: for deep trees anywhere.
    loop: Literal["auto", "mctx", "lean"] = "auto"

    def selection(self, env: Env | None = None) -> Selection:
        """The selection rule that these options name, for a game that may hide something."""
        if self.rule != "gumbel":
            return (Puct if self.rule == "puct" else Decisive)(
                self.exploration, self.noise_fraction
            )
        considered = self.considered
        if considered is None and env is not None and self._samples_worlds(env):
            # Several small trees must be narrow, or none of them reaches the opponent's reply.
            # They stay as wide as one tree of 8 simulations, so a larger budget never tries less.
            least = min(self.sims // (self.worlds or 1) // 2, 4)
            considered = min(max(self.sims // (self.worlds or _MOST_WORLDS) // 4, least, 2), 16)
        return Gumbel(considered, self.value_scale, self.rescale_values)

    def num_worlds(self, env: Env) -> int:
        """The number of trees that one decision searches."""
        if not self._samples_worlds(env):
            return 1
        most = self.worlds or min(max(self.sims // 8, 1), _MOST_WORLDS)
        return max(n for n in range(1, most + 1) if self.sims % n == 0)

    def loop_for(self, env: Env) -> Literal["mctx", "lean"]:
        """The loop that grows this game's trees."""
        if self.loop != "auto":
            return self.loop
        deep = self.sims // self.num_worlds(env) > _SHALLOW_TREE
        return "lean" if backend.choose(cpu=True, accelerator=deep) else "mctx"

    def check_given(
        self, names: Iterable[str], source: PathLike, selection: Selection | None = None
    ) -> None:
        """Refuses any of the options that a user gave which the search would not read."""
        for name in map(spelling, names):
            rules = [rule for rule, options in RULE_OPTIONS.items() if name in options]
            if selection is not None and (rules or name == "rule"):
                raise InputError(
                    f"{source}: {name} does nothing beside a selection rule of your own, which "
                    "holds its own options; leave one of them out"
                )
            if rules and self.rule not in rules:
                raise InputError(
                    f"{source}: {name} is an option of {' and '.join(rules)}, but the rule is "
                    f"{self.rule}; leave it out, or set the rule to {rules[0]}"
                )

    def _samples_worlds(self, env: Env) -> bool:
        """Whether enough simulations would be shared among several worlds."""
        return env.has_hidden_state and not self.privileged and self.worlds != 1
