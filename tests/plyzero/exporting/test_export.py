import json

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest

import envs_jax
import plyzero
from envs_jax import Actions, InputError, Observation
from experiments.export import run as experiment
from plyzero import MLP, NetworkConfig, Prediction, ResNet
from plyzero.agents.searching import NetworkAgent
from plyzero.cli import main
from plyzero.networks.interface import encode, initialize, predict
from plyzero.search import SearchConfig
from plyzero.store.agents import save_agent
from tests.toy import Pile, Trio

# Importing jax2onnx takes ten seconds.
pytestmark = pytest.mark.slow


class Rich(Pile):
    """It fills in every field, and describes its last action with nonsense, as if illegal."""

    num_action_kinds = 2

    def observe(self, state, player=None):
        shapes = (2, 3, 4), (5,), (2, 3), (2, 2)
        waves = (jnp.sin(state.stones * jnp.arange(np.prod(s)).reshape(s)) for s in shapes)
        return Observation(*waves)

    def describe_actions(self, state, actions):
        cell = jnp.where(actions == 2, 99 * (state.stones - 8), (actions + state.stones) % 7 - 1)
        features = jnp.stack([actions / 3, actions * 0 + state.stones / 9], axis=1)
        return Actions(
            actions, actions % 2, cell, 4 - cell, cell - actions // 2, actions - 1, features
        )

    def auxiliary_targets(self, state):
        return jnp.zeros((2, 3))


class Own(nn.Module):
    num_actions: int
    dtype: str = "float32"

    @nn.compact
    def __call__(self, observation, actions, train):
        cells = nn.Conv(4, (3, 3), dtype=self.dtype)(observation.planes)
        cells = nn.BatchNorm(use_running_average=not train)(cells)
        cells = nn.Dropout(0.5, deterministic=not train)(nn.gelu(cells))
        items = nn.MultiHeadDotProductAttention(1)(nn.LayerNorm()(observation.items))
        hidden = jnp.hstack([cells.reshape(len(cells), -1), nn.RNN(nn.GRUCell(3))(items)[:, -1]])
        logits = nn.Dense(self.num_actions)(hidden)[jnp.arange(len(cells))[:, None], actions.number]
        value = nn.Dense(1)(hidden)[:, 0]
        extras = {"results": nn.Dense(3)(hidden), "again": value, "penalty": hidden.mean()}
        return Prediction(logits, value, extras=extras)


class Mixing(nn.Module):
    def __call__(self, observation, actions):
        total = observation.vector.sum(axis=1)
        return Prediction(actions.number * 1.0, total - total.mean())


class Calling(nn.Module):
    def __call__(self, observation, actions):
        total = observation.vector.sum(axis=1)
        value = jax.pure_callback(np.sin, total, total, vmap_method="sequential")
        return Prediction(actions.number * 1.0, value)


def weights(network, env):
    """Larger than fresh ones, so that every head matters."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: initialize(network, env, jax.random.key(0)))
    return jax.tree.map(lambda x: rng.uniform(-0.3, 0.4, x.shape).astype(x.dtype), shapes)


def agent_of(network, env):
    variables = weights(network, env)
    variables |= jax.tree.map(abs, {k: v for k, v in variables.items() if k == "batch_stats"})
    return NetworkAgent(network, variables, SearchConfig(sims=0))


def differences(file, env, network, variables):
    """From JAX's, by output: in a batch with all actions, and for one position with one action."""

    @jax.jit
    def judge():
        states = jax.vmap(env.init)(jax.random.split(jax.random.key(1), 9))
        inputs = encode(env, states, jnp.tile(jnp.arange(3)[::-1], (9, 1)))
        return inputs, predict(network, variables, *inputs)

    (seen, actions), wanted = jax.device_get(judge())
    wanted = wanted._asdict() | {f"extra_{k}": v for k, v in (wanted.extras or {}).items()}
    session = onnxruntime.InferenceSession(file)
    names, found = [output.name for output in session.get_outputs()], {}
    for rows, slots in (slice(9), slice(3)), (slice(4, 5), slice(1, 2)):
        feed = {k: v[rows] for k, v in seen._asdict().items() if v is not None}
        feed |= {k: v[rows, slots] for k, v in actions._asdict().items() if v is not None}
        for name, output in zip(names, session.run(None, feed), strict=True):
            expected = wanted[name][(rows, slots) if name in ("logits", "q") else rows]
            assert output.shape == expected.shape and output.dtype == np.float32
            found[name] = np.maximum(found.get(name, 0), np.abs(output - expected).max())
    return found


def header_of(file):
    return json.loads(
        onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map["plyzero"]
    )


