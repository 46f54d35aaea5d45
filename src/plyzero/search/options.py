"""The options of a search."""

import dataclasses
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from envs_jax import Env, backend
from envs_jax.inputs import InputError, PathLike
from envs_jax.lookahead import check_look_ahead
from envs_jax.traits import needs_key
from plyzero.common.options import Range, spelling
from plyzero.search.decisive import Decisive
from plyzero.search.selection import Gumbel, Puct, Selection
from plyzero.search.slots import slot_count
from plyzero.search.suitability import suits_tree_search

#: The options that only some rules read.
RULE_OPTIONS = {
    "gumbel": ("considered", "value_scale", "rescale_values"),
    "puct": ("exploration", "noise_fraction"),
    "decisive": ("exploration", "noise_fraction", "keep"),
    "rollout": ("considered", "step_size", "depth"),
}
_MOST_WORLDS = 4
# mctx's backup copies the tree at each level, at a cost that grows with the square of the
# simulations. Up to this many in a tree, on an accelerator, that is small beside a network.
_SHALLOW_TREE = 64


@dataclasses.dataclass(frozen=True)
class Rollout:
    """The options of the rule `rollout`, as they apply to one game."""

    #: The likeliest moves, which are the ones rolled out.
    considered: int
    #: The change in a move's logit for a sure advantage of one `reward_scale`.
    step_size: float
    #: A rollout ends with the value at this one of the mover's next decisions.
    depth: int
    #: Whether the worlds are sampled, and so may not have their true probabilities.
    doubts_worlds: bool


@dataclasses.dataclass(frozen=True)
class SearchConfig:
    """How to search."""

    #: Simulations a decision, over all worlds together. With 0 the policy plays alone.
    sims: Annotated[int, Range(0, 100_000)] = 16
    rule: Literal["gumbel", "puct", "decisive", "rollout"] = "gumbel"
    #: Draw the move from the improved policy, or with no simulations from the policy.
    sample: bool = False
    #: Vary the play among moves whose values are within this share of a win of the best.
    variety: Annotated[float, Range(0, 1)] = 0.0
    #: Gumbel: see `Gumbel` for these three. `rollout` reads the first too.
    considered: Annotated[int, Range(1, 1024)] | None = None
    value_scale: Annotated[float, Range(0)] = 0.1
    rescale_values: bool = True
    #: PUCT and `decisive`: see `Puct` for these two.
    exploration: Annotated[float, Range(0)] = 1.25
    noise_fraction: Annotated[float, Range(0, 1)] = 0.25
    #: `decisive`: go on with the graph of the game's last decision.
    keep: bool = True
    #: `rollout`: see `Rollout` for these two.
    step_size: Annotated[float, Range(0)] = 1.0
    depth: Annotated[int, Range(1)] = 4
    #: Worlds sampled where the game hides something. The default is one for every 8 simulations,
    #: up to 4. It is lowered, if need be, until it divides `sims`. `rollout` shares its
    #: simulations among as many worlds as the moves that it considers leave room for.
    worlds: Annotated[int, Range(1, 1024)] | None = None
    #: Search the true state, hidden cards and all. Such an agent cheats.
    privileged: bool = False
    #: A narrower tree than the game's most legal actions. The run's log reports overflow.
    slots: Annotated[int, Range(2)] | None = None
    #: `lean` gives the results of `mctx` without copying the tree. `auto` picks it on a CPU, and
    #: for deep trees anywhere. A game that rolls in mid-game has a loop of its own.
    loop: Literal["auto", "mctx", "lean"] = "auto"

    def selection(self, env: Env | None = None) -> Selection | Rollout:
        """The rule that these options name, for a game that may hide something."""
        if self.rule == "rollout":
            doubts = env is not None and env.has_hidden_state and not self.privileged
            return Rollout(self._moves_to_roll_out(env), self.step_size, self.depth, doubts)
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
        """The number of trees that one decision searches, or of rollouts of each move."""
        if self.rule == "rollout":
            return max(self.sims // self._moves_to_roll_out(env), 1)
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

    def grows_graph(self, env: Env, selection: Selection | None = None) -> bool:
        """Whether play searches a graph, whose proofs would not hold in a guess or past a roll."""
        decisive = self.rule == "decisive" if selection is None else isinstance(selection, Decisive)
        guesses = env.has_hidden_state and not self.privileged
        return decisive and self.sims > 0 and not guesses and not needs_key(env)

    def beside(self, selection: Selection | None) -> Self:
        """These options, for a search with a user's own rule if there is one: it needs a tree."""
        if selection is not None and self.rule == "rollout":
            return dataclasses.replace(self, rule="gumbel")
        return self

    def check_game(self, env: Env, selection: Selection | None = None) -> None:
        """Raises InputError if this search would cheat or misjudge the game. Not for jit."""
        if self.sims == 0:
            return
        check_look_ahead(env, privileged=self.privileged)
        if self.beside(selection).rule == "rollout":
            return
        if not suits_tree_search(env):
            two = env.num_players == 2
            fault = "rewards that do not sum to zero" if two else f"{env.num_players} players"
            raise InputError(
                f"{env.family} has {fault}, but the tree search takes one player, or two whose "
                "rewards sum to zero; train with --algorithm mirror_descent, and play a trained "
                "agent with rule=rollout or sims=0, or play greedy"
            )
        if self.loop == "mctx" and needs_key(env):
            raise InputError(
                f"{env.family} rolls in mid-game, and mctx's loop would keep one outcome of each "
                "roll; leave out loop=mctx"
            )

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
            if name == "loop" and self.beside(selection).rule == "rollout":
                raise InputError(f"{source}: loop is an option of trees, and rollout grows none")
            if rules and self.rule not in rules:
                raise InputError(
                    f"{source}: {name} is an option of {' and '.join(rules)}, but the rule is "
                    f"{self.rule}; leave it out, or set the rule to {rules[0]}"
                )

    def _moves_to_roll_out(self, env: Env | None) -> int:
        """By default each gets at least 8 rollouts, since fewer hardly rise above their noise."""
        moves = self.considered or max(min(self.sims // (self.worlds or 8), 16), 2)
        return min(moves, max(self.sims, 1), moves if env is None else slot_count(env, self.slots))

    def _samples_worlds(self, env: Env) -> bool:
        """Whether enough simulations would be shared among several worlds."""
        return env.has_hidden_state and not self.privileged and self.worlds != 1
