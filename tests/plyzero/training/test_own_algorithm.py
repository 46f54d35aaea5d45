"""An algorithm and a network that a researcher writes, with no edit to plyzero."""

import threading

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import plyzero
from envs_jax import InputError
from examples.kuhn import Kuhn
from plyzero.algorithms import of_mover
from plyzero.cli import main
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints
from plyzero.training.config import configure
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.plyzero.training.quick import GAME, QUIET, arrays, steps, train
from tests.toy import Pile, Trio

PPO = f"{ROOT}/examples/ppo.py:PPO"
HERE = "tests.plyzero.training.test_own_algorithm"
SMALL = {"selfplay": {"games": 8, "chunk": 16}, "evaluation.games": 0, "learner.batch": 32}


class Linear(nn.Module):
    num_actions: int
    width: int = 4

    @nn.compact
    def __call__(self, observation, actions):
        x = nn.Dense(self.num_actions + 1)(nn.Dense(self.width)(observation.planes[:, 0, 0]))
        return plyzero.Prediction(jnp.take_along_axis(x, actions.number, axis=1), x[:, -1])


class WithDraws(plyzero.ResNet):
    hidden: int = 4

    @nn.compact
    def __call__(self, observation, actions):
        prediction = super().__call__(observation, actions)
        hidden = nn.Dense(self.hidden, name="results_in")(prediction.extras["summary"])
        return prediction._replace(extras={"results": nn.Dense(3, name="results")(hidden)})


class Everything(plyzero.AlphaZero):
    """A budget for each move, reanalysis, and a head for wins, draws and losses."""

    def act(self, context, states, keys):
        full = jax.random.bernoulli(keys[0])
        quick, slow = (lambda n=n: context.search(states, keys, sims=n) for n in (0, 2))
        found = jax.lax.cond(full, slow, quick)
        return plyzero.Decision(found.action, jnp.ones(len(keys)), found, found.evaluations)

    def reanalyse(self, context, samples, key):
        keys = jax.random.split(key, len(samples.finished))
        fresh = context.search(samples.state, keys, sims=0)
        return {**samples.targets, "policy": fresh.weights}

    def priority(self, context, replay):
        return replay.finished

    def loss(self, context, prediction, batch):
        result = (batch.outcome + 1).astype(int)
        logits = prediction.extras["results"]
        error = optax.softmax_cross_entropy_with_integer_labels(logits, result)
        return {**super().loss(context, prediction, batch), "results": error}


class Counting(plyzero.Algorithm):
    """Marks each position with its place, and reports the sum of those that a batch holds."""

    on_policy = True
    traces = []  # noqa: RUF012

    def act(self, context, states, keys):
        self.traces.append(1)
        return super().act(context, states, keys)

    def targets(self, context, trajectory):
        return {"place": jnp.arange(trajectory.action.size).reshape(trajectory.action.shape)}

    def loss(self, context, prediction, batch):
        return {"place": batch.place * 1.0, "squares": batch.place**2.0, "value": prediction.value}

    def metrics(self, context, trajectory):
        return {"paid": of_mover(trajectory.rewards, trajectory.state)}


class Clashing(Counting):
    def act(self, context, states, keys):
        return plyzero.Algorithm.act(self, context, states, keys)

    def metrics(self, context, trajectory):
        return {"step": trajectory.action}


def test_the_worked_example_is_short():
    assert len((ROOT / "examples/ppo.py").read_text().splitlines()) < 100


@pytest.mark.slow
def test_it_learns_from_the_command_line_with_its_own_network_and_resumes_exactly(tmp_path, quick):
    own = ["train", GAME, "--algorithm", PPO, "--network", f"{HERE}:Linear"]
    options = "algorithm.entropy=0.01 network.width=16 learner.learning_rate=0.02"
    options += " selfplay.games=64 selfplay.chunk=4 evaluation.games=0"
    new = [*own, *(f"--set={option}" for option in options.split())]
    straight, stopped = plyzero.Run(tmp_path / "a"), plyzero.Run(tmp_path / "b")
    assert main([*new, "--steps=60", f"--out={straight}"]) == 0
    assert main([*new, "--steps=5", f"--out={stopped}"]) == 0
    assert main([*own, "--steps=55", f"--resume={stopped}"]) == 0
    one, other = arrays(straight), arrays(stopped)
    assert all(one[name].tobytes() == other[name].tobytes() for name in one)
    assert one["weights/variables/params/Dense_1/kernel"].shape == (12, 16)
    assert RunFolder(stopped).manifest()["config"]["algorithm"] == {"clip": 0.2, "entropy": 0.01}
    result = plyzero.match(GAME, f"{straight}:network={HERE}:Linear", "random", games=100)
    assert result.score_low > 0.6

    for parts, message in [
        ({"network": Linear}, "started with algorithm and network of your own"),
        ({"network": Linear, "algorithm": Counting}, "started with algorithm PPO, not Counting"),
        ({"network": Linear, "algorithm": PPO, "config": {"network.width": 8}}, "cannot change"),
    ]:
        with pytest.raises(InputError, match=message):
            train(GAME, resume=stopped, steps=1, **parts)


@pytest.mark.slow
def test_a_budget_for_each_move_reanalysis_and_a_further_head_need_no_fork(tmp_path, quick):
    config = [QUIET, {"network.hidden": 6}]
    own = {"algorithm": Everything, "network": WithDraws}
    log = train(GAME, config=config, steps=30, out=tmp_path, **own).metrics()
    assert 0 < log[-1]["loss_results"] < 0.9 < log[1]["loss_results"]
    assert 1.2 < log[-1]["evaluations"] / log[-1]["positions"] < 2.5
    agent = plyzero.load_agent(tmp_path, Pile(), network=WithDraws)
    assert agent.variables["params"]["results"]["kernel"].shape == (6, 3)


