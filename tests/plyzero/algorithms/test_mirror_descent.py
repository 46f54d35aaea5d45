import json
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from examples.kuhn import BET, Kuhn
from experiments.any_game.exact import exploitability
from plyzero.agents.simple import GreedyAgent
from plyzero.algorithms import AlphaZero, MirrorDescent
from plyzero.algorithms.mirror_descent import lambda_errors
from plyzero.cli import main
from plyzero.store.agents import read_agent
from plyzero.training import launch
from plyzero.training.config import configure
from plyzero.training.launch import Recipe
from tests.plyzero.training.quick import quick  # noqa: F401
from tests.toy import Pile, Solitaire, Trio

KUHN = Kuhn()
SMALL = {
    "network.channels": 8,
    "selfplay": {"games": 96, "chunk": 16},
    "learner": {"batch": 384, "learning_rate": 0.004, "decay_updates": 300},
    "evaluation.games": 0,
}


def returns(rows, seats, td_lambda=0.5, shared_values=False, padding=8):
    """The λ-returns of one game's rows of (mover, value, q, rewards, ends), which others follow."""
    rows = [*rows, *[(0, 99, 99, [99] * seats, True)] * padding]
    movers, values, q, rewards, ends = (np.array(x)[:, None] for x in zip(*rows, strict=True))
    values, q, rewards = (x.astype(np.float32) for x in (values, q, rewards))
    errors = lambda_errors(values, q, movers, rewards, ends, td_lambda, shared_values)
    return (q + np.asarray(errors))[: len(rows) - padding, 0].tolist()


def test_returns_of_one_player():
    rows = [(0, 7, 6, [1], False), (0, 5, 4, [2], False), (0, 3, 2, [8], True)]
    assert returns(rows, 1) == [1 + 5 + (8 - 4) / 2, 2 + 3 + (8 - 2) / 2, 8]
    assert returns(rows, 1, td_lambda=0) == [6, 5, 8]


def test_returns_of_two_players_use_the_others_value_only_if_both_know_the_same():
    rows = [(0, 1, 0, [0, 0], False), (1, 6, 4, [0, 0], False), (0, 2, 1, [3, -3], True)]
    assert returns(rows, 2) == [2 + (3 - 1) / 2, -3, 3]
    assert returns(rows, 2, shared_values=True) == [-(6 + (-3 - 4) / 2), -(2 + (3 - 1) / 2), 3]


def test_returns_of_three_players_collect_what_is_paid_out_of_turn():
    rows = [
        (0, 0, 0, [1, 2, 0], False),
        (1, 0, 0, [4, 0, 8], False),
        (2, 0, 0, [16, 32, 0], False),
        (0, 10, 20, [0, 0, 64], False),
        (0, 30, 40, [50, 1, 2], True),
    ]
    assert returns(rows, 3) == [21 + 10 + (35 - 20) / 2, 33, 66, 30 + (50 - 40) / 2, 50]


def test_the_end_of_a_step_does_not_favour_bets_that_make_the_other_fold():
    earlier = [(0, 0, 0, [1, -1], True)] * 6
    folds = [*earlier, (0, 0, 0.25, [0, 0], False), (1, 0, 0, [1, -1], True)]
    raises = [*earlier, (0, 0, 0.25, [0, 0], False), (1, 0, 0, [0, 0], False)]
    assert returns(folds, 2, padding=0)[6] == returns(raises, 2, padding=0)[6] == 0.25
    assert returns(folds, 2)[6] == 1


def test_a_decision_that_nothing_follows_keeps_its_value():
    rows = [(0, 1, 2, [5, 0], False), *[(1, 0, 0, [0, 0], False)] * 9]
    assert returns(rows, 2, padding=0)[0] == 2


@pytest.mark.parametrize(
    ("game", "algorithm"),
    [
        (KUHN, MirrorDescent),
        (Trio(), MirrorDescent),
        (Solitaire(), MirrorDescent),
        (Pile(), AlphaZero),
    ],
    ids=["hidden", "three", "dice", "plain"],
)
def test_the_default_algorithm_suits_the_game(game, algorithm):
    assert type(Recipe(game, {}).config.algorithm) is algorithm


def test_an_agent_that_plays_on_the_host_cannot_be_exploited():
    class OnTheHost(plyzero.Agent):
        def act(self, env, states, key):
            raise AssertionError

    with pytest.raises(InputError, match="agent plays on the host"):
        plyzero.exploit(KUHN, OnTheHost())


