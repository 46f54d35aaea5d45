"""An algorithm and a network that a researcher writes, with no edit to plyzero."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import plyzero
from envs_jax import Env, InputError, make
from examples.kuhn import Kuhn
from plyzero.algorithms import of_mover
from plyzero.cli import main
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig
from plyzero.store.agents import save_agent
from plyzero.store.runs import RunFolder
from plyzero.training.config import configure
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.plyzero.training.quick import GAME, QUIET, arrays, train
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


class Careless(plyzero.Algorithm):
    """Makes the mistake that its option names. It also keeps a whole state, as DQN would."""

    mistake: str = ""

    def act(self, context, states, keys):
        return super().act(context, states, keys)._replace(action=jnp.full(len(keys), 2))

    def targets(self, context, trajectory):
        return {"outcome" if self.mistake == "target" else "after": trajectory.after}

    def loss(self, context, prediction, batch):
        return {"value": prediction.value * batch.after.stones}

    def metrics(self, context, trajectory):
        return {"step" if self.mistake == "metric" else "taken": trajectory.action}

    def play_options(self, env, config):
        return {"simz" if self.mistake == "play" else "sims": 0}


class Partners(Pile):
    """Both are paid for taking three stones twenty times running, which random play never does."""

    has_hidden_state = False

    def init(self, key):
        return self.position(60)

    def step(self, state, action, key=None):
        after = super().step(state, action)
        won = after.terminated & (action == 2) & ~state.terminated
        return after.replace(
            terminated=after.terminated | (action != 2), rewards=jnp.full(2, 1.0 * won)
        )


def test_the_worked_example_is_short():
    assert len((ROOT / "examples/ppo.py").read_text().splitlines()) < 100


@pytest.mark.slow
def test_it_learns_from_the_command_line_with_its_own_network_and_resumes_exactly(tmp_path, quick):
    own = ["train", GAME, "--algorithm", PPO, "--network", f"{HERE}:Linear"]
    options = "algorithm.entropy=0.01 network.width=16 learner.learning_rate=0.02"
    options += " selfplay.games=32 selfplay.chunk=8 evaluation.games=0"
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
        ({"network": Linear}, "started with algorithm PPO and network Linear of your own"),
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
    Counting.traces.clear()
    (entry,) = train(Trio(), algorithm=Counting, config=config, steps=1, out=tmp_path).metrics()
    places = np.arange(128)
    assert (entry["loss_place"], entry["loss_squares"]) == (places.mean(), (places**2).mean())
    assert {"paid", "return_0", "return_2"} <= entry.keys() and len(Counting.traces) == 1
    assert type(plyzero.load_agent(tmp_path, Trio()).network) is plyzero.MLP


@pytest.mark.parametrize(("stored", "samples"), [({}, True), ({"sample": False}, False)])
def test_an_agent_samples_where_it_cannot_look_ahead_unless_it_says_otherwise(
    tmp_path, stored, samples
):
    network = plyzero.MLP.for_game(Kuhn(), reward_scale=2)
    shapes = jax.eval_shape(lambda: initialize(network, Kuhn(), jax.random.key(0)))
    variables = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
    save_agent(tmp_path / "a", Kuhn(), network, variables, search=stored)
    assert plyzero.load_agent(tmp_path / "a", Kuhn()).config.sample is samples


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
        ({"algorithm": Careless("metric")}, "the log has its own 'step'"),
        ({"algorithm": Careless("target")}, "a batch has its own 'outcome'"),
        ({"algorithm": Careless("play")}, "play_options: unknown option 'simz'"),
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


@pytest.mark.slow
@pytest.mark.parametrize(("env", "rule"), [(Pile(), "are legal"), (Partners(), "zero_sum = False")])
def test_an_illegal_action_and_partners_taken_for_enemies_stop_the_run(tmp_path, quick, env, rule):
    with pytest.raises(plyzero.DivergenceError, match=rule):
        train(env, algorithm=Careless, config=SMALL, steps=3, out=tmp_path)


def test_partners_can_say_so_and_a_game_with_secrets_has_no_random_opening():
    class Declared(Partners):
        zero_sum = False

    class Secret(Partners):
        has_hidden_state, opening_moves = True, vars(Env)["opening_moves"]

    assert Recipe(Declared(), {}).algorithm is plyzero.MirrorDescent
    assert Secret().opening_moves == 0


def test_alphazero_samples_after_rollouts_where_a_tree_would_give_a_bluff_away():
    def playing(env):
        return plyzero.AlphaZero().play_options(env, plyzero.TrainConfig())

    assert playing(Kuhn()) == playing(Pile()) | {"rule": "rollout", "sample": True}
    assert "rule" not in playing(Pile()) and playing(make("yuxi-3x3")) == playing(Pile())


def test_mirror_descent_samples_its_policy_unless_the_game_asks_for_a_tree():
    def playing(env):
        options = plyzero.MirrorDescent().play_options(env, plyzero.TrainConfig())
        search = SearchConfig(**options)
        return search.sims > 0, search.rule, search.sample

    assert playing(Kuhn()) == (False, "rollout", True)
    assert playing(make("yuxi-3x3")) == (True, "gumbel", False)


def test_games_that_last_just_a_chunk_fall_out_of_step():
    class Sixteen(Partners):
        def init(self, key):
            return self.position(16)

        def legal_action_mask(self, state):
            return jnp.arange(3) == 0

        def step(self, state, action, key=None):
            return Pile.step(self, state, action)

    trainer = Trainer(Sixteen(), configure(plyzero.TrainConfig(algorithm=Counting()), SMALL))
    state, _ = trainer.self_play(trainer.placed_env, trainer.init(0))
    assert state.games.stones.tolist() == list(range(16, 8, -1))


def test_options_of_alphazero_are_refused_by_name_where_it_cannot_play(tmp_path):
    with pytest.raises(InputError, match=r"selfplay\.td_lambda does nothing: MirrorDescent"):
        train(Trio(), config={"selfplay.td_lambda": 0.5}, out=tmp_path)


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
