import jax
import jax.numpy as jnp
import pytest

import plyzero
from envs_jax import InputError
from plyzero.sweeps.plan import Options
from plyzero.sweeps.work import operations, steps_in, work_per_step
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.plyzero.sweeps.plans import STEP, STEP_WITHOUT_SEARCH
from tests.toy import TINY, Pile


def trainer(algorithm=plyzero.AlphaZero, **changes):
    return Trainer(Pile(), configure(plyzero.TrainConfig(algorithm=algorithm()), TINY, changes))


class Reanalysing(plyzero.AlphaZero):
    def reanalyse(self, context, samples, key):
        found = context.search(samples.state, jax.random.split(key, len(samples.finished)), sims=2)
        return {**samples.targets, "policy": found.weights}


class Bootstrapping(plyzero.MirrorDescent):
    def targets(self, context, trajectory):
        after = jax.vmap(context.predict)(trajectory.after)[0].value
        return {**super().targets(context, trajectory), "after": after}

    def loss(self, context, prediction, batch):
        teacher = context.network.apply(context.weights.averaged, batch.observation, batch.actions)
        return {"distillation": jnp.square(prediction.value - teacher.value)}


class Moody(plyzero.MirrorDescent):
    def metrics(self, context, trajectory):
        def value():
            return jax.vmap(context.predict)(trajectory.after)[0].value

        return {"value": jax.lax.cond(context.step > 9, value, lambda: trajectory.probability)}


def test_work_counts_search_learning_and_the_size_of_the_network():
    unit = operations(Pile(), trainer().network)
    assert work_per_step(trainer(), unit) == STEP
    assert work_per_step(trainer(search={"sims": 9})) == STEP + 32 * 5
    assert work_per_step(trainer(learner={"reuse": 4})) == STEP + 3 * 64
    assert work_per_step(trainer(plyzero.MirrorDescent)) == STEP_WITHOUT_SEARCH
    assert 2.5 * STEP < work_per_step(trainer(network={"channels": 16}), unit) < 4 * STEP


@pytest.mark.slow
def test_an_algorithms_further_passes_count_unless_its_study_began_without():
    assert work_per_step(trainer(Reanalysing)) == STEP + 64 * 3
    assert work_per_step(trainer(Bootstrapping)) == STEP_WITHOUT_SEARCH + 32 + 64
    assert work_per_step(trainer(Reanalysing), traced=False) == STEP


@pytest.mark.slow
def test_passes_that_depend_on_the_data_need_a_budget_in_time():
    with pytest.raises(InputError, match="give minutes in place of work"):
        steps_in(Options(work=10**6), work_per_step(trainer(Moody)))
