"""Players that search: with a network, or with playouts."""

import abc
import copy
import dataclasses
import functools
import json
import warnings
from collections.abc import Callable, Hashable
from typing import Any, Self

import flax.linen as nn
import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State, make
from envs_jax.breaches import ContractError
from envs_jax.inputs import InputError, PathLike
from envs_jax.pytrees import static_key
from plyzero.agents import pretrained
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.agents.kept import Kept, KeptGraphs, remains_of
from plyzero.common.options import override, spelling
from plyzero.networks.interface import Variables
from plyzero.runtime import traces
from plyzero.search import SearchConfig, SearchResult, Selection, can_look_ahead, suits_tree_search
from plyzero.search.core import search
from plyzero.search.decisive import PLAY_EXPLORATION
from plyzero.search.dynamics import reward_scale
from plyzero.search.evaluators import Evaluate, network_evaluator, playout_evaluator
from plyzero.search.graph import NODES_A_SIMULATION, Graph
from plyzero.search.graph_search import edges_of, empty_graph
from plyzero.search.options import RULE_OPTIONS
from plyzero.search.outline import Outline, outline
from plyzero.search.selection import Ucb1
from plyzero.search.slots import slot_count
from plyzero.search.suitability import is_won_or_lost
from plyzero.store.agents import StoredAgent, read_agent

# Bounds the memory of the trees searched at once: about 4 GB of Xiangqi's.
_MOST_NODES = 2**20
# A stored agent's simulations, unless it or its user says otherwise.
_SIMS = 32
# With fewer, an agent plays by the rule that it trained with, which is made for small budgets.
_LEAST_FOR_A_GRAPH = 32


@dataclasses.dataclass(frozen=True)
class _Plan:
    """The constant part of a search: agents with equal plans share compiled code."""

    evaluator: Callable[..., Evaluate]
    setting: Hashable
    config: SearchConfig
    selection: Selection | None
    edges: bool = False

    def search(
        self,
        weights: tuple[Variables, ...],
        env: Env,
        states: State,
        keys: Array,
        allowed: Array | None = None,
        kept: Graph | None = None,
    ) -> SearchResult:
        evaluate = self.evaluator(env, self.setting, *weights)
        options: dict[str, Any] = {"selection": self.selection, "edges": self.edges}
        return search(
            env, evaluate, states, keys, self.config, allowed=allowed, kept=kept, **options
        )

    def __call__(
        self, weights: tuple[Variables, ...], env: Env, states: State, keys: Array
    ) -> Array:
        return self.search(weights, env, states, keys).action


