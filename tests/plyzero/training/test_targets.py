import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
import plyzero
from plyzero.algorithms import Sample, alphazero
from plyzero.training import learner, replay, selfplay
from plyzero.training.config import TrainConfig, configure
from plyzero.training.parts import Parts
from plyzero.training.trainer import Trainer
from tests.plyzero.training.quick import GAME, QUIET, arrays, train
from tests.toy import TINY, Pile, PileState


class KnowsNothing(nn.Module):
    def __call__(self, observation, actions):
        return plyzero.Prediction(jnp.zeros(actions.number.shape), jnp.zeros(len(actions.number)))


def context_of(env, config, step=0):
    trainer = Trainer(env, config, Parts(network=KnowsNothing()))
    return trainer.context(env, plyzero.algorithms.base.Weights({}, {}, None, 0), step)


def player(env, config):
    def play(games, step):
        return selfplay.play(context_of(env, config, step), games, games.rewards, jax.random.key(1))

    context_of(env, config)  # The game is checked outside jit.
    return jax.jit(play)


def piles(stones):
    return jax.vmap(Pile().position)(stones, np.arange(len(stones)) % 2)


def column(*values):
    return jnp.array(values, jnp.float32)[:, None]


def test_returns_follow_the_mover_and_stop_at_the_end_of_a_game():
    # A moves twice, B wins; then a new game, cut short by the end of the chunk.
    values, rewards = column(0.1, 0.2, 0.3, 0.4, 0.5), column(0, 0, 1, 0, 0)
    discounts, last_q = column(1, -1, 0, -1, 1), jnp.array([0.7])

    def targets(mix):
        return alphazero.lambda_returns(values, rewards, discounts, last_q, mix)[0][:, 0]

    np.testing.assert_allclose(targets(1.0), [-1, -1, 1, -0.7, 0.7], atol=1e-6)
    np.testing.assert_allclose(targets(0.0), values[:, 0], atol=1e-6)
    np.testing.assert_allclose(targets(0.5), [-0.0625, -0.225, 0.65, -0.1, 0.6], atol=1e-6)


def test_auxiliary_targets_do_not_cross_into_the_next_game():
    ended = jnp.array([False, True, False, False])[:, None]
    found = alphazero.future_mean(column(0, 4, 8, 16), ended, 0.5)
    np.testing.assert_allclose(found[:, 0], [2, 4, 12, 16])


@pytest.mark.slow
def test_no_root_is_finished_after_a_reset():
    env, config = Pile(), configure(TrainConfig(), TINY, {"selfplay.chunk": 40})
    games, _, samples, sums, *_ = player(env, config)(piles(np.full(8, 9)), 0)
    assert sums["games"] > 40 and not samples.state.terminated.any() and not games.terminated.any()
    np.testing.assert_allclose(samples.targets["value"][samples.state.stones == 1], 1)
    np.testing.assert_allclose(samples.targets["policy"].sum(axis=-1), 1, atol=1e-2)


def test_shaping_pays_the_heuristic_to_each_mover_and_fades():
    class Leads(Pile):
        def heuristic(self, state):
            return jnp.float32(0.5)

    options = {"chunk": 2, "td_lambda": 1, "shaping": 1, "shaping_steps": 1}
    play = player(Leads(), configure(TrainConfig(), TINY, {"selfplay": options}))
    games = piles(np.full(2, 99))
    early, late = (play(games, step).samples.targets["value"][0] for step in (1, 10**6))
    np.testing.assert_allclose(early, np.tanh([0.5, -0.5]) / 2, atol=1e-6)
    np.testing.assert_allclose(late, 0, atol=1e-5)


@pytest.mark.slow
def test_with_td_lambda_1_every_drawn_target_is_the_outcome_of_its_game(tmp_path, quick):
    # No game ends within a step of one decision, and many are under way at any time.
    config = [QUIET, {"selfplay": {"chunk": 1, "td_lambda": 1}, "learner.replay": 400}]
    losses = {"no_outcome": lambda prediction, batch: 1.0 * (jnp.abs(batch.value) != 1)}
    run = train(GAME, config=config, steps=20, out=tmp_path, losses=losses)
    log, stored = run.metrics(), {k: v[:20] for k, v in arrays(run).items() if "replay" in k}
    assert all(entry["loss_no_outcome"] == 0 for entry in log)
    assert log[0]["loss_value"] == 0 < log[-1]["loss_value"]
    stones, mover = stored["replay/state/stones"], stored["replay/state/current_player"]
    for game in range(8):
        ends = np.flatnonzero(np.diff(stones[:, game]) > 0)
        winners = mover[ends[np.searchsorted(ends, np.arange(ends[-1] + 1))], game]
        outcomes = np.where(mover[: len(winners), game] == winners, 1, -1)
        paid = stored["replay/outcome"][np.arange(len(winners)), game, mover[: len(winners), game]]
        np.testing.assert_array_equal(paid, outcomes)


