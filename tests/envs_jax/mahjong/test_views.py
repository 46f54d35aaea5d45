"""What a player observes, is shown and chooses, and that nothing hidden has a part in it."""

import re

import jax
import numpy as np
import pytest
from mahjax import Action, Hand
from mahjax.red_mahjong.shanten import Shanten

from envs_jax.mahjong import belief, notation, outlook, render, shanten, snapshot
from plyzero.agents.batching import join, size_of, take
from plyzero.search.slots import legal_slots
from tests.envs_jax.mahjong import hands
from tests.envs_jax.mahjong.hands import ENV, same

pytestmark = pytest.mark.slow
OF_OTHERS = "hand_with_red", "legal_action_mask", "can_win", "furiten_by_discard", "furiten_by_pass"
OF_NOBODY = "deck", "ura_dora_indicators", "has_yaku", "fan", "fu"
HAND = "3m 4m 2p 3p 4p 6p 7p 8p 2s 2s 2s 8s 8s red"
observe = jax.jit(jax.vmap(ENV.observe))
resample = jax.jit(jax.vmap(ENV.resample_hidden, (0, None)))


@jax.jit
def describe(states):
    return jax.vmap(ENV.describe_actions)(states, legal_slots(ENV, states, 17).actions)


def scrambled(states, viewers):
    """Puts noise in all that the viewers may not know, with no care for what could be."""
    rng, count = np.random.default_rng(0), size_of(states)

    def noise(name):
        return rng.integers(3, size=getattr(states, name).shape).astype(getattr(states, name).dtype)

    changes = {name: noise(name) for name in (*OF_OTHERS, *OF_NOBODY)}
    for name in OF_OTHERS:
        changes[name][np.arange(count), viewers] = getattr(states, name)[np.arange(count), viewers]
    moves, claims = viewers == states.current_player, states.target >= 0
    changes["last_draw"] = np.where(
        moves & ~claims | (states.last_draw < 0), states.last_draw, noise("last_draw")
    )
    # Who else is asked about a discard is a secret too.
    other = np.where((states.current_player + 1) % 4 == viewers, 2, 1) + states.current_player
    changes["current_player"] = np.where(claims & ~moves, other % 4, states.current_player).astype(
        "i4"
    )
    return states.replace(**changes)


@pytest.mark.parametrize("seat", range(4))
def test_a_player_observes_and_is_shown_nothing_hidden(seat):
    states = hands.sample()
    viewers = (states.current_player + seat) % 4
    others = scrambled(states, viewers)
    assert same(observe(states, viewers), observe(others, viewers))
    assert not same(observe(states, (viewers + 1) % 4), observe(others, (viewers + 1) % 4))
    for n, viewer in enumerate(viewers[:16].tolist()):
        assert ENV.render(take(states, n), viewer) == ENV.render(take(others, n), viewer)


def test_an_onlooker_cannot_tell_a_claim_from_the_next_draw():
    """The player opposite the next to draw looks on while somebody declines, and afterwards."""
    declined = [
        (asked, drawn)
        for asked, action, drawn in hands.decisions()
        if action == Action.PASS and drawn.target < 0 and not drawn.terminated
        if asked.current_player != (drawn.current_player + 2) % 4
        if (asked.riichi == drawn.riichi).all()
    ]
    chosen = [declined[n % len(declined)] for n in range(size_of(hands.sample()))]
    asked, drawn = (join([take(s, np.newaxis) for s in own]) for own in zip(*chosen, strict=True))
    viewers = (drawn.current_player + 2) % 4
    assert same(observe(asked, viewers), observe(drawn, viewers))
    for n, viewer in enumerate(viewers[:8].tolist()):
        assert ENV.render(take(asked, n), viewer) == ENV.render(take(drawn, n), viewer)


def test_a_tile_that_a_player_may_win_is_not_counted_as_passed():
    wins = [s for s, _, _ in hands.decisions() if s.legal_action_mask[s.current_player, Action.RON]]
    assert any(state.riichi[state.current_player] for state in wins)
    view_of = jax.jit(outlook.view_of)
    for state in wins:
        assert not view_of(state, state.current_player).safe[0, notation.KIND_OF[state.target]]


def test_the_movers_choices_and_worlds_rest_on_nothing_hidden():
    states, key = hands.sample(), jax.random.key(0)
    others = scrambled(states, states.current_player)
    assert same(describe(states), describe(others))
    assert same(resample(states, key), resample(others, key))
    for n in range(size_of(states)):
        state, other = take(states, n), take(others, n)
        assert ENV.moves(state) == ENV.moves(other)
        assert hands.greedy(state, key) == hands.greedy(other, key)


