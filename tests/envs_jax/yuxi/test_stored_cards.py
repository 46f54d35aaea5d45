"""The first edition of the cards, and games that carry their own."""

import dataclasses
import hashlib
import json
from pathlib import Path

import jax
import pytest

import envs_jax
from envs_jax.yuxi import Yuxi, files
from envs_jax.yuxi.cards import BOARDS, Deck
from tests.envs_jax.yuxi.games import game, position, unit
from tests.envs_jax.yuxi.test_against_model import invent_files

RECORD = json.loads((Path(__file__).parents[2] / "stored/yuxi-record-v1.json").read_text("utf-8"))
FIRST = files.read_cards(files.FIRST_EDITION)


def replay(env, start):
    state = env.load(json.dumps(start))
    for move in RECORD["moves"]:
        state = env.play(state, move)
    return state


def test_the_first_edition_is_what_was_released():
    """If this fails, add the former printing of the card that changed to edition-1.toml."""
    decks = [files.read_decks(None, FIRST, board) for board in BOARDS]
    assert hashlib.sha256(repr((FIRST, decks)).encode()).hexdigest()[:16] == "3089c9e4d044bbe3"


def test_mended_cards_keep_their_ids_and_the_observation_its_shape():
    old, new = Yuxi("3x3", files.FIRST_EDITION), game()
    assert [card.name for card in old.cards] == [card.name for card in new.cards]
    assert not set(files.retired_cards()) & set(new.cards)
    assert jax.tree.map(jax.numpy.shape, old.tables) == jax.tree.map(jax.numpy.shape, new.tables)


def test_a_released_record_replays_as_it_was_played():
    env = envs_jax.make(RECORD["game"], **RECORD["env"])
    end = replay(env, RECORD["start"])
    assert (env.scores(end).tolist(), end.rewards[0]) == ([24, 4], 1)
    assert json.loads(env.dump(env.load(json.dumps(RECORD["start"])))) == RECORD["start"]


def test_a_snapshot_says_which_edition_it_is_from():
    env, fields = game(), {"hands": [["Temple Lion Cub"], []]}
    new, old = position(**fields), position(version=1, **fields)
    for state, version, points in (new, 2, 3), (old, 1, 5):
        text = env.dump(state)
        placed = json.loads(env.dump(env.play(env.load(text), "Temple Lion Cub@a1")))
        assert (json.loads(text)["version"], placed["units"]["a1"]["points"]) == (version, points)
    assert (
        env.render(old)
        == Yuxi("3x3", files.FIRST_EDITION, exchange=True).render(old)
        != env.render(new)
    )
    # It had no timer then, and so no countdown.
    assert not position(version=1, units={"a1": unit("Swamp Hydra", 0, cd=0)}).cells.cd.any()


def test_cards_that_were_chosen_are_played_whatever_the_snapshot():
    env = Yuxi("3x3", files.SHIPPED_CARDS, exchange=True)
    state = position(env, version=1, units={"a1": unit("Temple Lion Cub", 0)})
    assert state.cells.points[0] == 3


def test_options_and_file_texts_make_the_same_game_again(tmp_path):
    invented = Yuxi("3x3", **invent_files(tmp_path, "3x3", seed=0), die="none")
    names = "Stars", "2 Stars", '"A", \\ 蘑菇 x2', "😀"
    cards = [dataclasses.replace(FIRST[0], name=name) for name in names]
    odd = game().with_decks([Deck("Odd", (0, 0, 0, *[1] * 4, *[2] * 4, *[3] * 4))], cards)
    pair = odd.with_decks(
        [Deck("Pair", (0, 0, *[1] * 4, *[2] * 4, *[3] * 4, 4))], [*cards, FIRST[1]]
    )
    for env in game(), Yuxi("4x4", files.FIRST_EDITION), invented, odd, pair:
        paths = {name: tmp_path / f"{name}.toml" for name in ("cards", "decks")}
        for name, text in env.file_texts().items():
            paths[name].write_text(text, "utf-8")
        options = json.loads(json.dumps(env.options()))
        for again in Yuxi(env.board.name, **options), Yuxi(env.board.name, **options | paths):
            assert (again.cards, again.decks, again.rules) == (env.cards, env.decks, env.rules)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cards": [{"name": "A"}]}, "the list of cards: card 'A', points"),
        ({"cards": []}, "the list of cards: holds no cards"),
        ({"decks": ["Picnic"]}, "the list of decks: begin each deck"),
    ],
)
def test_a_mistake_in_a_list_is_named(options, message):
    with pytest.raises(envs_jax.InputError, match=message):
        Yuxi("3x3", **options)


def test_compiled_code_tells_a_position_of_the_first_edition_from_another():
    old = game().load(json.dumps(RECORD["start"]))
    new = game().load(json.dumps(RECORD["start"] | {"version": 2}))
    same = jax.jit(lambda state: state)
    assert type(old) is not type(new) and jax.tree.structure(old) != jax.tree.structure(new)
    assert [type(same(state)) for state in (old, new)] == [type(old), type(new)]