def test_with_no_action_values_exploring_a_bad_action_does_not_sink_it_for_ever():
    """The second action has all but vanished, and a rare try of it has just lost heavily."""
    targets = {"policy": [[0.99, 0.01]], "slot": [1], "q_error": [-5.0], "unit": [1.0]}
    targets = {k: jnp.array(v) for k, v in (targets | {"value": [0], "auxiliary": [[]]}).items()}
    batch = plyzero.Batch(None, None, None, jnp.ones((1, 2), bool), None, None, targets)
    context = types.SimpleNamespace(config=plyzero.TrainConfig())

    def loss(logits):
        terms = MirrorDescent().loss(context, plyzero.Prediction(logits, jnp.zeros(1)), batch)
        return sum(terms.values()).sum()

    slope = jax.jit(jax.grad(loss))
    assert slope(jnp.array([[0.0, -20]]))[0, 1] < 0 < slope(jnp.array([[0.0, -5]]))[0, 1]


class Generous(plyzero.Agent):
    """In `Trio` it opens the box that pays the next player most, which self-play unlearns."""

    act = None

    def compiled(self, env):
        return jax.tree_util.Partial(lambda env, states, keys: (2 - states.shift) % 3)


def test_only_a_compiled_greedy_can_be_imitated(monkeypatch):
    monkeypatch.setattr(GreedyAgent, "compiled", plyzero.Agent.compiled)
    with pytest.raises(InputError, match="imitation_steps needs a greedy that can be compiled"):
        Recipe(Trio(), {}, {"algorithm.imitation_steps": 1}).trainer  # noqa: B018


@pytest.mark.slow
@pytest.mark.usefixtures("quick")
def test_it_imitates_greedy_and_then_learns_better(tmp_path, monkeypatch):
    monkeypatch.setattr(GreedyAgent, "compiled", Generous.compiled)
    options = {"imitation_steps": 30, "exploration": 0.2}
    config = [SMALL, {"algorithm": options, "evaluation.every": 30, "learner.averaging": 0.5}]
    run = plyzero.train(Trio(), config=config, steps=120, out=tmp_path / "run", progress=False)
    start = jax.vmap(Trio().init)(jax.random.split(jax.random.key(0), 8))

    def boxes(path):
        actions = plyzero.load_agent(path, Trio(), sims=0).act(Trio(), start, jax.random.key(0))
        return set(((actions + start.shift) % 3).tolist())

    assert (boxes(run.path / "history/step-0000030.safetensors"), boxes(run)) == ({2}, {1})
    corrected = [entry["step"] for entry in run.metrics() if entry["loss_correction"]]
    assert corrected == list(range(31, 121))

    monkeypatch.setattr(launch, "preset", lambda *named: configure(plyzero.preset(*named), config))
    assert Recipe(Trio(), {}).config.algorithm.imitation_steps == 30
    assert read_agent(run).learned_by_mirror_descent
    assert Recipe(Trio(), {}, init_from=run).config.algorithm.imitation_steps == 0


@pytest.fixture(scope="module")
def kuhn_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("kuhn")
    return plyzero.train(KUHN, config=SMALL, steps=500, out=out, progress=False)


@pytest.mark.slow
def test_it_learns_kuhn_poker_and_its_agent_really_bluffs(kuhn_run):
    agent = plyzero.load_agent(kuhn_run, KUHN)
    assert exploitability(KUHN, agent) < 0.03  # Never bluffing gives away 0.11 or more.
    jack = KUHN.step(KUHN.init(jax.random.key(0)).replace(cards=jnp.array([1, 0])), 0)
    hands = jax.tree.map(lambda x: np.repeat(x[None], 500, axis=0), jack)
    bets = agent.act(KUHN, hands, jax.random.key(0)) == BET
    assert bets.mean() == pytest.approx(1 / 3, abs=0.12)


@pytest.mark.slow
def test_exploit_finds_what_openspiel_does(kuhn_run):
    """The likeliest move of an equilibrium is easy to exploit."""
    exact = exploitability(KUHN, plyzero.load_agent(kuhn_run, KUHN, sample=False))
    found = plyzero.exploit(KUHN, f"{kuhn_run}:sample=false", steps=100, games=8000, config=SMALL)
    assert 0.1 < found.gain_low <= exact < found.gain + 0.04
    assert "is exploitable by at least" in str(found)


@pytest.mark.slow
def test_the_gain_among_three_players_is_over_the_agents_own_return(tmp_path, capsys):
    """Taking 3 at both turns, in place of 4/3 at random, gains 10/3 and costs the taker nothing."""
    options = "--steps 60 --games 900 --set network.channels=8 --set selfplay.games=48 --json"
    arguments = ["exploit", "tests.toy:Trio", "random", *options.split(), "--out", str(tmp_path)]
    assert main(arguments) == 0
    found = json.loads(capsys.readouterr().out)
    assert 3 < found["gain_low"] <= 10 / 3 <= found["gain_high"]
    assert found["match"]["reward"] > 8 and (tmp_path / "agent.safetensors").exists()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_alone_and_with_no_action_values_it_learns_the_best_play():
    config = SMALL | {"network.action_values": False, "algorithm.correction": 0}
    found = plyzero.exploit(Solitaire(), "random", steps=150, games=4000, config=config)
    assert found.gain_low <= 12.75 - 10.5 <= found.gain_high