@pytest.mark.parametrize(
    ("kind", "game", "precision", "outputs"),
    [
        (ResNet, Rich, "bfloat16", "logits value q auxiliary"),
        (ResNet, Pile, "float32", "logits value q"),
        (MLP, Rich, "float32", "logits value q auxiliary"),
    ],
)
def test_our_networks_give_the_same_answers_in_float32(kind, game, precision, outputs, tmp_path):
    env, options = game(), {"channels": 4, "line_pooling": True, "action_values": True}
    options["pointwise"] = game is Pile
    agent = agent_of(kind.for_game(env, NetworkConfig(**options, precision=precision), 1), env)
    result = plyzero.export(env, agent, tmp_path / "a.onnx")
    exact = kind.for_game(env, NetworkConfig(**options), 1)
    found = differences(result.path, env, exact, agent.variables)
    assert list(found) == outputs.split() and all(x < 1e-4 for x in found.values())
    assert ("float32, where" in str(result)) == (precision == "bfloat16")
    onnx.checker.check_model(result.path, full_check=True)


@pytest.mark.parametrize(
    "dtype", ["float32", pytest.param("bfloat16", marks=pytest.mark.exhaustive)]
)
def test_your_own_network_exports_with_its_heads(dtype, tmp_path, capfd, caplog):
    env, agent = Rich(), agent_of(Own(3, dtype), Rich())
    save_agent(stored := tmp_path / "a.safetensors", env, agent.network, agent.variables)
    with pytest.raises(InputError, match="made with your own network"):
        plyzero.export(env, stored, tmp_path / "a.onnx")
    result = plyzero.export(env, f"{stored}:network={__file__}:Own", tmp_path / "a.onnx")
    found = differences(result.path, env, Own(3), agent.variables)
    assert list(found) == ["logits", "value", "extra_again", "extra_results"]
    assert all(x < 1e-4 for x in found.values())
    assert capfd.readouterr().err == "" and "onnx" not in caplog.text


@pytest.mark.parametrize(
    ("network", "message"), [(Mixing(), "disagree on its value"), (Calling(), "pure_callback")]
)
def test_a_network_that_would_come_out_wrong_is_not_written(network, message, tmp_path):
    with pytest.raises(InputError, match=message) as raised:
        plyzero.export(Rich(), NetworkAgent(network, {}, SearchConfig()), tmp_path / "a.onnx")
    assert "\n" not in str(raised.value) and not list(tmp_path.iterdir())


def test_the_file_describes_itself(tmp_path, capsys):
    env, game, file = Trio(), "tests.toy:Trio", tmp_path / "new/a.onnx"
    network = MLP.for_game(env, NetworkConfig(1, 2))
    # The file needs no search, and so not the rule that this agent trained with.
    details = {"search": {"sample": True}, "selection": "Mine"}
    save_agent(tmp_path / "agent.safetensors", env, network, weights(network, env), **details)
    assert main(["export", game, str(tmp_path), "--out", str(file)]) == 0
    assert (
        "Inputs: vector float32[batch, 9], number int32[batch, actions]" in capsys.readouterr().out
    )
    header, model = header_of(file), onnx.load(file)
    assert (header["game"], header["num_players"], header["sample"]) == (game, 3, True)
    assert "draw one from the softmax" in model.doc_string
    for side, values in ("inputs", model.graph.input), ("outputs", model.graph.output):
        assert {
            value.name: {
                "type": onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name,
                "shape": [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim],
                "description": value.doc_string,
            }
            for value in values
        } == header[side]


def test_a_shipped_agent_comes_with_its_rules(tmp_path):
    file = plyzero.export("yuxi-3x3", "Pretrained:sims=8", tmp_path / "a", env={"die": "none"}).path
    header = header_of(file)
    for name, text in header["files"].items():
        (tmp_path / name).write_text(text, "utf-8")
    files = {name.partition(".")[0]: tmp_path / name for name in header["files"]}
    again = envs_jax.make(header["game"], **header["options"], **files)
    assert again.origin() == envs_jax.make("yuxi-3x3", die="none").origin()
    assert files.keys() == {"cards", "decks"} and not header["sample"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("xiangqi greedy --out new", "greedy is a program"),
        ("xiangqi CUHK-018 --out new", "export a run, an agent file or pretrained"),
        ("xiangqi engine:command=nowhere --out new", "engine is a program"),
        ("xiangqi nowhere --out new", "neither a run folder nor an agent"),
        ("xiangqi mine --out new", "not a plyzero agent"),
        ("xiangqi pretrained --out mine", "already exists"),
        ("xiangqi pretrained --out .", "is a folder"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "mine").write_text("kept")
    assert main(["export", *arguments.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and list(tmp_path.iterdir()) == [mine] and mine.read_text() == "kept"


@pytest.mark.exhaustive
def test_every_shipped_agent_matches_on_real_positions():
    games = list(experiment.shipped_games())
    assert len(games) >= 6
    for game in games:
        found = experiment.measure(game, positions=100, games=16, seed=1)
        assert all(x < 1e-4 for x in found["largest_difference"].values()), game
