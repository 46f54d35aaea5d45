import sys

import jax
import mahjax
import numpy as np
import pytest
from mahjax import Action

import envs_jax
from envs_jax import InputError
from envs_jax.mahjong import notation, rules, snapshot, symmetry
from plyzero.agents.batching import join, take
from tests.envs_jax.mahjong import hands
from tests.envs_jax.mahjong.hands import ENV, same

# Each waits for a 5m, with all simples.
MAY_CHI = "3m 4m 2p 3p 4p 6p 7p 8p 2s 2s 2s 8s 8s", "2m 5m"
MAY_WIN = "4m 6m 2p 3p 4p 6p 7p 8p 3s 3s 3s 7s 7s", "5m"
MAY_PON = "5m 5m 1p 4p 7p 1s 4s 7s east south west north red", ""
NOTHING = "1m 9m 1p 4p 7p 1s 4s 7s east south west north red", ""


def after_a_five(*others):
    """The dealer, who is player 0, discards a 5m to these three hands."""
    state = next(s for s in map(hands.start, range(99)) if s.dealer == 0)
    state = hands.with_hand(state, 0, f"{NOTHING[0]} 5m")
    for player, hand in enumerate(others, 1):
        state = hands.with_hand(state, player, *hand)
    return hands.step(state, notation.NAMES.index("5m"))


def play(state, *moves):
    for move in moves:
        state = ENV.play(state, move)
    return jax.device_get(state)


def test_without_the_extra_the_game_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mahjax", None)
    monkeypatch.delitem(sys.modules, "envs_jax.mahjong.env")
    with pytest.raises(InputError, match=r"needs mahjax, .*pip install 'plyzero\[mahjong\]'"):
        envs_jax.make("mahjong")


def test_a_move_may_be_typed_in_other_usual_ways():
    assert ENV.normalize_move(" Chi  4M 5mr") == "chi 4m 0m"
    assert ENV.normalize_move("chi 0m 4m") == "chi 4m 0m"
    assert ENV.normalize_move("pon 0p 5p") == "pon 5p 0p"
    assert ENV.normalize_move("discard E") == "discard east"
    assert ENV.normalize_move("discard 7z") == "discard red"
    assert notation.laid_down(Action.CHI_R_RED, 14) == [12, 35]
    assert notation.laid_down(Action.CHI_L_RED, 21) == [36, 23]
    assert notation.laid_down(Action.PON_RED, 4) == [4, 34]


@pytest.mark.slow
def test_the_hint_for_a_drawn_tile_names_that_tile():
    with pytest.raises(InputError, match="tsumogiri 6p"):
        ENV.play(hands.start(0), "discard 6p")


@pytest.mark.slow
def test_whether_another_player_could_claim_a_tile_does_not_show():
    alone, rivalled = (after_a_five(MAY_CHI, other, NOTHING) for other in (NOTHING, MAY_PON))
    for state in alone, rivalled:
        assert (state.current_player, ENV.moves(state)) == (1, ["ron", "pass"])
    assert ENV.moves(play(rivalled, "pass")) == ["pon 5m 5m", "pass"]
    for state in play(alone, "pass"), play(rivalled, "pass", "pass"):
        assert (state.current_player, ENV.moves(state)) == (1, ["chi 3m 4m", "pass"])
        assert state.furiten_by_pass.tolist() == [False, True, False, False]
        assert play(state, "chi 3m 4m").meld_counts.tolist() == [0, 1, 0, 0]
        assert play(state, "pass").next_deck_ix == state.next_deck_ix - 1


@pytest.mark.slow
def test_two_players_may_win_one_tile_and_three_abort_the_hand():
    end = play(after_a_five(MAY_CHI, MAY_WIN, NOTHING), "ron", "ron")
    gains = (f"{100 * (score - 250):,}" for score in end.score[1:3])
    assert ENV.ending(end) == "Players 1 and 2 win {} and {} points by ron from player 0".format(
        *gains
    )
    state = play(after_a_five(MAY_CHI, MAY_WIN, MAY_WIN), "ron", "ron", "ron")
    assert ENV.moves(state) == ["abort"] and state.score.tolist() == [250] * 4
    end = play(state, "abort")
    assert ENV.ending(end) == "Abortive draw: three players call ron on one tile"
    assert same(end.deck, state.deck) and not end.rewards.any()