def test_a_world_has_every_tile_and_ready_hands_in_riichi():
    states = hands.sample()
    worlds, again = (jax.device_get(resample(states, jax.random.key(seed))) for seed in (0, 1))
    assert same(observe(states, states.current_player), observe(worlds, states.current_player))
    assert (worlds.deck != again.deck).any(axis=1).all()
    assert states.riichi.sum() > 10 and worlds.can_win.any(axis=2)[states.riichi].all()
    for n in range(size_of(states)):
        assert all(jax.device_get(snapshot.soundness(take(worlds, n))).values())


def test_a_win_is_scored_again_as_mahjax_had_scored_it():
    wins = [s for s, action, _ in hands.decisions() if action in (Action.RON, Action.TSUMO)]
    states = join([take(state, np.newaxis) for state in wins])
    blank = states.replace(fan=0 * states.fan, fu=0 * states.fu)
    scored, movers = jax.jit(jax.vmap(belief._scored_ahead))(blank), states.current_player
    for name in "fan", "fu":
        ours, theirs = (getattr(s, name)[np.arange(len(wins)), movers, 0] for s in (scored, states))
        assert len(wins) > 4 and ours.tolist() == theirs.tolist()


def test_shanten_is_mahjaxs():
    rng, wall = np.random.default_rng(0), np.arange(136) // 4
    orphans = wall[np.isin(wall, [0, 8, 9, 17, 18, 26, *range(27, 34)])]
    walls, sizes = (wall, wall[:36], wall[72:], orphans), (1, 4, 7, 10, 13, 13, 13)
    drawn = [rng.choice(w, size, replace=False) for w in walls for size in sizes * 4]
    waiting = np.array([np.bincount(tiles, minlength=34) for tiles in drawn], np.int32)
    after = np.asarray(jax.jit(jax.vmap(lambda hand: shanten.after_each(hand, 1)))(waiting))
    fuller = np.minimum(waiting[:, None] + np.eye(34, dtype=np.int32), 4)
    forms = np.asarray(jax.jit(jax.vmap(jax.vmap(Shanten.detailed_number)))(fuller)) - 1
    # With a meld, only the regular form is left.
    expected = np.where(waiting.sum(axis=1, keepdims=True) == 13, forms.min(axis=2), forms[..., 0])
    assert same(after, np.where(waiting < 4, expected, shanten.IMPOSSIBLE))
    assert {-1, 0, 1, 2, 3, 4} <= set(after.ravel().tolist())


def test_the_features_of_a_known_hand():
    """It is ready for a 2m or a 5m without the red dragon, against a riichi that discarded a 4p."""
    states = jax.tree.map(np.array, hands.sample())
    state = hands.start(0)
    mover, rival = int(state.current_player), (int(state.current_player) + 1) % 4
    state = jax.tree.map(np.array, hands.with_hand(state, mover, HAND))
    state.riichi[rival], state.river[rival, 0], state.dora_indicators[0] = True, 12, 32
    state.legal_action_mask[mover] = np.pad(hands.counts(HAND) > 0, (0, 50))
    states = join([take(state, np.newaxis), take(states, slice(1, None))])

    items = 4 * np.asarray(observe(states, states.current_player).items[0])
    hand, _, _, _, dora, distance, acceptance, waits = items.T[:8]
    red = notation.NAMES.index("red")
    assert same(hand, Hand.to_34(jax.numpy.asarray(hands.counts(HAND))))
    assert np.flatnonzero(dora).tolist() == [red] and np.flatnonzero(waits).tolist() == [1, 4]
    assert (2 * distance[[red, 2]] - 1).tolist() == [0, 1] and 20 * acceptance[red] == 8

    found = take(jax.device_get(describe(states)), 0)
    danger = {
        notation.NAMES[a]: f[-7:-3] for a, f in zip(found.number, found.features, strict=True)
    }
    assert not danger["4p"].any()  # genbutsu
    assert danger["7p"][0] > 0 and danger["7p"][1] == 0 < danger["6p"][1]  # suji


def test_the_picture_has_the_viewers_hand_and_needs_no_special_font():
    state = take(hands.sample(), 0)
    viewer = int(state.current_player)
    picture, laid = ENV.render(state), render.lay_out(state, viewer)
    held = [t for t in laid if t.player == viewer and t.place.name in ("HAND", "DRAWN")]
    assert picture.isascii() and re.search(rf"Player {viewer}, (East|South|West|North)", picture)
    assert same(np.bincount([h.tile for h in held], minlength=37), state.hand_with_red[viewer])
    assert all('<rect x="{}" y="{}"'.format(*h.box) in picture for h in held)
    asked = next(s for s, _, _ in hands.decisions() if s.target >= 0)
    (offered,) = (t for t in render.lay_out(asked, int(asked.current_player)) if t.offered)
    assert offered.tile == asked.target
    assert re.search('<rect x="{}" y="{}"[^>]* stroke='.format(*offered.box), ENV.render(asked))
    with pytest.raises(ValueError, match="player must be from 0 to 3"):
        ENV.render(state, 4)
