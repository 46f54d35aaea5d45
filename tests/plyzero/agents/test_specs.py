"""An agent plays as its text says, or is refused."""

import dataclasses
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import plyzero
from envs_jax import InputError, absorb
from plyzero import Gumbel, NetworkConfig, Puct, ResNet, load_agent, make_agent
from plyzero.agents import batching, searching
from plyzero.agents.simple import GreedyAgent
from plyzero.agents.specs import split
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig, can_look_ahead
from plyzero.search.stored import rule_header
from plyzero.store.agents import save_agent
from tests.envs_jax.chancy import FairGuess, Gamble, Guess, pay
from tests.toy import TINY, Pile, PileState, Trio

ENV, KEY = Pile(), jax.random.key(0)


@dataclasses.dataclass(frozen=True)
class Curious(Puct):
    bonus: float = 0.2


def save(folder, env=ENV, **header):
    network = ResNet.for_game(env, NetworkConfig(blocks=1, channels=4))
    shapes = jax.eval_shape(lambda: initialize(network, env, KEY))
    variables = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
    folder.mkdir()
    save_agent(folder / "agent.safetensors", env, network, variables, **header)
    return folder


def starts(env, count):
    return batching.join([batching.take(env.position(7), None)] * count)


@pytest.fixture(scope="module")
def gumbel(tmp_path_factory):
    return save(tmp_path_factory.mktemp("agents") / "gumbel", **rule_header(Gumbel()))


def test_nothing_looks_ahead_in_a_game_that_would_show_it_a_secret(tmp_path):
    env, message = Guess(), "resample_hidden"
    run, states = save(tmp_path / "run", env), starts(env, 1)
    assert not can_look_ahead(env) and can_look_ahead(FairGuess())
    for spec in "greedy", "uct":
        with pytest.raises(InputError, match=message):
            make_agent(spec, env)
    for options in "sims=4", "rule=rollout":
        with pytest.raises(InputError, match=f"{message}.*the policy alone, with sims=0$"):
            make_agent(f"{run}:{options}", env)
    policy = load_agent(run, env)
    assert policy.sims == 0 and policy.config.sample
    assert load_agent(run, env, privileged=True).sims == 32
    for agent in GreedyAgent(), make_agent("uct", ENV), policy.with_sims(4):
        with pytest.raises(InputError, match=message):
            agent.act(env, states, KEY)
        with pytest.raises(InputError, match=message):
            agent.compiled(env)


class Sharing(Pile):
    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(rewards=abs(after.rewards))


@pytest.mark.parametrize(("game", "fault"), [(Trio, "3 players"), (Sharing, "not sum to zero")])
def test_the_tree_search_says_what_to_use_in_a_game_that_it_does_not_take(game, fault):
    with pytest.raises(InputError, match=f"{fault}.*rule=rollout"):
        make_agent("uct", game())


def test_a_stored_agent_plays_by_its_own_defaults(tmp_path):
    def config(env, header, **options):
        run = save(tmp_path / str(len(list(tmp_path.iterdir()))), env, search=header)
        return load_agent(run, env, **options).config

    hidden, policy = FairGuess(), {"sims": 0, "sample": True}
    assert config(hidden, {}) == SearchConfig(sims=32)
    assert config(hidden, {}, sims=0) == SearchConfig(sims=0)
    assert config(hidden, policy) == SearchConfig(**policy)
    assert config(hidden, policy, rule="puct") == SearchConfig(32, "puct", sample=True)
    assert config(hidden, {}, rule="rollout") == SearchConfig(32, "rollout", sample=True)
    assert config(Sharing(), {}) == SearchConfig(32, "rollout")
    trained = {"value_scale": 1.0}
    assert config(ENV, trained) == SearchConfig(32, "decisive", exploration=0.4, **trained)
    for options in {"sims": 8}, {"rule": "gumbel"}, {"considered": 4}, {"loop": "mctx"}:
        assert config(ENV, trained, **options) == SearchConfig(**{"sims": 32} | trained | options)
    assert config(ENV, {"rule": "puct"}) == SearchConfig(32, "puct")


@pytest.mark.parametrize("spec", ["random", "greedy", "uct:sims=8"])
def test_a_compiled_agent_plays_as_it_does_on_the_host(spec):
    env, states = ENV, batching.join([batching.take(ENV.position(2), None)] * 32)
    agent = make_agent(spec, env)
    keys = jax.random.split(KEY, 32)
    actions = jax.jit(lambda act, *given: act(*given))(agent.compiled(env), env, states, keys)
    assert set(actions.tolist()) == ({0, 1} if spec == "random" else {1})