@pytest.mark.slow
def test_played_hands_keep_their_tiles_and_pay_their_scores():
    seen = set()
    for state, action, after in hands.decisions():
        assert same(after.rewards, after.score - state.score)
        assert all(jax.device_get(snapshot.soundness(after)).values())
        assert len(ENV.moves(state)) == len(hands.legal(state)) <= ENV.max_legal_actions
        seen.add(ENV.move_text(state, [action]).split()[0])
        if after.terminated:
            assert same(hands.step(after, Action.DUMMY), after.replace(rewards=np.zeros(4)))
    assert seen >= {"discard", "tsumogiri", "riichi", "ron", "tsumo", "chi", "pon", "kan", "pass"}


@pytest.mark.slow
def test_the_twin_of_a_hand_plays_out_as_its_twin():
    for state, action, after in hands.decisions(4):
        twin = jax.device_get(symmetry.swap(state))
        reached, expected = hands.step(twin, symmetry.swap_actions(action)), symmetry.swap(after)
        # mahjax also scores hands that are not complete, which means nothing.
        assert same(reached.replace(fan=expected.fan, fu=expected.fu), expected)
    assert not same(twin, state)


@pytest.mark.slow
def test_a_position_is_read_as_it_was_written_and_a_wrong_one_is_refused():
    for n in range(8):
        state = take(hands.sample(), n)
        text = ENV.dump(state)
        assert same(ENV.load(text), state)
    assert same(ENV.load("\ufeff" + text.upper().replace("\n", " \r\n\r\n")), state)
    wrong = {
        "": "must begin with",
        text.replace("version 1", "version 2"): "must begin with",
        text.replace("dealer", "banker"): "'dealer' is missing or wrong",
        text.replace("deck:", "deck: 1m"): "'deck' is missing or wrong",
        text.replace("dealer: ", "dealer: 999"): "'dealer' is missing or wrong",
        text + "luck: 1": "no field 'luck'",
        text.replace("hand_with_red 2:", "hand_with_red 2: 1m"): "too many|four of each",
        ENV.dump(state.replace(current_player=np.int32(4))): "no seat|too many|four of each",
    }
    for bad, message in wrong.items():
        with pytest.raises(InputError, match=message):
            ENV.load(bad)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_it_keeps_the_contract():
    envs_jax.check(ENV, games=8)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_both_backends_step_as_mahjaxs_own_game_does(backend):
    theirs = mahjax.make("red_mahjong", round_mode="single")
    their_step, their_init, key = jax.jit(theirs.step), jax.jit(theirs.init), jax.random.key(0)
    for seed in range(40):
        (states, actions), table = hands.played(seed), their_init(jax.random.key(seed))
        for state, action, after in zip(states, actions, states[1:], strict=False):
            both = table.legal_action_mask[Action.RON] & any(
                table.legal_action_mask & rules.IS_CALL
            )
            if action == Action.KYUUSHU or (both and action == Action.PASS):
                continue  # These two leave the table as it is.
            assert table.legal_action_mask[action] and table.current_player == state.current_player
            table = their_step(table, action, key)
            found = rules.from_mahjax(table, after.passed)
            if after.terminated:  # Then mahjax allows anything.
                found = found.replace(legal_action_mask=after.legal_action_mask)
            assert same(found, after)

    before, actions, after = (
        join([take(x, np.newaxis) for x in part])
        for part in zip(
            *((s, np.array(a, np.int32), z) for s, a, z in hands.decisions(2)), strict=True
        )
    )
    backend("gpu")
    assert same(jax.jit(jax.vmap(ENV.step))(before, actions), after)
