import json
import math
import shutil

import pytest

import plyzero
from envs_jax import InputError
from plyzero.analysis.comparing import _pooled
from plyzero.analysis.comparison import Rating
from plyzero.cli import main
from tests.conftest import ROOT
from tests.plyzero.arena.toys import TOLL, Noughts, Takes, Toll, stored_run
from tests.plyzero.sweeps.plans import rows
from tests.toy import TINY

GAME = "tests.toy:Pile"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = [TINY, {"selfplay.games": 64, "learner.replay": 2000, "evaluation.every": 20}]
    out = tmp_path_factory.mktemp("runs") / "$x^$"
    return plyzero.train(GAME, config=config, steps=40, out=out, progress=False, tensorboard=True)


@pytest.mark.slow
def test_a_run_is_rated_along_its_time_above_the_first_fixed_agent(run, tmp_path, capsys):
    agents = [f"{run}:sims=0", "random", "greedy"]
    options = ["--game", GAME, "--games=100", "--points=20", "--out", str(tmp_path), "--json"]
    assert main(["compare", *agents, *options]) == 0
    found = json.loads(capsys.readouterr().out)
    *own, anchor, greedy = found["ratings"]
    assert (found["anchor"], anchor["elo"], greedy["step"]) == ("random", 0, None)
    times = [rating["seconds"] for rating in own]
    assert len(own) > 1 and times == sorted(times) and own[-1]["step"] == 40
    last = run.metrics()[-1]
    assert times[-1] == round(last["training_seconds"], 2) < last["seconds"]
    assert 0 < own[-1]["elo_low"] < own[-1]["elo"] < own[-1]["elo_high"]
    assert [row["agent"] for row in rows(tmp_path / "ratings.csv")][-3:] == agents
    assert (tmp_path / "elo.png").read_bytes().startswith(b"\x89PNG")