class SearchingAgent(Agent):
    """A player that runs the common search."""

    def __init__(self, name: str, config: SearchConfig) -> None:
        self.name, self.config = name, config
        self._batch = 1
        self._kept: KeptGraphs | None = None

    @property
    def sims(self) -> int:
        """Simulations a decision."""
        return self.config.sims

    def with_sims(self, sims: int) -> Self:
        """The same player and rule on another budget, which is compiled when it is first used."""
        other = copy.copy(self)
        other.config = override(self.config, {"sims": sims}, self.name)
        return other

    def check(self, env: Env) -> None:
        """Raises InputError if this player's search would go wrong in the game."""
        self.config.check_game(env, self._plan(env)[0].selection)

    def analyse(
        self, env: Env, states: State, key: Array, allowed: np.ndarray | None = None
    ) -> SearchResult:
        """Searches B games. `allowed`, bool[B, num_actions], narrows the choice at the root."""
        return self._search(env, states, split_keys(key, size_of(states)), allowed)

    def outline(
        self,
        env: Env,
        states: State,
        keys: np.ndarray,
        allowed: np.ndarray | None = None,
        depth: int = 3,
        keep: bool = False,
    ) -> list[Outline]:
        """The same search, as each game's expected line and the top `depth` levels of its tree.

        Each game has its own key, as `split_keys` makes them. With `keep` it uses and leaves
        a kept graph, as `act` does.
        """
        found = self._search(env, states, keys, allowed, edges=True, keep=keep)
        movers = np.asarray(states.current_player).tolist()
        return [outline(take(found, n), mover, depth) for n, mover in enumerate(movers)]

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        keys = split_keys(key, size_of(states))
        return np.asarray(self._search(env, states, keys, keep=True).action)

    def close(self) -> None:
        self._kept = None

    def compiled(self, env: Env) -> Partial:
        self.check(env)
        return Partial(*self._plan(env))

    @abc.abstractmethod
    def _plan(self, env: Env) -> tuple[_Plan, tuple[Variables, ...]]:
        """Returns the plan, and the arrays that its evaluator takes."""

    def _search(
        self,
        env: Env,
        states: State,
        keys: np.ndarray,
        allowed: np.ndarray | None = None,
        edges: bool = False,
        keep: bool = False,
    ) -> SearchResult:
        self.check(env)
        states, count = jax.device_get(states), size_of(states)
        if count > self._batch:  # It never shrinks, since each size is compiled.
            self._batch = 8 if count <= 8 else batch_size(32, count)
        if allowed is None:
            allowed = np.ones((count, env.num_actions), bool)
        plan, weights = self._plan(env)
        if plan.config.grows_graph(env, plan.selection):
            return self._search_graphs(env, states, keys, allowed, edges, keep)
        run = functools.partial(_search, dataclasses.replace(plan, edges=edges), env, weights)
        return self._in_batches(run, self.sims + 1, states, keys, allowed)

    def _search_graphs(
        self,
        env: Env,
        states: State,
        keys: np.ndarray,
        allowed: np.ndarray,
        edges: bool,
        keep: bool,
    ) -> SearchResult:
        """One compiled search serves every purpose, and the host does the rest."""
        plan, weights = self._plan(env)
        setting, arrays = (plan, static_key(env)), jax.tree.leaves((env, weights))
        if (kept := self._kept) is None or not kept.suits(setting, arrays):
            shapes = empty_graph(env, states, slot_count(env, self.config.slots), self.sims)
            kept = self._kept = KeptGraphs(setting, arrays, shapes)
        count, nodes = len(keys), (NODES_A_SIMULATION + 1) * self.sims
        keep &= self.config.keep and count * nodes <= _MOST_NODES
        found = kept.find(states, allowed) if keep else [None] * count
        remains: dict[int, dict[bytes, Kept]] = {}

        def run(games: np.ndarray, *batch: Any) -> SearchResult:
            graphs = kept.batch([found[game] for game in games])
            result: SearchResult = jax.device_get(_search(plan, env, weights, *batch, graphs))
            assert result.graph is not None
            for row, game in enumerate(games.tolist()):
                if keep and game not in remains:
                    remains[game] = remains_of(take(result.graph, row), int(result.action[row]))
            shown = edges_of(result.graph, reward_scale(env)) if edges else None
            return result._replace(edges=shown, graph=None)

        result = self._in_batches(run, nodes, np.arange(count), states, keys, allowed)
        kept.keep(remains.values())
        return result

    def _in_batches(
        self, run: Callable[..., SearchResult], nodes: int, *games: Any
    ) -> SearchResult:
        fit = max(_MOST_NODES // nodes, 1)
        size = min(self._batch, fit)
        return in_batches(run, size, *games, at_once=fit // size)


class NetworkAgent(SearchingAgent):
    """Searches with a trained network."""

    #: The user's selection rule that it trained with, if nothing was given in its place.
    missing_rule: str | None = None

    def __init__(
        self,
        network: nn.Module,
        variables: Variables,
        config: SearchConfig,
        selection: Selection | None = None,
        name: str = "network",
    ) -> None:
        super().__init__(name, config)
        self.network, self.variables, self.selection = network, jax.device_put(variables), selection

    def check(self, env: Env) -> None:
        if self.sims > 0 and self.missing_rule is not None:
            # Opening a file never imports what the file names.
            raise InputError(
                f"{self.name}: trained with your own selection rule, {self.missing_rule}; pass it "
                "as selection=, name it as AGENT:selection=file.py:Class, or choose a built-in "
                f"one with rule={self.config.rule}"
            )
        try:
            super().check(env)
        except ContractError as error:
            raise ContractError(f"{error}; or play the policy alone, with sims=0") from None

    def _plan(self, env: Env) -> tuple[_Plan, tuple[Variables, ...]]:
        plan = _Plan(network_evaluator, self.network, self.config, self.selection)
        return plan, (self.variables,)


class UctAgent(SearchingAgent):
    """UCT with playouts and no network. The game supplies the settings that are left as None."""

    def __init__(
        self, config: SearchConfig, exploration: float | None = None, playout: int | None = None
    ) -> None:
        super().__init__("uct", config)
        self.exploration, self.playout = exploration, playout

    def _plan(self, env: Env) -> tuple[_Plan, tuple[Variables, ...]]:
        steps = env.playout_steps if self.playout is None else self.playout
        rule = Ucb1(env.uct_exploration if self.exploration is None else self.exploration)
        return _Plan(playout_evaluator, steps, self.config, rule), ()


def load_agent(
    path: PathLike,
    env: Env | str,
    *,
    network: nn.Module | type[nn.Module] | None = None,
    selection: Selection | None = None,
    **options: Any,
) -> NetworkAgent:
    """Opens a run folder or an agent file for a game.

    Args:
      path: The folder or file, or the word `pretrained`.
      env: The game to play, or its name. It may differ in size from the one trained on.
      network: Your own module, if the agent was trained with one.
      selection: A selection rule of your own. An agent that trained with one needs it to search,
        unless `rule` chooses a built-in one.
      **options: Fields of `SearchConfig`. The defaults are those stored with the agent, and
        otherwise 32 simulations, under the rule `decisive` where that suits the game. Where looking
        ahead would see a secret, the policy plays alone.
    """
    env = make(env) if isinstance(env, str) else env
    stored = read_agent(pretrained.locate(path, env))
    given = {spelling(name) for name in options} | ({"rule"} if selection else set())
    config = override(_defaults(stored, env, given), options, path)
    config = _for_play(config, env, given, given | stored.header.get("search", {}).keys())
    config.check_given(options, path, selection)
    agent = NetworkAgent(*stored.fit(env, network), config, selection, name=str(path))
    if "rule" not in given:
        agent.missing_rule = stored.header.get("selection")
        if config.sims > 0 and _may_have_own_rule(stored):
            warnings.warn(
                f"{path}: trained with selection=, but plays with the built-in {config.rule}; "
                f"pass that rule again, or choose this one with rule={config.rule}",
                stacklevel=2,
            )
    agent.check(env)
    return agent


def _defaults(stored: StoredAgent, env: Env, given: set[str]) -> SearchConfig:
    """How a stored agent plays a game, before the options that a user has `given`."""
    config = SearchConfig(sims=_SIMS, rule="gumbel" if suits_tree_search(env) else "rollout")
    config = override(config, own := stored.header.get("search", {}), stored.path)
    # The user asks for a search, or says how many simulations.
    if given - {"sample", "slots", "variety"}:
        return dataclasses.replace(config, sims=config.sims or _SIMS)
    if can_look_ahead(env):
        return config
    return dataclasses.replace(config, sims=0, sample=own.get("sample", True))


def _for_play(config: SearchConfig, env: Env, given: set[str], stated: set[str]) -> SearchConfig:
    """Chooses what is best for play, where neither the user nor the file has `stated` it."""
    if config.rule == "gumbel" and "rule" not in stated and config.sims >= _LEAST_FOR_A_GRAPH:
        decisive = dataclasses.replace(config, rule="decisive")
        wants_gumbel = given & {*RULE_OPTIONS["gumbel"], "loop", "privileged"}
        if not wants_gumbel and decisive.grows_graph(env) and is_won_or_lost(env):
            config = decisive
    if config.rule == "decisive" and "exploration" not in stated:
        return dataclasses.replace(config, exploration=PLAY_EXPLORATION)
    if config.rule == "rollout" and "sample" not in stated:
        return dataclasses.replace(config, sample=env.has_hidden_state)
    return config


def _may_have_own_rule(stored: StoredAgent) -> bool:
    """An older agent does not name its rule. Its run says only that one was passed in."""
    if "selection" in stored.header:
        return False
    folder = stored.path.parent
    manifest = (folder.parent if folder.name == "history" else folder) / "run.json"
    try:
        return "selection" in json.loads(manifest.read_bytes())["plugins"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


@functools.partial(jax.jit, static_argnums=0)
@functools.partial(traces.kept, static=1)
def _search(
    plan: _Plan,
    env: Env,
    weights: tuple[Variables, ...],
    states: State,
    keys: Array,
    allowed: Array,
    kept: Graph | None = None,
) -> SearchResult:
    return plan.search(weights, env, states, jax.random.wrap_key_data(keys), allowed, kept)
