"""A run's evaluation, display, curves and sample game."""

import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from examples.kuhn import Kuhn
from plyzero.store.runs import RunFolder
from plyzero.training import curves
from plyzero.training.config import EvaluationConfig
from plyzero.training.display import summary
from plyzero.training.evaluation import Tracker
from tests.toy import Pile, Solitaire, Trio

STEP = {"step": 1, "games": 1, "selfplay_seconds": 1, "learner_seconds": 1}


def panels(log, monkeypatch):
    monkeypatch.setattr(curves.figures, "png", lambda figure: figure.axes)
    return {axes.get_title(): axes.lines for axes in curves.Curves(log).png()}


def test_curves_keep_few_points_from_the_first_step_to_the_last():
    drawn = curves.Curves({"step": step, "loss_value": 1 / step} for step in range(1, 20_000))
    steps = [step for step, _ in drawn.series["loss_value"].points]
    assert (steps[0], steps[-1]) == (1, 19_999) and len(set(np.diff(steps[:-1]))) == 1
    assert curves.MAX_POINTS / 2 <= len(steps) <= curves.MAX_POINTS


@pytest.mark.parametrize(
    ("reward", "shown"),
    [(0, "score against: a 50%"), (0.33, "a +0.33 (50%)"), (3e3, "+3,000 (50%)")],
)
def test_returns_are_shown_where_they_say_more_than_scores(reward, shown, monkeypatch):
    result = {"score": 0.5, "low": 0.4, "high": 0.6}
    entry = STEP | {"score_a": result | {"reward": reward, "reward_low": -1, "reward_high": 1}}
    assert summary(entry, 8).endswith(shown)
    first, *_ = panels([{"step": 0, "score_a": result}, entry], monkeypatch).values()
    assert first[0].get_ydata()[-1] == (reward or 0.5)


def test_any_algorithms_metrics_are_shown(monkeypatch):
    entry = STEP | {"loss": 1.5, "clip_fraction": 0.1, "return_0": 1, "return_1": 2, "return_2": 3}
    assert "| loss 1.500\n" in summary(entry, 8)
    assert "| loss: q 0.500, kl 1.000\n" in summary(entry | {"loss_q": 0.5, "loss_kl": 1}, 8)
    drawn = {title: len(lines) for title, lines in panels([entry], monkeypatch).items()}
    assert drawn == {"Losses": 1, "Self-play return of each seat": 3, "clip_fraction": 1}


@pytest.fixture
def tracker(monkeypatch):
    """Makes a tracker whose run's agent plays at random."""
    monkeypatch.setattr(Tracker, "_load", lambda self, path: plyzero.make_agent("random", self.env))

    def make(env, **options):
        config = EvaluationConfig(games=6, **options)
        return Tracker(env, config, None, None, {name: name for name in config.opponents.split()})

    return make


@pytest.mark.parametrize(
    ("game", "baselines"),
    [
        (Pile, "random greedy"),
        (Solitaire, "random greedy"),
        (Trio, "random greedy"),
        (Kuhn, "random"),
    ],
)
def test_the_default_evaluation_suits_any_game(game, baselines, tracker, tmp_path):
    made = tracker(game())
    logged = [name for metrics in made.evaluate(None, None) for name in metrics]
    assert logged == [f"score_{name}" for name in [*baselines.split(), "earlier"]]
    made.draw_game(RunFolder(tmp_path))
    assert f"Player {game.num_players - 1}: " in (tmp_path / "sample_game.svg").read_text()


@pytest.mark.parametrize("options", [{"opponents": "greedy"}, {"sims": 8}])
def test_looking_ahead_that_was_asked_for_is_refused_at_the_start(options, tracker):
    with pytest.raises(InputError, match="resample_hidden"):
        tracker(Kuhn(), **options)
