"""Finds the likely whole moves of positions, and gives each a search of its own.

One search of a position spends nearly all its simulations on the move that it likes, so its values
for the others are hardly more than guesses. Here it only names the candidates. Each of them, the
played move too, is then searched on the same budget, in the same worlds and with the same dice.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.traits import needs_key
from plyzero.agents.batching import batch_size, split_keys
from plyzero.agents.searching import NetworkAgent, SearchingAgent
from plyzero.analysis.review import lines
from plyzero.analysis.review.findings import Candidate, PositionAnalysis
from plyzero.analysis.review.lines import Decisions
from plyzero.arena import statistics
from plyzero.search.options import Rollout
from plyzero.search.outline import Branch, Outline

#: The searches of each move from which the noise of a loss is estimated.
REPEATS = 8
# The one size that the search is compiled for, on a CPU.
_BATCH = 8
# An agent that draws its moves is taken to mix those that it draws at least this often.
_MIXED = 0.1
# A line that no tree holds takes a search for each decision, so it is short.
_PLAYED_ON = 3


class _Path(NamedTuple):
    """The first decisions of a move, or all of them, as the search of the position rates them."""

    decisions: Decisions = ()
    chosen: bool = True
    effort: float = 1.0  # its share of the visits
    share: float = 1.0
    visits: int = 0

    def rank(self) -> tuple[bool, float, float]:
        return not self.chosen, -self.effort, 0 if self.effort else -self.share


class _Search(NamedTuple):
    """A search to run. With no `actions`, any is allowed."""

    state: State
    key: np.ndarray
    actions: Sequence[int] = ()


@dataclasses.dataclass
class _Case:
    """What is known so far of one position."""

    state: State
    texts: dict[Decisions, str]
    played: Decisions | None = None
    raw_value: float = 0.0
    paths: list[_Path] = dataclasses.field(default_factory=list)
    #: For each candidate, its value in each repeat, and its last decision's branch in the first.
    values: dict[Decisions, list[float]] = dataclasses.field(default_factory=dict)
    branches: dict[Decisions, Branch] = dataclasses.field(default_factory=dict)


class Analyst:
    """An agent at work on the positions of one game. It tells `on_progress` of each search."""

    def __init__(
        self, env: Env, agent: SearchingAgent, on_progress: Callable[[int], object] | None = None
    ) -> None:
        self.env, self.name, self._on_progress = env, agent.name, on_progress
        self._mixes = agent.config.sample
        self._agent = agent.with_sims(agent.sims)  # A copy.
        self._agent.config = dataclasses.replace(agent.config, sample=False, variety=0.0)
        rule = agent.config.beside(getattr(agent, "selection", None)).selection(env)
        # Rollouts treat all the moves of a search alike, so several can share one.
        self._together = rule.considered if isinstance(rule, Rollout) else 1
        #: Whether the same search with another key may give other values.
        self.is_noisy = agent.sims > 0 and (
            env.has_hidden_state
            or needs_key(env)
            or isinstance(rule, Rollout)
            or not isinstance(agent, NetworkAgent)
        )

    def analyse(
        self,
        states: Sequence[State],
        played: Sequence[Decisions | None],
        key: Array,
        *,
        moves: int,
        repeats: int = REPEATS,
        with_lines: bool = True,
    ) -> list[PositionAnalysis]:
        """Compares so many `moves` of each unfinished position, among them the one `played`."""
        keys = split_keys(key, 1 + (repeats if self.is_noisy else 1))
        cases = [self._case(*pair) for pair in zip(states, played, strict=True)]
        self._find_moves(cases, moves, keys[0])
        if self._agent.sims:
            self._measure(cases, keys[1:])
        found = [self._candidates(case, with_lines) for case in cases]
        if with_lines and self.is_noisy:
            self._play_on(cases, found, keys[0])
        return [self._conclude(*pair) for pair in zip(cases, found, strict=True)]

    def _case(self, state: State, played: Decisions | None = None) -> _Case:
        state = jax.device_get(state)
        texts = {path: move for move, path in self.env.whole_moves(state).items()}
        if played is not None:  # A move that a roll interrupts is judged as far as the roll.
            played = next(path for path in texts if path[: len(played)] == played[: len(path)])
        return _Case(state, texts, played)

    def _find_moves(self, cases: Sequence[_Case], count: int, key: np.ndarray) -> None:
        """Searches each decision in turn, as the agent would in play, along the likeliest paths."""
        begun = [(case, _Path()) for case in cases]
        while begun:
            starts = (lines.made(self.env, case.state, path.decisions)[0] for case, path in begun)
            outlines = self._run([_Search(start, key) for start in starts])
            for (case, path), outline in zip(begun, outlines, strict=True):
                if not path.decisions:
                    case.raw_value = float(outline.result.raw_value)
                case.paths = [p for p in case.paths if p is not path]
                case.paths += _extended(path, outline, case.played)
            for case in cases:
                case.paths = _shortlist(case.paths, case.played, count)
            begun = [(c, path) for c in cases for path in c.paths if path.decisions not in c.texts]

    def _measure(self, cases: Sequence[_Case], keys: np.ndarray) -> None:
        """Searches each candidate from just before its last decision, once with each key."""
        searches, owners = [], []
        for case in cases:
            paths = sorted(path.decisions for path in case.paths)
            for begun, alike in itertools.groupby(paths, lambda path: path[:-1]):
                start, paid = lines.made(self.env, case.state, begun)
                actions = [path[-1] for path in alike]
                for first, key in itertools.product(range(0, len(actions), self._together), keys):
                    searches.append(_Search(start, key, actions[first : first + self._together]))
                    owners.append((case, begun, float(paid[case.state.current_player])))
        for (case, begun, reward), outline in zip(owners, self._run(searches), strict=True):
            for branch in outline.branches:
                path = (*begun, branch.action)
                case.values.setdefault(path, []).append(reward + branch.value)
                case.branches.setdefault(path, branch)

    def _candidates(self, case: _Case, with_lines: bool) -> dict[Decisions, Candidate]:
        """The best first. Of equals, the search's own choice leads."""
        found = {}
        for path in case.paths:
            first = lines.ply(self.env, case.state, case.texts[path.decisions])
            move = Candidate(first.move, first.name, None, path.share, path.visits, (first,))
            if branch := case.branches.get(path.decisions):
                value = float(np.mean(case.values[path.decisions]))
                move = dataclasses.replace(move, value=value, proved=bool(branch.proof_length))
                if with_lines:
                    line, replies = lines.below(self.env, case.state, path.decisions, branch)
                    move = dataclasses.replace(move, line=(first, *line), replies=replies)
            found[path.decisions] = move
        return dict(sorted(found.items(), key=lambda item: -(item[1].value or 0)))

    def _play_on(
        self, cases: Sequence[_Case], found: Sequence[dict[Decisions, Candidate]], key: np.ndarray
    ) -> None:
        """Lengthens the lines of the best and the played move, where no tree holds them."""
        going: list[tuple[dict[Decisions, Candidate], Decisions, State | None]] = []
        for case, moves in zip(cases, found, strict=True):
            world = _imagine(self.env, case.state, key) if self.env.has_hidden_state else case.state
            for path in dict.fromkeys([next(iter(moves)), case.played]):
                if path is not None and len(moves[path].line) == 1:
                    going.append((moves, path, lines.foreseen(self.env, world, path)))
        for _ in range(_PLAYED_ON):
            live = [(moves, path, self._case(at)) for moves, path, at in going if at is not None]
            self._find_moves([case for *_, case in live], 1, key)
            going = []
            for moves, path, case in live:
                best = case.paths[0].decisions
                ply = lines.ply(self.env, case.state, case.texts[best])
                moves[path] = dataclasses.replace(moves[path], line=(*moves[path].line, ply))
                going.append((moves, path, lines.foreseen(self.env, case.state, best)))

    def _conclude(self, case: _Case, moves: dict[Decisions, Candidate]) -> PositionAnalysis:
        best = next(iter(moves))
        value = case.raw_value if (measured := moves[best].value) is None else measured
        mover, listed = int(case.state.current_player), tuple(moves.values())
        steady = case.raw_value if self.is_noisy and isinstance(self._agent, NetworkAgent) else None
        analysis = PositionAnalysis(self.env, case.state, self.name, mover, value, listed, steady)
        if case.played is None:
            return analysis
        played, loss, margin = moves[case.played], 0.0, 0.0
        if case.values and case.played != best:
            losses = np.subtract(case.values[best], case.values[case.played])
            loss = float(losses.mean())
            if self.is_noisy:
                margin = statistics.mean(losses).high - loss if len(losses) > 1 else math.inf
        mixed = self._mixes and played.share >= _MIXED
        return dataclasses.replace(analysis, played=played, loss=loss, margin=margin, mixed=mixed)

    def _run(self, searches: Sequence[_Search]) -> Iterator[Outline]:
        size = batch_size(_BATCH)
        for first in range(0, len(searches), size):
            batch = searches[first : first + size]
            states, keys, choices = zip(*batch, *[batch[-1]] * (size - len(batch)), strict=True)
            everything = np.arange(self.env.num_actions)
            allowed = np.stack([np.isin(everything, actions or everything) for actions in choices])
            stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
            yield from self._agent.outline(self.env, stacked, np.stack(keys), allowed)[: len(batch)]
            if self._on_progress:
                self._on_progress(len(batch))