def decisions(rewards, ends, mark=0):
    """One game's decisions, with what they paid two players."""
    after = PileState(None, jnp.array(ends)[:, None], jnp.array(rewards, float)[:, None], None)
    outcome, finished = selfplay.outcomes(after)
    return Sample(None, {"mark": jnp.full(finished.shape, mark)}, outcome, finished, ~finished)


def ring(rows):
    return jax.tree.map(jnp.zeros_like, decisions([(0, 0)] * rows, [False] * rows))


def test_a_position_learns_all_that_its_game_pays_later_and_nothing_of_the_next():
    buffer = replay.insert(ring(6), decisions([(1, 0), (0, 2)], [False, False]), 0)
    assert not buffer.finished.any()
    buffer = replay.insert(buffer, decisions([(3, -1), (7, 7)], [True, False]), 2)
    assert buffer.finished[:, 0].tolist() == [True] * 3 + [False] * 3
    drawn = replay.by_priority(buffer.finished, 50, jax.random.key(0))
    assert set(drawn.tolist()) == {0, 1, 2}
    buffer = replay.insert(buffer, decisions([(1, 1), (5, 0)], [True, True]), 4)
    assert buffer.outcome[:, 0].tolist() == [[4, 1], [3, 1], [3, -1], [8, 8], [1, 1], [5, 0]]


def test_positions_are_drawn_in_proportion_to_their_priority():
    drawn = replay.by_priority(jnp.array([[0, 1], [0, 3.0]]), 4000, jax.random.key(0))
    assert set(drawn.tolist()) == {1, 3} and np.mean(drawn == 3) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("share", "oldest"), [(1, [0, 0, 0, 1, 2, 3, 4]), (0.4, [0, 1, 1, 2, 3, 3, 4])]
)
def test_replay_draws_only_from_its_window_and_knows_the_age(share, oldest):
    buffer = ring(6)
    for step, first in enumerate(oldest):
        buffer = replay.insert(buffer, decisions([(0, 0)] * 2, [False] * 2, step), 2 * step)
        written, key = jnp.int32(2 * step + 2), jax.random.key(step)
        window = replay.window(buffer, written, step + 1, 2, share)
        for places in (
            replay.uniformly(buffer, written, window, 200, key),
            replay.by_priority(replay.within(buffer, written, window), 200, key),
        ):
            drawn, age = replay.take(buffer, places, written)
            assert set(drawn.targets["mark"].tolist()) == set(range(first, step + 1))
            np.testing.assert_array_equal(age // 2, step - drawn.targets["mark"])


@pytest.mark.parametrize(("written", "step", "share"), [(4, 100, 0.25), (4, 1, 1)])
def test_a_change_of_sizes_does_not_shrink_the_window(written, step, share):
    assert replay.window(ring(6), jnp.int32(written), step, 2, share) == written


@pytest.mark.slow
def test_augmentation_keeps_each_target_with_its_action():
    env = envs_jax.make("tactics-6x6")
    configs = (configure(TrainConfig(), {"learner.augment": on}) for on in (False, True))
    contexts = [context_of(env, config) for config in configs]

    @jax.jit
    def batches(key):
        states = jax.vmap(env.init)(jax.random.split(key, 64))
        samples = Sample(states, {}, states.rewards, states.terminated, None)
        return [learner.make_batch(context, samples, key) for context in contexts]

    plain, turned = jax.device_get(batches(jax.random.key(0)))
    assert np.mean(plain.actions.number[plain.legal] != turned.actions.number[plain.legal]) > 0.5
    np.testing.assert_allclose(
        *(b.actions.features[plain.legal] for b in (plain, turned)), atol=1e-6
    )