def test_an_on_policy_step_of_three_players_learns_each_position_once_and_is_traced_once(
    tmp_path, quick
):
    config = [SMALL, {"learner.reuse": 1}]
    (entry,) = train(Trio(), algorithm=Counting, config=config, steps=1, out=tmp_path).metrics()
    places = np.arange(128)
    assert (entry["loss_place"], entry["loss_squares"]) == (places.mean(), (places**2).mean())
    assert {"paid", "return_0", "return_2"} <= entry.keys() and len(Counting.traces) == 1
    assert type(plyzero.load_agent(tmp_path, Trio()).network) is plyzero.MLP


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "alphazer0"}, "unknown algorithm .* did you mean 'alphazero'"),
        ({"algorithm": f"{HERE}:Linear"}, "not a subclass of plyzero.Algorithm"),
        ({"algorithm": "plyzero:Algorithm"}, "must define loss"),
        ({"algorithm": "Imitation "}, "give it a dataset"),
        ({"algorithm": PPO, "dataset": "games.gz"}, "leave out the dataset"),
        ({"algorithm": PPO, "config": {"algorithm.clop": 1}}, "did you mean 'algorithm.clip'"),
        ({"algorithm": PPO, "config": {"search.sims": 8}}, "PPO does not search"),
        ({"algorithm": Clashing}, "the log has its own 'step'"),
        ({"network": PPO}, "not a Flax Linen module"),
        ({"network": Linear, "config": {"network.blocks": 1}}, "unknown option 'network.blocks'"),
    ],
)
def test_a_mistake_is_named(tmp_path, quick, options, message):
    with pytest.raises(InputError, match=message):
        train(GAME, out=tmp_path / "run", **options)


@pytest.mark.parametrize("rule", ["gumbel", "rollout"])
def test_alphazero_refuses_three_players_and_secrets_that_it_cannot_resample(rule):
    config = configure(plyzero.TrainConfig(), {"search.rule": rule})
    for env, message in (Trio(), "has 3 players"), (Kuhn(), "resample_hidden"):
        with pytest.raises(InputError, match=message):
            Trainer(env, config)


def test_resuming_never_imports_what_a_run_names(tmp_path, quick):
    run = RunFolder(train(GAME, config=QUIET, steps=1, out=tmp_path))
    with pytest.raises(InputError, match="its network is resnet, and cannot change"):
        train(GAME, resume=run, network="mlp")
    run.write_manifest(run.manifest() | {"algorithm": PPO})
    with pytest.raises(InputError, match="this release has no algorithm called"):
        train(GAME, resume=run)


def test_options_of_the_search_choose_alphazero_where_no_algorithm_is_named(monkeypatch):
    monkeypatch.setattr("plyzero.training.launch.default_algorithm", lambda env: Counting)

    def chosen(changes=None, **parts):
        return type(Recipe(Pile(), {}, changes, parts=Parts(**parts)).config.algorithm)

    assert chosen() is chosen({"learner.batch": 64}) is Counting
    assert chosen({"search.sims": 8}) is chosen(selection=plyzero.Puct()) is plyzero.AlphaZero
    assert chosen(plyzero.TrainConfig()) is plyzero.AlphaZero


def test_training_goes_on_while_a_checkpoint_of_an_earlier_step_is_written(
    tmp_path, quick, monkeypatch
):
    gate, saved, save = threading.Event(), [], RunFolder.save_checkpoint

    def slowly(folder, state, progress):
        assert progress["step"] == 0 or gate.wait(60)
        saved.append((progress["step"], int(state.step), len(state.replay.finished)))
        save(folder, state, progress)

    monkeypatch.setattr(RunFolder, "save_checkpoint", slowly)
    config = [QUIET, {"checkpoint_seconds": 0}]
    run = train(
        GAME, config=config, steps=5, out=tmp_path, on_metrics=lambda m: m["step"] < 5 or gate.set()
    )
    # No second copy is made meanwhile, and rows that were never filled are not written.
    assert saved == [(0, 0, 0), (1, 1, 4), (5, 5, 12)] and steps(run) == [1, 2, 3, 4, 5]


def test_a_checkpoint_that_cannot_be_written_stops_the_run_and_keeps_the_last(
    tmp_path, quick, monkeypatch
):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    run = RunFolder(train(GAME, config=QUIET, steps=1, out=tmp_path))
    monkeypatch.setattr(RunFolder, "save_checkpoint", full_disk)
    with pytest.raises(OSError, match="No space"):
        train(GAME, resume=run, config={"checkpoint_seconds": 0}, steps=100_000)
    assert run.checkpoint_step() == 1


def test_a_large_replay_is_saved_less_often(tmp_path):
    def period(rows, written):
        template = Trainer(Pile(), configure(plyzero.TrainConfig(), SMALL)).template
        one = jax.tree.map(lambda x: np.zeros(x.shape[1:], x.dtype), template.replay)
        replay = jax.tree.map(lambda x: np.broadcast_to(x, (rows, *x.shape)), one)
        size = sum(x.nbytes for x in jax.tree.leaves(replay))
        state = template._replace(replay=replay, written=written)
        return size, checkpoints.Checkpointer(RunFolder(tmp_path)).period(state, 60)

    size, seconds = period(2**23, 2**24)
    assert size > 2**31 and seconds > 480 and period(2**23, 100)[1] == 60
