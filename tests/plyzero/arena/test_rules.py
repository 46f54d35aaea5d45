import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.yuxi.files import SHIPPED_CARDS
from plyzero.arena.rules import rules_for
from tests.envs_jax.tactics import boards
from tests.plyzero.arena.toys import TOLL, stored_run


def run_with_file(path, game, option, text, **env):
    family, name = game.partition("-")[0], f"{option}.txt"
    stored_run(path, game=game, family=family, env=env, files={option: name})
    (path / "game").mkdir()
    (path / "game" / name).write_text(text, "utf-8")
    return path


def test_a_match_plays_by_the_rules_of_its_run_and_says_so(tmp_path):
    run = stored_run(tmp_path / "run", game=TOLL, env={"stake": 0.0625})
    loaded = plyzero.load_agent(run, TOLL, sims=0)
    for agent in f"{run}:sims=0", f"{run}/history/step-0000002.safetensors:sims=0", loaded:
        result = plyzero.match(TOLL, "random", agent, games=4)
        assert {abs(game.reward) * 16 for game in result.games} <= {1, 2, 3}
        assert str(result).endswith(f"played with the stake=0.0625 of {run}")


def test_runs_that_disagree_are_refused_until_the_user_chooses(tmp_path):
    runs = [stored_run(tmp_path / f"{n}", game=TOLL, env={"stake": n / 16}) for n in (3, 5)]
    with pytest.raises(
        InputError, match=r"3 and .*5 trained with different stake; choose with --env"
    ):
        plyzero.match(TOLL, *runs)
    rules = rules_for(TOLL, {"stake": 0.125}, runs)
    assert rules.env.tables == 0.125 and not rules.notes


def test_a_run_brings_its_cards_and_rules_even_inside_another_agent(tmp_path):
    name = envs_jax.make("yuxi-3x3").cards[0].name
    text = SHIPPED_CARDS.read_text("utf-8").replace(f'"{name}"', f'"{name.upper()}"')
    run = run_with_file(tmp_path / "run", "yuxi-3x3", "cards", text, exchange=True)
    env, _, notes, _ = rules_for("yuxi-3x3", {}, ["greedy", f"online:agent={run}:sims=0"])
    assert env.rules.exchange and env.cards[0].name == name.upper()
    assert notes == (f"played with the exchange=true and cards of {run}",)
    assert "options do not apply" in rules_for("yuxi-4x4", {}, [run]).notes[0]


def test_runs_agree_if_their_options_mean_the_same(tmp_path):
    text = SHIPPED_CARDS.read_text("utf-8")
    plain = run_with_file(tmp_path / "a", "yuxi-3x3", "cards", text)
    wordy = run_with_file(tmp_path / "b", "yuxi-3x3", "cards", f"# Mine.\n{text}", exchange=False)
    assert not rules_for("yuxi-3x3", {}, [plain, wordy]).notes


def test_a_run_brings_its_map_and_a_player_is_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_with_file(tmp_path / "greedy", "tactics", "map", boards.DUEL)
    assert rules_for("tactics", {}, ["./greedy"]).notes == ("played with the map of greedy",)
    with pytest.raises(InputError, match="needs the option 'map'"):
        rules_for("tactics", {}, ["greedy"])
