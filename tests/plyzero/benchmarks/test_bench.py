import json
import re

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from plyzero.benchmarks import contenders, learning, plain, stepping, suite, timing
from plyzero.benchmarks.setups import HERE, PLAIN, PREPARED
from plyzero.cli import main
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.toy import TINY, Pile

GAME = f"{ROOT / 'tests/toy.py'}:Pile"
SMALL = ["--set=network.blocks=1", "--set=network.channels=8", "--set=search.sims=4"]


@pytest.fixture
def in_process(monkeypatch):
    """Spares each contender its process and its long turns. Lists the setups that it asked for."""
    asked, contest = {}, suite.contest

    def here(field, rounds, progress):
        asked.update({contender.name.partition(",")[0]: contender.setups for contender in field})
        field = [contender._replace(setups=[HERE]) for contender in field]
        return contest(field, rounds, seconds=0, progress=progress)

    monkeypatch.setattr(suite, "contest", here)
    return asked


@pytest.mark.slow
def test_the_command_gives_json_a_plot_and_every_measure(tmp_path, capsys, in_process):
    out = tmp_path / "new"
    options = ["--rounds=2", "--no-peers", "--plain", "--json", f"--out={out}", "--batches", "8"]
    assert main(["bench", GAME, *SMALL, *options]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert result == json.loads((out / "bench.json").read_text())
    assert "Compiling the learner" in printed.err and "Round 2 of 2" in printed.err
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
    assert in_process[f"steps of {GAME}"] == [PLAIN]
    assert in_process[f"self-play of {GAME}"] == [PREPARED]
    for peer in "plain search", "plain self-play":
        assert (
            PLAIN in in_process[f"{peer} of {GAME}"] and PREPARED in in_process[f"{peer} of {GAME}"]
        )


def test_the_table_names_a_missing_peer_and_memory_follows_the_batch(monkeypatch, in_process):
    absent, old = ("no_such_module", (), "", None), ("os", ("yuxi",), "listdir", None)
    monkeypatch.setattr(suite, "_PEERS", {"Absent": absent, "Old": old})
    result = plyzero.bench(Pile(), measures=["Steps"], batches=[100, 10], config=TINY, rounds=2)
    small, large = result.rows
    assert (small.batch, large.batch) == (10, 100)
    assert large.peak_bytes == pytest.approx(10 * small.peak_bytes, rel=0.2)
    assert "not measured: Absent, Old" in str(result) and f"{large.per_second:,.0f}" in str(result)


@pytest.mark.slow
def test_the_installed_peers_are_timed_too(monkeypatch, in_process):
    assert all(map(suite._is_usable, ["Pgx", "OpenSpiel"]))
    for peer, (module, _, lister, contender) in list(suite._PEERS.items()):
        monkeypatch.setitem(suite._PEERS, peer, (module, ("tic_tac_toe",), lister, contender))
    result = plyzero.bench(Pile(), measures=["steps"], batches=[10], rounds=2)
    assert [row.system for row in result.rows] == ["plyzero", "Pgx", "OpenSpiel"]
    assert PLAIN in in_process["steps of Pgx's tic_tac_toe"]
    assert len(result.plot().legends[0].texts) == 3
    assert stepping.open_spiel("xiangqi", 2).run() == 2 * stepping.LENGTH


def test_the_scan_draws_legal_actions_and_sums_every_observation():
    def step(counter, action, key):
        return counter + action

    keys = jax.random.split(jax.random.key(0), 4)
    ends, sums = stepping.random_play(
        lambda _: np.arange(3) == 2, step, lambda n: (n, np.ones(3)), np.arange(4), keys
    )
    assert ends.tolist() == [40, 41, 42, 43] and sums[0].tolist() == list(range(5, 45, 2))


def test_a_game_in_which_search_could_peek_is_refused():
    class Secretive(Pile):
        has_hidden_state = True

    with pytest.raises(envs_jax.InputError, match="resample_hidden"):
        plyzero.bench(Secretive(), measures=["search"])


def test_only_a_game_that_no_other_process_can_import_stays_here():
    class Local(Pile):
        pass

    for game, setup in (GAME, PLAIN), (Pile(), PLAIN), (envs_jax.make(GAME), HERE), (Local(), HERE):
        assert contenders.steps(game, 1).setups == [setup]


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


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_the_plain_recipe_knows_who_moves_again(rule):
    # Of three stones, taking two wins, but only as the same player moves again.
    env = Pile()
    states = jax.vmap(env.position)(np.array([3], np.int32))

    def never_three(states, actions, keys):
        return -20.0 * (actions == 2), 0 * states.rewards[:, 0]

    found = plain.search(env, never_three, states, jax.random.key(0), rule, 64)
    assert found.search_tree.summary().qvalues[0, 1] > 0.8


@pytest.mark.slow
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