class Combination(Pile):
    """A whole move is three digits. The second pays its number, and 1, 0, 2 pays 5 more."""

    def step(self, state, action, key=None):
        code = 10 * state.stones + action
        paid = (code // 100 == 1) * action + 5.0 * (code == 1102)
        return absorb(state, PileState(state.current_player, code >= 1000, pay(paid), code))

    def init(self, key):
        return self.position(1)

    def legal_action_mask(self, state):
        return np.ones(3, bool) | state.terminated

    def mid_move(self, state):
        return state.stones > 1


def test_greedy_counts_every_reward_of_a_whole_move():
    env = Combination()
    states = batching.join([batching.take(env.position(n), None) for n in (1, 11, 110, 12)])
    assert GreedyAgent().act(env, states, KEY).tolist() == [1, 0, 2, 2]


@pytest.mark.parametrize("spec", ["greedy", "uct:sims=8"])
def test_a_safe_draw_is_preferred_to_a_bad_gamble(spec):
    env = Gamble()
    assert not make_agent(spec, env).act(env, starts(env, 8), KEY).any()


def test_an_agent_searches_only_with_its_own_rule_or_one_that_is_named(tmp_path):
    run = save(tmp_path / "run", **rule_header(Curious(0.5)))
    for refused in lambda: load_agent(run, ENV), lambda: make_agent(str(run), ENV):
        with pytest.raises(InputError, match=r"own selection rule, Curious\(exploration=0.5"):
            refused()
    with pytest.raises(InputError, match="selection="):
        load_agent(run, ENV, sims=0).with_sims(8).act(ENV, starts(ENV, 1), KEY)
    assert load_agent(run, ENV, selection=Curious(0.5)).selection == Curious(0.5)
    assert make_agent(f"{run}:rule=puct", ENV).config.selection() == Puct(0.5)
    assert make_agent(f"{run}:selection={__file__}:Curious", ENV).selection.bonus == 0.2
    with pytest.raises(InputError, match="is not a selection rule"):
        make_agent(f"{run}:selection=tests.toy:Pile", ENV)
    assert rule_header(Puct(2.0))["selection"] is None


@pytest.mark.slow
def test_a_run_stores_that_its_rule_is_its_own(tmp_path):
    options = {"steps": 1, "out": tmp_path, "selection": Curious(), "progress": False}
    with pytest.raises(InputError, match="exploration does nothing"):
        plyzero.train(ENV, config=[TINY, {"search.exploration": 2}], **options)
    run = plyzero.train(ENV, config=[TINY, {"evaluation.games": 0}], **options)
    with pytest.raises(InputError, match="own selection rule, Curious"):
        plyzero.match(ENV, run, "random")


def test_an_agent_that_does_not_name_its_rule_plays_but_says_so(tmp_path):
    run = save(tmp_path / "run", search={"rule": "puct"})
    (run / "run.json").write_text(json.dumps({"plugins": ["selection"]}))
    with pytest.warns(UserWarning, match="plays with the built-in puct"):
        load_agent(run, ENV)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            "sims=8,exploration=2",
            "exploration is an option of puct and decisive, but the rule is gumbel",
        ),
        ("sims=8,Noise-Fraction=0.25", "noise_fraction is an option of puct"),
        ("considered=4,rule=decisive", "considered is an option of gumbel"),
        ("rule=puct,value_scale=1", "value_scale is an option of gumbel"),
        ("selection=plyzero:Puct,exploration=2", "exploration does nothing beside"),
    ],
)
def test_options_of_another_rule_are_refused(gumbel, options, message):
    with pytest.raises(InputError, match=message):
        make_agent(f"{gumbel}:{options}", ENV)
    assert make_agent(f"{gumbel}:exploration=2,rule=puct", ENV).config.selection() == Puct(2.0)


def test_a_folder_is_played_whatever_it_is_called(gumbel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "base", "base:sims=0", "my run", "a:b", " padded ", "x,y=1"
    for name in (*names, "greedy", "pretrained"):
        shutil.copytree(gumbel, name)
    for name in names:
        assert split(name) == (name, {}) and split(f"{name}:sims=3") == (name, {"sims": 3})
    assert make_agent("base:sims=0", ENV).sims == make_agent("base:sims=0 ", ENV).sims == 32
    assert make_agent("base:sims=1", ENV).sims == make_agent(" my run : sims=1", ENV).sims == 1
    assert make_agent(Path("greedy"), ENV).sims == make_agent("./pretrained", ENV).sims == 32
    assert isinstance(make_agent("greedy", ENV), GreedyAgent)
    with pytest.raises(InputError, match=r"write \./pretrained for the run"):
        make_agent("pretrained:sims=0", ENV)
    with pytest.raises(InputError, match="should be NAME:key=value"):
        make_agent("base:32", ENV)


@pytest.mark.parametrize(
    ("platform", "sims", "games", "searched"),
    [
        ("cpu", 400, [1, 9, 600, 1], [1, 32, 32, 32]),
        ("gpu", 400, [1, 5, 9, 50, 600, 1], [1, 8, 32, 128, 512, 512]),
        ("gpu", 10_000, [9, 600], [32, 104]),
    ],
)
def test_a_search_is_as_large_as_its_match_and_fits_in_memory(
    monkeypatch, platform, sims, games, searched
):
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    monkeypatch.setattr(searching, "in_batches", lambda function, size, *arguments, **_: size)
    agent = make_agent(f"uct:sims={sims}", ENV)
    assert [agent.analyse(ENV, starts(ENV, count), KEY) for count in games] == searched
