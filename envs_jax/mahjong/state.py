"""The state of a hand: the fields of mahjax's that matter within one hand, under its names."""

from jax import Array

from envs_jax.core import State

PLAYERS = 4


class MahjongState(State):
    """A tile is one of 37: the 34 kinds, and then the three red fives. -1 is none."""

    # What only its own player knows. Each has a row for each player.
    hand_with_red: Array  # int8[4, 37]: how many of each tile are concealed
    legal_action_mask: Array  # bool[4, 87]; the claims on a discard wait here for their turn
    can_win: Array  # bool[4, 34]: the kinds that complete the hand
    furiten_by_discard: Array
    furiten_by_pass: Array

    # What nobody knows.
    deck: Array  # int8[136]: the dead wall, and then the live wall, which is drawn from its end
    ura_dora_indicators: Array  # int8[5]
    # mahjax scores ahead: a win on the latest tile, and on the next of the wall. Each is [4, 2].
    has_yaku: Array
    fan: Array
    fu: Array

    # What the player who drew it knows.
    last_draw: Array

    # What all know of each player.
    melds: Array  # uint16[4, 4], which `mahjax.Meld` reads
    meld_counts: Array
    pon: Array  # int32[4, 34]: where each called triplet lies, so that a kan can be added to it
    n_kan: Array
    is_hand_concealed: Array
    river: Array  # uint16[4, 24]: the discards, which `mahjax.River` reads
    discard_counts: Array
    has_nagashi_mangan: Array
    riichi_declared: Array  # until the discard that goes with it has passed
    riichi: Array
    double_riichi: Array
    ippatsu: Array
    passed: Array  # bool[4, 34]: the kinds discarded since a player's riichi. This one is ours.
    seat_wind: Array
    score: Array  # in hundreds of points
    has_won: Array
    pending_rewards: Array  # what rons of one tile have paid, which a third takes back

    # What all know of the table.
    dealer: Array
    dora_indicators: Array  # int8[5]
    n_kan_doras: Array
    next_deck_ix: Array
    last_deck_ix: Array
    kyotaku: Array  # riichi sticks
    pending_kyotaku: Array
    last_player: Array  # who discarded last
    target: Array  # the tile that may be claimed
    kan_declared: Array
    can_after_kan: Array
    is_haitei: Array
