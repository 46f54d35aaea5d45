import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.agents import pretrained
from tests.envs_jax.tactics import boards
from tests.toy import Pile


def test_every_shipped_file_is_under_three_megabytes():
    sizes = [file.stat().st_size for file in pretrained.FOLDER.rglob("*.safetensors")]
    assert sizes and max(sizes) < 3e6


@pytest.mark.parametrize("game", ["tactics-6x6", "tactics-8x8", "xiangqi"])
def test_the_shipped_policy_beats_greedy_without_search(game):
    assert pretrained.locate("pretrained", envs_jax.make(game)).name == pretrained.file_name(
        envs_jax.make(game)
    )
    assert plyzero.match(game, " Pretrained:sims=0", "greedy", games=48).score_low > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("board", "shape"), [("3x3", "3x3"), ("4x4", "4x4"), ("6x4", "4x6")])
def test_each_yuxi_board_has_a_policy_that_beats_greedy(board, shape):
    game = f"yuxi-{board}"
    assert pretrained.locate("pretrained", envs_jax.make(game)).stem == f"yuxi-{shape}"
    assert plyzero.match(game, "pretrained:sims=0", "greedy", games=128).score_low > 0.5


def test_another_board_gets_the_largest_and_another_game_a_message(tmp_path):
    env = boards.game_on(tmp_path, boards.DUEL)
    assert pretrained.locate("pretrained", env).stem == "tactics-8x8"
    assert pretrained.locate("./pretrained", env) == "./pretrained"
    with pytest.raises(InputError, match="no pretrained agent ships for Pile"):
        plyzero.make_agent("pretrained", Pile())
    with pytest.raises(InputError, match="did you mean 'pretrained'"):
        plyzero.make_agent("pretraned", env)


def test_a_game_may_be_named_and_a_player_without_a_network_is_no_file():
    assert plyzero.load_agent("pretrained", "yuxi-3x3", sims=3).config.sims == 3
    assert plyzero.make_agent("uct:sims=5", "xiangqi").config.sims == 5
    with pytest.raises(InputError, match=r"greedy: no such run folder.*needs a trained network"):
        plyzero.load_agent("greedy", "yuxi-3x3")
