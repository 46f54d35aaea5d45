import jax
import numpy as np
import pytest

import plyzero
from envs_jax.yuxi import editions, files
from experiments.netease import (
    CARDS,
    PAPER,
    adaptation,
    best,
    card_files,
    league,
    online,
    report,
    robustness,
    run,
)
from experiments.netease.league_network import League, _blocks, each
from plyzero.networks.interface import encode, initialize, predict
from plyzero.training.learner import default_optimizer
from plyzero.training.parts import Parts
from plyzero.training.trainer import Trainer


@pytest.mark.parametrize(("games", "decks"), [(1, 4), (64, 54), (257, 3)])
def test_each_position_lands_in_a_block_of_its_own_deck(games, decks):
    rng = np.random.default_rng(0)
    for deck in rng.integers(decks, size=games), np.zeros(games, int), np.arange(games) % decks:
        owners, members, places = map(np.asarray, jax.jit(_blocks, static_argnums=1)(deck, decks))
        assert (members.ravel()[places] == np.arange(games)).all()
        assert (owners[places // members.shape[1]] == deck).all()


@pytest.mark.slow
def test_the_movers_own_model_judges_each_position():
    env, config, parts = league.set_up("smoke", "league", "fair")
    network = parts["network"]
    variables = initialize(network, env, jax.random.key(0))
    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(1), 16))
    seen, actions = jax.jit(encode)(env, states, np.tile(np.arange(4), (16, 1)))
    values = jax.jit(predict, static_argnums=0)(network, variables, seen, actions).value
    one, plain = (
        plyzero.ResNet.for_game(env, config.network),
        seen._replace(vector=seen.vector[:, :-1]),
    )
    models = (jax.tree.map(lambda x, n=n: x[n], variables["params"]["models"]) for n in range(2))
    alone = np.array([jax.jit(one.apply)({"params": m}, plain, actions).value for m in models])
    decks = states.deck_numbers[np.arange(16), states.current_player]
    assert isinstance(network, League) and np.abs(alone[0] - alone[1]).min() > 1e-5
    np.testing.assert_allclose(values, alone[decks, np.arange(16)], atol=1e-6)


def test_each_model_of_a_league_is_updated_as_it_would_be_alone():
    optimizer = default_optimizer(PAPER.pinned().learner)
    weights, gradients = np.random.default_rng(0).normal(size=(2, 3, 8, 8)).astype(np.float32)

    def update(optimizer, weights, gradients):
        return jax.jit(optimizer.update)(gradients, optimizer.init(weights), weights)[0]

    together, alone = update(each(optimizer), weights, gradients), weights[1]
    np.testing.assert_allclose(together[1], update(optimizer, alone, gradients[1]), atol=1e-7)


def test_what_is_held_out_is_never_trained_on():
    games = robustness.games()
    trained, tested = ({deck.name for deck in env.decks} for env in games["decks"])
    assert (len(trained), len(tested), trained & tested) == (40, 14, set())
    trained, tested = (
        {env.cards[n].name for d in env.decks for n in d.cards} for env in games["cards"]
    )
    assert len(tested - trained) > 20


def test_the_change_edits_adds_and_removes_cards(tmp_path):
    cards = files.read_cards(card_files.write(tmp_path / "a.toml", adaptation.changed_cards()))
    assert [len(names) for names in editions.compare(files.read_cards(CARDS), cards)] == [24, 3, 3]


@pytest.mark.exhaustive
def test_the_full_size_lowers_for_cuda(backend):
    backend("gpu")
    shipped = best.AnyDie("6x4"), best.options("full", "6x4"), {}
    for env, config, parts in shipped, league.set_up("full", "league", "privileged"):
        trainer = Trainer(env, config, Parts(**parts))
        for step in trainer.self_play, trainer.learn:
            text = jax.export.export(step, platforms=["cuda"])(env, trainer.template).mlir_module()
            assert "convolution" in text


def test_the_parts_play_the_cards_that_the_published_figures_are_from():
    first = files.read_cards(files.FIRST_EDITION)
    games = [league.set_up("smoke", "shared", "fair")[0], *robustness.games()["nothing"]]
    assert all(env.cards == first for env in games)
    assert files.read_cards(list(card_files.published().values())) == first


def verdict_on(claim, results):
    [row] = [line for line in report.verdicts(results).splitlines() if claim in line]
    return [cell.strip() for cell in row.split("|")[2:4]]


def test_a_verdict_follows_its_results():
    results, claim = PAPER.read(), "the second player needs the bonus"
    found, verdict = verdict_on(claim, results)
    assert found.startswith("The first player then scores 47.0%") and verdict == "Reproduced"
    seats = results["balance"]["3x3"]["seats"]
    seats[1][0], seats[2][0] = seats[2][0], seats[1][0]
    assert verdict_on(claim, results)[1] != "Reproduced"


@pytest.mark.slow
def test_one_part_runs_and_records_its_results(tmp_path):
    online.main("smoke", tmp_path)
    results = PAPER.read(tmp_path)["online"]
    gain, timed = results["3x3, gain"], results["3x3, milliseconds"]
    assert gain["wins"] + gain["draws"] + gain["losses"] == 4
    assert timed["with an exchange"]["decisions"] > 0 < timed["without"]["decisions"]


@pytest.mark.exhaustive
def test_the_smoke_size_runs_and_can_be_reported(tmp_path):
    run.main("smoke", tmp_path)
    results = PAPER.read(tmp_path)
    assert results.keys() == PAPER.read().keys()
    match = results["best"]["3x3, greedy"]
    assert match["games"] == 4
    assert "| 3x3 | greedy | {wins}-{draws}-{losses} |".format(**match) in report.agents(results)
    found, verdict = verdict_on("the second player needs the bonus", results)
    [score] = [row[1] for row in results["balance"]["3x3"]["seats"] if row[0] == "second"]
    assert found.startswith(f"The first player then scores {score:.1%}")
    assert verdict != "Reproduced"  # Four games show nothing.
