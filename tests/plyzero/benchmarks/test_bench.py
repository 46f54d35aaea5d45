import json
import re

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from plyzero.benchmarks import learning, plain, searching, suite, timing
from plyzero.cli import main
from plyzero.search import SearchConfig
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.toy import TINY, Pile

GAME = f"{ROOT / 'tests/toy.py'}:Pile"
SMALL = ["--set=network.channels=8", "--set=search.sims=4", "--rounds=2", "--no-peers"]


def test_the_command_gives_json_a_plot_and_every_measure(tmp_path, capsys):
    out = tmp_path / "new"
    assert main(["bench", GAME, *SMALL, "--plain", "--json", f"--out={out}", "--batches", "8"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result == json.loads((out / "bench.json").read_text())
    assert (out / "bench.png").read_bytes().startswith(b"\x89PNG")
    assert result["settings"][GAME]["search"]["sims"] == 4
    assert result["hardware"]["processor"] and result["hardware"]["devices"] == "1 x cpu"
    assert [f"{row['measure']} {row['system']}" for row in result["rows"]] == [
        "steps plyzero",
        "search plyzero",
        "search plain",
        "selfplay plyzero",
        "selfplay plain",
        "learner plyzero",
    ]
    for row in result["rows"]:
        assert 0 < row["per_second_low"] <= row["per_second"] <= row["per_second_high"]
        assert row["compile_seconds"] > 0 and row["peak_bytes"] > 0


def test_the_table_names_a_missing_peer_and_memory_follows_the_batch(monkeypatch):
    absent, old = ("no_such_module", (), "", None), ("pgx", ("yuxi",), "available_envs", None)
    monkeypatch.setattr(suite, "_PEERS", {"Absent": absent, "Old": old})
    result = plyzero.bench(Pile(), measures=["Steps"], batches=[100, 10], config=TINY, rounds=2)
    small, large = result.rows
    assert (small.batch, large.batch) == (10, 100)
    assert large.peak_bytes == pytest.approx(10 * small.peak_bytes, rel=0.2)
    assert "not measured: Absent, Old" in str(result) and f"{large.per_second:,.0f}" in str(result)


@pytest.mark.slow
def test_the_installed_peers_are_timed_too():
    result = plyzero.bench("xiangqi", measures=["steps"], batches=[4], rounds=2)
    assert {(row.system, row.game) for row in result.rows} == {
        ("plyzero", "xiangqi"),
        ("Pgx", "chess"),
        ("Pgx", "go_9x9"),
        ("OpenSpiel", "xiangqi"),
    }
    assert result.plot().axes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("xiangqy", "did you mean 'xiangqi'"),
        ("--measures stps", "did you mean 'steps'"),
        ("--batches 0", "a batch must be from 1"),
        ("--batches 8,16", "must be a whole number"),
        ("--rounds 1", "rounds must be from 2"),
        ("--set search.sims=0", "at least 1"),
        (f"--out {ROOT}", "already exists"),
    ],
)
def test_bad_options_are_refused_before_anything_is_timed(arguments, message, capsys):
    assert main(["bench", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("measure", ["steps", "search", "selfplay", "learner"])
def test_an_accelerator_gets_batches_in_the_thousands(measure):
    assert min(suite.default_batches(measure, "gpu") + suite.default_batches(measure, "tpu")) > 1000


def test_rates_divide_work_by_time_and_leave_out_the_first_call(monkeypatch):
    clock, costs = [0.0], iter([100.0] + [0.25] * 9)
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def run():
        clock[0] += next(costs)
        return 10

    assert timing.rates([timing.Case(run)], 3).tolist() == [[40], [40], [40]]
    mean, low, high = timing.mean_and_interval(np.array([1.0, 4.0]))
    assert (mean, low * high, high) == pytest.approx((2, 4, 2 * 2**12.706), rel=1e-3)


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_the_plain_recipe_knows_who_moves_again(rule):
    # Of three stones, taking two wins, but only as the same player moves again.
    env = Pile()
    states = jax.vmap(env.position)(np.array([3], np.int32))

    def never_three(states, actions, keys):
        return -20.0 * (actions == 2), 0 * states.rewards[:, 0]

    found = plain.search(env, never_three, states, jax.random.key(0), rule, 64)
    assert found.search_tree.summary().qvalues[0, 1] > 0.8


def test_the_network_alone_is_not_lifted_out_of_its_loop(monkeypatch):
    programs = []

    def keep(*arguments):
        programs.append(timing.compiled(*arguments))
        return programs[-1]

    monkeypatch.setattr(learning, "compiled", keep)
    learning.Workload(Trainer(Pile(), configure(plyzero.TrainConfig(), TINY))).network_alone()
    text = programs[-1][0].as_text()
    (body,) = re.findall(r" while\(.*body=(%[\w.]+)", text)
    assert "summary/dot_general" in text.partition(f"\n{body} ")[2].partition("\n}")[0]


def test_a_chess_tree_takes_an_eighth_of_the_dense_one():
    ours, dense = searching.tree_bytes(envs_jax.make("pgx:chess"), SearchConfig(sims=32))
    assert dense > 33 * 4672 * 6 * 4 and 33 * 218 * 6 * 4 < ours < dense / 8
