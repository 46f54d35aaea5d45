"""The rules of tactics for someone who has read nothing, from the game's own tables."""

import functools

import jax
import numpy as np

from envs_jax.tactics import units
from envs_jax.tactics.state import TacticsState
from envs_jax.tactics.units import CANNON, FULL_HP, TERRAIN_NAMES, UNIT_NAMES
from plyzero.serve.scenes import Guide, Topic

_GAITS = ("planes", "vehicles", "infantry")
_CANNON = (
    "A cannon fires at a unit 2 or 3 steps away, over anything, but only if it has not moved. It "
    "never strikes back, and is never struck back."
)
_PALE = "A pale unit has had its action, or sits out the first turn."
_COVER = ", ".join(
    f"{cover} takes off {1 - 100 / (100 + cover * FULL_HP):.0%}"
    for cover in sorted({*units.DEFENCE.tolist()} - {0})
)
_TERMS = {
    "HP": "Hit points: a unit's life, and the strength of its blows. At 0 it is destroyed.",
    "pale": _PALE,
    "defence": "The cover that a cell gives to all but planes. It weakens a blow: for a unit "
    f"of {FULL_HP} HP, defence {_COVER}. A unit with less HP gains less.",
    "turn limit": "The number of turns that the game may last. Each side's turn counts as one.",
    "threshold": "At the turn limit, a lead of no more than this much HP is a draw.",
    "struck back": "A unit that survives an attack hits back with the HP that it has left.",
}


def guide(start: TacticsState) -> Guide:
    """The rules, with the limits of a game that begins at `start`."""
    lead = f"lead by {start.hp_threshold + 1} HP or more after turn {start.turn_limit}"
    goal = f"Destroy every enemy unit, or {lead}."
    turn = [
        "Each of your units acts once in a turn, in any order: it may move, and then attack or "
        "wait. The turn ends when the last one has acted.",
        "A unit passes through friends but not through enemies, and never diagonally.",
        f"{_PALE} On generated maps some of Red's do, to offset the first strike.",
    ]
    if np.any(start.armies.acted):
        goal += " The pale units sit out the first turn."
    fights = [
        "A unit attacks an enemy next to it. If that survives, it strikes back with the HP that it "
        "has left. A blow grows with the HP of the unit that deals it, and falls with the defence "
        "of the target's cell.",
        _CANNON,
        f"The table has the damage that each row deals to each column, at {FULL_HP} HP and with no "
        "defence.",
    ]
    damage = [(name, *map(str, row)) for name, row in zip(UNIT_NAMES, _damage(), strict=True)]
    terrain = [
        (name, str(units.DEFENCE[code]), *(str(c or "–") for c in units.ENTRY_COST[:, code]))
        for code, name in enumerate(TERRAIN_NAMES)
    ]
    moves = ", ".join(f"{n} {p}" for n, p in zip(UNIT_NAMES, units.MOVE_POINTS, strict=True))
    moving = [f"A unit pays for each cell that it enters, from its move points: {moves}."]
    verdict = (
        f"wins if its lead is above the threshold, which is {start.hp_threshold}. A lead of "
        f"{start.hp_threshold} or less is a draw"
        if start.hp_threshold
        else "wins, and equal HP is a draw"
    )
    end = (
        "A side with no units loses. Otherwise the game stops at the turn limit, which is "
        f"{start.turn_limit}. Then the side with more HP in all {verdict}."
    )
    topics = [
        Topic("A turn", turn),
        Topic("Fighting", fights, [("", *(f"{name[:3]}." for name in UNIT_NAMES)), *damage]),
        Topic("Terrain", moving, [("", "defence", *_GAITS), *terrain]),
        Topic("The end", [end]),
    ]
    terms = {name: about_unit(kind) for kind, name in enumerate(UNIT_NAMES)}
    terms |= {name: about_terrain(code) for code, name in enumerate(TERRAIN_NAMES)}
    return Guide(goal, topics, terms | _TERMS)


def about_unit(kind: int) -> str:
    """How a kind of unit moves, and what it is good against."""
    blows = sorted(zip(_damage()[kind], UNIT_NAMES, strict=True), key=lambda blow: -blow[0])
    hurts = ", ".join(f"{damage} to {name}" for damage, name in blows if damage)
    spared = ", ".join(name for damage, name in blows if not damage)
    gait = ("A plane", "A vehicle", "On foot")[units.GAIT[kind]]
    sentences = [
        f"{gait}, with {units.MOVE_POINTS[kind]} move points.",
        *[_CANNON] * (kind == CANNON),
    ]
    sentences.append(f"At {FULL_HP} HP it deals {hurts}{f'; none to {spared}' * bool(spared)}.")
    return " ".join(sentences)


def about_terrain(code: int) -> str:
    """What a kind of cell gives and costs."""
    if code == units.WALL:
        return "No unit can enter it. A cannon fires over it."
    costs = dict(zip(_GAITS, units.ENTRY_COST[:, code], strict=True))
    barred = " and ".join(gait for gait, cost in costs.items() if not cost)
    sentences = [f"Defence {units.DEFENCE[code]}."]
    sentences += [
        f"It costs {gait} {cost} move points." for gait, cost in costs.items() if cost > 1
    ]
    return " ".join(sentences + [f"{barred.capitalize()} cannot enter it."] * bool(barred))


@functools.cache
def _damage() -> list[list[int]]:
    """By attacker and target, at full HP and with no defence."""
    kinds = np.arange(len(UNIT_NAMES))
    return jax.device_get(units.hit(kinds[:, None], FULL_HP, kinds, FULL_HP, 0)).tolist()