def _extended(path: _Path, outline: Outline, played: Decisions | None) -> list[_Path]:
    """A path with each next decision. The played one is among them, whatever the policy says."""
    found, depth = outline.result, len(path.decisions)
    shares = np.bincount(found.actions, found.weights)
    total = max(int(found.visit_counts.sum()), 1)
    longer = {
        branch.action: _Path(
            (*path.decisions, branch.action),
            path.chosen and branch is outline.branches[0],
            path.effort * branch.visits / total,
            path.share * float(shares[branch.action]),
            branch.visits,
        )
        for branch in outline.branches
    }
    if played is not None and played[:depth] == path.decisions:
        longer.setdefault(played[depth], _Path(played[: depth + 1], False, 0.0, 0.0))
    return list(longer.values())


def _shortlist(paths: list[_Path], played: Decisions | None, count: int) -> list[_Path]:
    """The likeliest paths, with that of the played move in the place of the last if need be."""
    ranked = sorted(paths, key=_Path.rank)
    own = [path for path in ranked if played and played[: len(path.decisions)] == path.decisions]
    others = [path for path in ranked if path not in own][: max(count - len(own), 1)]
    return sorted(own + others, key=ranked.index)


@jax.jit
def _imagine(env: Env, state: State, key: Array) -> State:
    """A world that the mover cannot tell from this one."""
    return env.resample_hidden(state, jax.random.wrap_key_data(key))