def test_a_released_run_is_timed_without_its_compilation(tmp_path):
    run = stored_run(tmp_path / "run")
    log = [{"step": 1, "selfplay_seconds": 60.0}, {"step": 2, "selfplay_seconds": 1.5}]
    (run / "metrics.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in log))
    result = plyzero.compare(f"{run}:sims=0", "random", game=GAME, games=2, out=tmp_path / "out")
    assert [(rating.step, rating.seconds) for rating in result.ratings] == [(2, 3), (None, None)]
    assert result.measure == "elo" and "the anchor" in str(result)


def test_damage_to_the_history_or_the_log_is_passed_over(tmp_path):
    run = stored_run(tmp_path / "run")
    (run / "history/step-0000001.safetensors").write_bytes(b"cut short")
    (run / "metrics.jsonl").write_text(
        '{"step": 1, "sec\n[]\n' + (run / "metrics.jsonl").read_text()
    )
    result = plyzero.compare(f"{run}:sims=0", "random", game=GAME, games=2, out=tmp_path / "out")
    assert [rating.step for rating in result.ratings] == [2, None]
    assert "left out" in str(result) and "step-0000001.safetensors: damaged" in str(result)


def test_the_seeds_of_an_arm_are_rated_as_one(tmp_path):
    for seed in "a/seed-0", "a/seed-1", "a/seed-2", "b/seed-0", "dropped/seed-0":
        stored_run(tmp_path / "study/arms" / seed)
    short = tmp_path / "study/arms/a/seed-2"
    (short / "history/step-0000002.safetensors").unlink()
    shutil.copy(short / "history/step-0000000.safetensors", short / "agent.safetensors")
    arms = [{"name": "First", "folder": "a"}, {"name": "Second", "folder": "b"}]
    (tmp_path / "study/sweep.json").write_text(json.dumps({"arms": arms}))
    result = plyzero.compare(f"{tmp_path}/study:sims=0", game=GAME, games=2, out=tmp_path / "out")
    assert [(r.agent, r.seeds) for r in result.ratings] == [
        ("First:sims=0", 2),
        ("Second:sims=0", 1),
    ]
    assert "the first seed of First:sims=0 at step 2 is rated 0" in str(result)
    assert "seed-2, which stopped early" in str(result)
    assert (tmp_path / "out/elo.pdf").read_bytes().startswith(b"%PDF")


def test_an_arms_interval_allows_for_both_its_seeds_and_its_games():
    seeds = [Rating("a", 2, 1.0, elo, elo - 30, elo + 30, 0.5, 0, -1, 1) for elo in (90, 100, 110)]
    margin = math.hypot(4.303 * 10 / 3**0.5, 30)
    assert _pooled(seeds).estimate("elo") == pytest.approx((100, 100 - margin, 100 + margin), 1e-3)


def test_players_with_equal_scores_are_ranked_by_their_returns(tmp_path):
    agents = [
        Takes(lambda n, chips=chips: 0 * n + chips, f"takes {chips + 1}") for chips in range(3)
    ]
    result = plyzero.compare(*agents, game=Toll(), out=tmp_path)
    assert [(r.score, r.reward) for r in result.ratings] == [
        (0.5, -3 / 16),
        (0.5, 0),
        (0.5, 3 / 16),
    ]
    assert result.ratings[1].reward_high < result.ratings[2].reward_low
    heading, best, *_ = str(result).splitlines()
    assert "Return" in heading and best.startswith("takes 3")


def test_random_openings_are_named_and_can_be_left_out(tmp_path):
    agents, game = ["random", plyzero.make_agent("random", Noughts())], Noughts()
    opened = plyzero.compare(*agents, game=game, games=2, out=tmp_path / "a")
    plain = plyzero.compare(*agents, game=game, games=2, opening_moves=0, out=tmp_path / "b")
    assert "after 4 random opening moves" in str(opened)
    assert (opened.opening_moves, plain.opening_moves) == (4, 0)


@pytest.mark.exhaustive
def test_the_game_is_that_of_the_first_run(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/run-v1", tmp_path / "run")
    result = plyzero.compare("random", f"{run}:sims=0", games=2, out=tmp_path / "out")
    assert [rating.step for rating in result.ratings] == [None, 2]


def test_a_named_game_keeps_the_options_of_its_run(tmp_path):
    run = stored_run(tmp_path / "run", game=TOLL, env={"stake": 0.125})
    result = plyzero.compare(f"{run}:sims=0", "random", game=TOLL, out=tmp_path / "out")
    assert f"played with the stake=0.125 of {run}" in str(result)


@pytest.mark.slow
def test_a_game_is_checked_again_on_resuming(tmp_path):
    game = "tests.envs_jax.test_checker:KeepsPaying"
    with pytest.raises(InputError, match="absorb"):
        plyzero.train(game, resume=stored_run(tmp_path / "run", game=game), steps=1)


def test_what_cannot_be_compared_is_refused(tmp_path):
    run = stored_run(tmp_path / "run")
    with pytest.raises(InputError, match="your own game; name it with --game"):
        plyzero.compare(run, "random")
    with pytest.raises(InputError, match="none of these is a run folder"):
        plyzero.compare("random", "greedy")
    with pytest.raises(InputError, match="2 to 100 players, not 1"):
        plyzero.compare("random", "random", game=GAME)
    with pytest.raises(InputError, match="over the limit"):
        plyzero.compare("random", "greedy", game=GAME, games=10**6)
    with pytest.raises(InputError, match="already exists"):
        plyzero.compare("random", "greedy", game=GAME, out=run)


@pytest.mark.slow
def test_tensorboard_reads_each_step_once_after_a_resume(run, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    copy = shutil.copytree(run.path, tmp_path / "copy")
    log = plyzero.train(GAME, resume=copy, steps=1, progress=False, tensorboard=True).metrics()
    events = EventAccumulator(str(copy / "tensorboard")).Reload()
    found = {event.step: event.value for event in events.Scalars("loss/policy")}
    assert len(events.Scalars("loss/policy")) == 41
    assert found == pytest.approx({entry["step"]: entry["loss_policy"] for entry in log})
    assert events.Scalars("score/random")
