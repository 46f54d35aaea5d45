import re

import numpy as np
import pytest

from envs_jax import InputError
from envs_jax.tactics import maps
from envs_jax.tactics.maps import Unit
from envs_jax.tactics.units import INFANTRY, PANZER
from plyzero.tactics import Solution, solve
from plyzero.tactics.players import table
from plyzero.tactics.players.solver import Analysis
from tests.envs_jax.tactics.boards import plains
from tests.plyzero.tactics.small_maps import TINY, Blank, batch, solved_positions, step

# numba takes a while to compile the solver.
pytestmark = pytest.mark.slow


def true_values(*shape):
    states, values, _ = solved_positions(*shape)
    for state, row in zip(states, values, strict=True):
        yield state, np.nanmin(row) if state.current_player else np.nanmax(row)


# On the long board, units need several turns to meet.
@pytest.mark.parametrize(
    "shape",
    [(), pytest.param((150, 2, 8, (6, 3, 2)), marks=pytest.mark.exhaustive)],
    ids=["square", "long"],
)
def test_it_agrees_with_minimax(shape):
    kinds = set()
    for state, value in true_values(*shape):
        solution = solve(state, nodes=10**6)
        assert (solution.low, solution.high) == (value, value), TINY.dump(state)
        kinds.add((value, int(state.current_player), bool(TINY.mid_move(state))))
    assert len(kinds) >= 10


@pytest.mark.parametrize("nodes", [1, 10, 100])
def test_a_search_cut_short_gives_true_bounds(nodes):
    solutions = [(solve(state, nodes), value) for state, value in true_values()]
    assert all(s.low <= value <= s.high and s.nodes <= nodes for s, value in solutions)
    assert any(s.low < s.high for s, _ in solutions)


@pytest.mark.parametrize("entries", [4, 2**16])
def test_one_table_serves_every_map_and_turn_limit(entries):
    shared = table.new_table(entries)[:entries]
    for state, value in true_values():
        for extra_turns in (2, 1, 0):
            analysis = Analysis(state.replace(turn_limit=state.turn_limit + extra_turns), shared)
            analysis.prove(20_000 if extra_turns else 10**7)
        assert [goal.forced for goal in analysis.goals] == [value == 1, value == -1]


def test_a_finished_game_needs_no_search():
    units = [Unit(1, 1, PANZER, 0, 10, False), Unit(2, 1, INFANTRY, 1, 1, False)]
    won = TINY.play(TINY.load(plains(3, 3, units)), "1,1>1,1x2,1")
    assert solve(won) == solve(step(won, 0)) == Solution(1, 1, 0)


def test_bad_input_is_refused():
    state = solved_positions()[0][0]
    with pytest.raises(InputError, match="nodes must be from 1"):
        solve(state, nodes=0)
    with pytest.raises(InputError, match="one position"):
        solve(batch(state, state))


@pytest.mark.parametrize(
    ("nodes", "least"), [(20_000, 12), pytest.param(10**7, 41, marks=pytest.mark.exhaustive)]
)
def test_the_values_of_the_original_problems(reference, nodes, least):
    notes = (reference / "tactics/rules.md").read_text(encoding="utf-8")
    stated = dict(re.findall(r"^\| (\w+_[A-D]\d) (?:\|[^|]*){4}\| ([^|]*) \|", notes, re.MULTILINE))
    assert len(stated) == 43
    env, unsolved = Blank(8, 8, 13), set()
    allowed = {"win": {1}, "draw": {0}, "no win (draw or loss)": {0, -1}, "not solved": {1, 0, -1}}
    for name, value in stated.items():
        board = maps.read_map(reference / "tactics/maps/benchmark" / f"{name}.tbsmap")
        solution = solve(env.load(maps.format_map(board)), nodes)
        assert allowed[value] & set(range(solution.low, solution.high + 1)), name
        if solution.low < solution.high:
            unsolved.add(name)
    assert len(stated) - len(unsolved) >= least
