import dataclasses
import json

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax.tactics.maps import format_map, read_map
from envs_jax.tactics.problems import SHIPPED_PROBLEMS, group_of, map_files, read_problems
from plyzero import tactics
from plyzero.agents.batching import take
from plyzero.cli import main
from plyzero.tactics import MapResult, ProblemsResult
from tests.conftest import ROOT


class Idle(plyzero.Agent):
    """Leaves every unit where it stands."""

    def act(self, env, states, key):
        assert not states.current_player.any()
        cell = states.armies.cell[np.arange(len(states.turn)), 0, states.selected]
        first_ready = states.armies.ready[:, 0].argmax(axis=1)
        return np.where(states.selected < 0, first_ready, states.slots + cell)


def shipped(name):
    return SHIPPED_PROBLEMS / f"{name}.tbsmap"


#: One problem of each group, or all of them.
problem_sets = pytest.mark.parametrize(
    "pattern", ["*-1", pytest.param("*", marks=pytest.mark.exhaustive)]
)


def matching(pattern):
    return map_files(sorted(SHIPPED_PROBLEMS.glob(f"{pattern}.tbsmap")))


def solved(result):
    return [m.name for m in result.maps if m.solved]


@pytest.fixture
def folder(tmp_path):
    """A map that greedy solves, one that it fails, a lost one, and one that takes long to prove."""
    names = {"Select_[b]1": "select-1", "select_2": "select-2", "迷路": "guard-2"}
    for name, source in names.items():
        (tmp_path / f"{name}.tbsmap").write_bytes(shipped(source).read_bytes())
    board = read_map(shipped("path-1"))
    tank, infantry = board.units
    lost = dataclasses.replace(board, units=(infantry._replace(team=0), tank._replace(team=1)))
    (tmp_path / "run9.tbsmap").write_text(format_map(lost).replace("LIMIT[3]", "LIMIT[9]"))
    return tmp_path


@pytest.mark.slow
def test_every_shipped_goal_is_proved_within_a_million_nodes():
    values = tactics.solve(SHIPPED_PROBLEMS, nodes=1_000_000)
    assert len(values) == 48
    for value in values:
        assert value.low == value.high == (group_of(value.name) != "run"), value


@pytest.mark.slow
@problem_sets
def test_problems_of_cooperation_need_every_unit(tmp_path, pattern):
    for file in matching(pattern):
        board = read_map(file)
        if group_of(file.stem) in ("chase", "block", "tag"):
            for number, spare in enumerate(unit for unit in board.units if unit.team == 0):
                rest = dataclasses.replace(board, units=tuple(u for u in board.units if u != spare))
                (tmp_path / f"{file.stem}-{number}.tbsmap").write_text(format_map(rest))
    values = tactics.solve(tmp_path)
    assert (
        len(values) >= len(matching(pattern)) * 3 / 4
        and [value for value in values if value.high == 1] == []
    )


@pytest.mark.slow
@problem_sets
def test_greedy_solves_only_the_first_of_three_groups(pattern):
    assert solved(tactics.problems("greedy", maps=matching(pattern))) == [
        "chase-1",
        "select-1",
        "tag-1",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "games"), [("random", 10), (Idle(), 1)], ids=["random", "idle"])
@problem_sets
def test_no_problem_solves_itself(agent, games, pattern):
    result = tactics.problems(agent, maps=matching(pattern), games=games)
    assert result.total == len(matching(pattern)) and solved(result) == []


@pytest.mark.slow
@problem_sets
def test_the_solver_solves_them_all(pattern):
    maps = matching(pattern)
    assert tactics.problems("solver", maps=maps, games=1).solved == len(maps)


@pytest.mark.parametrize(
    ("bounds", "counts", "goal", "passes"),
    [
        ((1, 1), (8, 0, 2), "win", True),
        ((1, 1), (7, 3, 0), "win", False),
        ((1, 1), (2, 1, 0), "win", False),
        ((0, 0), (1, 7, 2), "draw", True),
        ((0, 0), (0, 7, 3), "draw", False),
        ((0, 1), (10, 0, 0), None, False),
        ((-1, -1), (10, 0, 0), None, False),
    ],
)
def test_solving_is_reaching_the_proved_value_in_8_of_10(bounds, counts, goal, passes):
    result = MapResult("a", *bounds, *counts)
    assert (result.goal, result.solved) == (goal, passes)
    assert ProblemsResult((result,)).total == (goal is not None)


