"""Tells the moves and the ending of a game of tactics in words."""

from collections.abc import Sequence

import numpy as np

from envs_jax.tactics import notation
from envs_jax.tactics.notation import Place
from envs_jax.tactics.state import SIDE_NAMES, TacticsState
from envs_jax.tactics.units import UNIT_NAMES

#: A side, and a place in its army.
Slot = tuple[int, int]


def standing(state: TacticsState) -> dict[Place, Slot]:
    """The living units, by where they stand."""
    slots = [(side, slot) for side, slot in np.argwhere(state.armies.hp).tolist()]
    return {notation.coordinates(state.armies.cell[s], state.grid.width): s for s in slots}


def tell(before: TacticsState, move: str, after: TacticsState, viewer: int) -> str:
    """Says what a move did, from the two positions."""
    origin, destination, *targets = notation.parse_move(move)
    units = standing(before)

    def name(slot: Slot) -> str:
        owner = "your" if slot[0] == viewer else f"{SIDE_NAMES[slot[0]]}'s"
        return f"{owner} {UNIT_NAMES[before.armies.kind[slot]]}"

    actor, lost = units[origin], before.armies.hp - after.armies.hp
    subject, spot = name(actor)[0].upper() + name(actor)[1:], "{},{}".format
    if origin == destination:
        journey = f"{subject} on {spot(*origin)}"
    else:
        journey = f"{subject} moved from {spot(*origin)} to {spot(*destination)}"
    if not targets:
        return f"{journey}{' waited' * (origin == destination)}."
    foe = units[targets[0]]
    blow = f"{journey}{' and' * (origin != destination)} dealt {lost[foe]} to {name(foe)}"
    if not after.armies.hp[foe]:
        return f"{blow}, which was destroyed."
    if not lost[actor]:
        return f"{blow}."
    fate = "" if after.armies.hp[actor] else f" and destroyed {name(actor)}"
    return f"{blow}, which struck back for {lost[actor]}{fate}."


def foretell(kind: int, hp: int, foe_kind: int, foe_hp: int, dealt: int, taken: int) -> str:
    """Says what an attack would do."""
    unit, foe = UNIT_NAMES[kind], UNIT_NAMES[foe_kind]
    fate = "is destroyed" if dealt == foe_hp else f"is left with {foe_hp - dealt} HP"
    blow = f"Deals {dealt} to the {foe}, which {fate}." if dealt else f"Does no harm to the {foe}."
    if not taken:
        return f"{blow} Your {unit} takes no damage."
    fate = "is destroyed" if taken == hp else f"is left with {hp - taken} HP"
    return f"{blow} Your {unit} takes {taken}, and {fate}."


def hp_sums(state: TacticsState) -> Sequence[str]:
    """Adds up each side's HP, unit by unit."""
    sums = []
    for kinds, hps in zip(state.armies.kind, state.armies.hp, strict=True):
        parts = [f"{UNIT_NAMES[kind]} {hp}" for kind, hp in zip(kinds, hps, strict=True) if hp]
        sums.append(f"{' + '.join(parts)} = {hps.sum()} HP" if parts else "0 HP")
    return sums
