import os
import runpy
import sys

import jax
import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.tactics.maps import Unit
from envs_jax.tactics.units import INFANTRY, PANZER
from plyzero.tactics.players import jit, kernel, m_uct, monte_carlo
from plyzero.tactics.players.position import set_up
from plyzero.tactics.players.solver import Analysis
from tests.envs_jax.tactics.boards import plains
from tests.plyzero.tactics.small_maps import (
    TINY,
    batch,
    legal,
    merit,
    solved_positions,
    step,
)

# numba takes a minute to compile the players.
pytestmark = pytest.mark.slow

PLAYERS = ["m-uct:sims=200", "monte-carlo:sims=200", "solver:nodes=50"]


def act(spec, states, seed=0):
    return plyzero.make_agent(spec, TINY).act(TINY, batch(*states), jax.random.key(seed))


def merits():
    states, values, turns = solved_positions()
    return states, merit(batch(*states), values, turns)


def test_the_solver_wins_soonest_and_loses_latest():
    states, worth = merits()
    agent = plyzero.make_agent("solver", TINY)
    chosen = np.array([act(agent, states, seed) for seed in range(4)])
    best = np.nanmax(worth, axis=1)
    assert (worth[np.arange(len(states)), chosen] == best).all()
    # Wins and losses both offer a choice of length, and ties go at random.
    for sign in (1, -1):
        assert (
            (np.sign(worth) == sign) & (worth < best[:, None]) & (best * sign > 0)[:, None]
        ).any()
        assert (chosen != chosen[0])[:, best * sign > 0].any()


@pytest.mark.parametrize("spec", ["m-uct", "monte-carlo"])
def test_playouts_spoil_far_fewer_results_than_chance_for_either_side(spec):
    states, worth = merits()
    results = np.sign(worth)
    spoils = results < np.nanmax(results, axis=1, keepdims=True)
    spoilt = spoils[np.arange(len(states)), act(spec, states)]
    by_chance = spoils.sum(axis=1) / np.isfinite(results).sum(axis=1)
    for side in (0, 1):
        moves = batch(*states).current_player == side
        assert spoilt[moves].sum() < by_chance[moves].sum() / 2


@pytest.mark.parametrize("spec", [*PLAYERS, "m-uct:sims=1", "monte-carlo:sims=1", "solver:nodes=1"])
def test_actions_are_legal_and_follow_from_the_key_on_any_number_of_cores(spec, monkeypatch):
    states, runs = solved_positions()[0], []
    for cores in (1, 4):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, n=cores: range(n), raising=False)
        runs.append(act(spec, states).tolist())
    assert runs[0] == runs[1]
    assert all(legal(state)[action] for state, action in zip(states, runs[0], strict=True))


@pytest.mark.parametrize("spec", PLAYERS)
def test_one_search_gives_both_decisions(spec, monkeypatch):
    states = [state for state in solved_positions()[0] if state.selected < 0][:10] * 3
    agent, searches = plyzero.make_agent(spec, TINY), []
    choose = agent.choose
    monkeypatch.setattr(agent, "choose", lambda *a: searches.append(choose(*a)) or searches[-1])
    units = act(agent, states)
    selected = [jax.device_get(step(*pair)) for pair in zip(states, units, strict=True)]
    orders = act(agent, selected)
    (moves,) = searches
    for state, unit, order, move in zip(selected, units, orders, moves, strict=True):
        after = step(state, order)
        planned = kernel.unpack_move(move)[:2]
        assert (unit, after.armies.cell[state.current_player, unit]) == planned
    # With nothing remembered, it searches the selected unit's moves.
    act(agent, selected)
    assert [kernel.unpack_move(move)[0] for move in searches[1]] == units.tolist()


def test_the_solver_saves_its_nodes_on_a_map_that_is_beyond_it(monkeypatch):
    units = [Unit(x, y, INFANTRY, y // 3, 10, False) for x in (1, 3) for y in (1, 3)]
    hard = TINY.load(plains(3, 3, units, turn_limit=40))
    easy = TINY.load(plains(3, 3, [units[0], Unit(2, 1, INFANTRY, 1, 1, False)]))
    budgets, prove = [], Analysis.prove
    monkeypatch.setattr(
        Analysis, "prove", lambda a, nodes: budgets.append(nodes) or prove(a, nodes)
    )
    agent = plyzero.make_agent("solver:nodes=16", TINY)
    act(agent, [hard] * 34 + [easy] * 10)
    assert budgets[:34] == [16] * 32 + [1] * 2
    assert budgets[-1] == 16


def duel(hp, foe_hp, turn_limit):
    units = [Unit(1, 1, INFANTRY, 0, hp, False), Unit(3, 3, PANZER, 1, foe_hp, False)]
    return set_up(jax.device_get(TINY.load(plains(3, 3, units, turn_limit))))


def test_the_tree_of_m_uct():
    setup = duel(10, 3, 6)
    moves = kernel.legal_moves(setup, harmless=False)
    tree = m_uct.grow_tree(setup, moves, 2000, 0)
    assert tree["visits"][0] == tree["visits"][1 : 1 + len(moves)].sum() == 2000
    inner = [node for node in tree[1:] if node["children"]]
    assert len(inner) > 10
    for node in inner:
        children = tree[node["first_child"] :][: node["children"]]
        assert node["visits"] == 11 + children["visits"].sum()
        # Each side scores for itself: the two shares of the same playouts add up.
        assert (
            0
            <= node["half_points"] - (2 * children["visits"] - children["half_points"]).sum()
            <= 22
        )


def test_m_uct_stops_at_the_turn_limit_and_scores_a_tie_as_a_draw():
    setup = duel(10, 10, 1)
    moves = kernel.legal_moves(setup, harmless=False)
    tree = m_uct.grow_tree(setup, moves, 500, 0)
    assert len(tree) == 1 + len(moves)
    plain = [kernel.unpack_move(move)[2] < 0 for move in moves]
    # An attack on the tank costs more HP than it takes.
    assert tree["mean"][1:].tolist() == [0.5 * is_plain for is_plain in plain]


@pytest.mark.parametrize("sims", [1, 100])
def test_monte_carlo_spends_its_whole_budget_evenly(sims, monkeypatch):
    calls, total_results = [], monte_carlo.total_results
    monkeypatch.setattr(
        monte_carlo, "total_results", lambda *a: calls.append(a) or total_results(*a)
    )
    act(f"monte-carlo:sims={sims}", solved_positions()[0][:20])
    assert len(calls) == 20
    for setup, moves, share, _ in calls:
        assert sorted(moves) == sorted(kernel.legal_moves(setup))
        assert sims <= share * len(moves) < sims + len(moves)


@pytest.mark.exhaustive
@pytest.mark.parametrize("spec", ["m-uct", "monte-carlo", "solver:nodes=20000"])
def test_each_beats_greedy(spec):
    assert plyzero.match("tactics-6x6", spec, "greedy", games=60).score_low > 0.5


@pytest.mark.parametrize("spec", ["m-uct:sims=0", "monte-carlo:sims=x", "solver:sims=5"])
def test_bad_options_are_refused(spec):
    with pytest.raises(InputError, match=f"{spec.split(':')[0]}: .*sims"):
        plyzero.make_agent(spec, TINY)


def test_without_numba_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(InputError, match=r"plyzero\[tactics\]"):
        runpy.run_path(jit.__file__)