@pytest.mark.slow
def test_the_table_names_failures_and_lists_maps_without_a_goal_apart(folder, capsys):
    assert main(["tactics", "problems", "greedy", f"--maps={folder}", "--nodes=5000"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:6] == [
        "Group Solved Failed",
        "run 0 of 0",
        "select 1 of 2 select_2",
        "迷路 0 of 0",
        "All 1 of 2",
        "",
    ]
    assert lines[7] == "run9 0-0-10 Blue wins"
    assert lines[8].startswith("迷路 0-") and "unknown" in lines[8] and len(lines) == 9


@pytest.mark.slow
def test_json_holds_each_maps_bounds_and_counts(folder, capsys):
    options = [f"--maps={folder}", "--nodes=5000", "--games=3", "--json"]
    assert main(["tactics", "problems", "greedy", *options]) == 0
    result = json.loads(capsys.readouterr().out)
    by_name = {m.pop("name"): m for m in result["maps"]}
    counts = {"wins": 3, "draws": 0, "losses": 0}
    verdict = {"low": 1, "high": 1, "group": "select", "goal": "win", "solved": True}
    assert by_name["Select_[b]1"] == counts | verdict
    assert by_name["迷路"]["low"] < by_name["迷路"]["high"]
    assert (result["solved"], result["total"]) == (1, 2)
    assert result["groups"]["select"] == {"solved": 1, "total": 2}


@pytest.mark.slow
def test_the_seed_fixes_the_result():
    maps = [shipped(name) for name in ("select-1", "puzzle-1", "tag-1", "chase-1")]
    first, again, other = (
        tactics.problems("random", maps=maps, games=20, seed=s) for s in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.slow
def test_solve_prints_a_line_a_map(folder, capsys):
    assert (
        main(["tactics", "solve", str(folder / "Select_[b]1.tbsmap"), str(shipped("run-1"))]) == 0
    )
    verdicts = [line.partition(" (")[0] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["Select_[b]1: Red wins", "run-1: a draw"]


def test_one_bad_file_names_itself_before_any_game(folder):
    class Unasked(plyzero.Agent):
        def act(self, env, states, key):
            raise AssertionError("a game was played")

    (folder / "zz.tbsmap").write_text(shipped("tag-1").read_text().replace("cannon", "canon"))
    with pytest.raises(envs_jax.InputError, match=r"zz\.tbsmap, line 5: .*'cannon'"):
        tactics.problems(Unasked(), maps=folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("problems gredy", "did you mean 'greedy'"),
        ("problems greedy --maps .", "holds no .tbsmap file"),
        ("problems greedy --maps absent", "absent: No such file"),
        ("problems greedy --games 0", "games must be from 1"),
        ("problems greedy --seed -1", "seed must be from 0"),
        ("problems greedy --nodes 0", "nodes must be from 1"),
        ("solve absent.tbsmap", "absent.tbsmap: No such file"),
        ("solve", "give from 1 to 1,000 maps"),
    ],
)
def test_bad_input_gets_one_line(capsys, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["tactics", *arguments.split()]) == 2
    out, error = capsys.readouterr()
    assert out == "" and error.count("\n") == 1 and message in error


@pytest.mark.slow
@pytest.mark.parametrize("sims", [0, pytest.param(16, marks=pytest.mark.exhaustive)])
def test_spare_slots_change_nothing_that_a_network_agent_does(sims):
    file = shipped("select-3")
    searches = []
    for env in envs_jax.make("tactics", map=file), read_problems([file])[0].env:
        agent = plyzero.load_agent(
            ROOT / "tests/stored/agent-v1-tactics.safetensors", env, sims=sims
        )
        state, seen = env.init(jax.random.key(0)), []
        while not state.terminated:
            result = take(agent.analyse(env, take(state, None), jax.random.key(0)), 0)
            seen.append((env.dump(state), float(result.value), np.sort(result.weights)[-8:]))
            state = jax.jit(env.step)(state, result.action)
        searches.append(seen)
    assert len(searches[0]) >= 3
    for exact, padded in zip(*searches, strict=True):
        assert exact[0] == padded[0]
        np.testing.assert_allclose(np.hstack(exact[1:]), np.hstack(padded[1:]), atol=1e-4)
