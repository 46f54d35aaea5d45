import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import envs_jax
import plyzero
from experiments.speed import plain_training, race, targets
from plyzero.agents.searching import NetworkAgent
from plyzero.benchmarks.plain import Played
from plyzero.search import SearchConfig


def test_outcomes_follow_the_mover_and_an_unfinished_game_has_none():
    # A moves twice, B moves and wins, and the next game is cut short.
    reward, discount = np.array([[0, 0, 1, 0], [1, -1, 0, -1]], np.float32)[..., None]
    result, finished = plain_training.outcomes(Played(None, None, reward, discount))
    assert result[:3, 0].tolist() == [-1, -1, 1]
    assert finished[:, 0].tolist() == [True, True, True, False]


@pytest.mark.slow
def test_the_plain_recipe_learns():
    env = envs_jax.make("pgx:tic_tac_toe")
    network = plyzero.ResNet.for_game(env, plyzero.NetworkConfig(1, 16))
    recipe = plain_training.Recipe(games=64, length=9, sims=32, batch=32, learning_rate=0.003)
    iterations = plain_training.train(env, network, recipe, seed=0)
    weights = [next(iterations) for _ in range(60)]
    agents = (NetworkAgent(network, weights[n], SearchConfig(sims=0)) for n in (0, -1))
    first, last = (plyzero.match(env, a, "random", games=1000, opening_moves=0) for a in agents)
    assert last.score_low > max(first.score_high, 0.5)


def test_a_lucky_early_agent_does_not_count_and_two_slow_runs_decide(tmp_path, monkeypatch):
    scores = {10: 0.9, 20: 0.5, 30: 0.6, 40: 0.7}
    budgets = []

    @contextlib.contextmanager
    def trained(game, system, seed, seconds):
        budgets.append((system, seconds))
        yield {age: score if system == "plyzero" else 0.59 for age, score in scores.items()}

    monkeypatch.setattr(race, "RESULTS", tmp_path / "race.json")
    monkeypatch.setattr(race, "_trained", trained)
    monkeypatch.setattr(race, "_judges", ThreadPoolExecutor)
    monkeypatch.setattr(race, "_play", lambda game, agent: {"score": agent})
    for _ in range(2):
        race.run("game", seconds=40)
    medians = json.loads(race.RESULTS.read_text())["game, medians"]
    assert (medians["plyzero_seconds"], medians["plain_seconds"]) == (30, None)
    assert budgets == 3 * [("plyzero", 40)] + 2 * [("plain", 90)]


def test_a_part_of_the_targets_is_recorded_with_its_hardware(tmp_path):
    targets.main(("tree",), out=tmp_path / "targets.json")
    (figures,) = json.loads((tmp_path / "targets.json").read_text()).values()
    assert figures["ratio"] == pytest.approx(figures["bytes"][0] / figures["bytes"][1], abs=1e-4)
    assert figures["hardware"]["cores"] >= 1
