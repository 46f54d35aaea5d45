import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.agents import pretrained
from tests.conftest import ROOT
from tests.envs_jax.tactics import boards
from tests.toy import Pile


def test_every_shipped_file_is_under_three_megabytes():
    sizes = [file.stat().st_size for file in (ROOT / "src").rglob("*.safetensors")]
    assert sizes and max(sizes) < 3e6


@pytest.mark.parametrize(
    ("game", "file"),
    [
        pytest.param("tactics-6x6", "tactics-6x6", marks=pytest.mark.slow),
        pytest.param("xiangqi", "xiangqi-10x9", marks=pytest.mark.slow),
        pytest.param("yuxi-3x3", "yuxi-3x3", marks=pytest.mark.slow),
        pytest.param("tactics-8x8", "tactics-8x8", marks=pytest.mark.exhaustive),
        pytest.param("yuxi-4x4", "yuxi-4x4", marks=pytest.mark.exhaustive),
        pytest.param("yuxi-6x4", "yuxi-4x6", marks=pytest.mark.exhaustive),
    ],
)
def test_the_shipped_policy_beats_greedy_without_search(game, file):
    assert pretrained.locate("pretrained", envs_jax.make(game)).stem == file
    games = 128 if game.startswith("yuxi") else 32
    assert plyzero.match(game, " Pretrained:sims=0", "greedy", games=games).score_low > 0.5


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
