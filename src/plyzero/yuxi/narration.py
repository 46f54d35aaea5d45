"""Tells a move of Yuxi in words, from the chain's own account of what each effect did."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from envs_jax.yuxi import Yuxi, chain, notation
from envs_jax.yuxi.cards import MAX_COUNTER, MAX_POINTS, Card, Effect, Operation, Trigger, Weather
from envs_jax.yuxi.state import HAND_LIMIT, YuxiState
from envs_jax.yuxi.tables import NO_CARD

OTHER = "the agent"
_COUNTERS = {
    Operation.BOOST: "points",
    Operation.ARMOR: "armor",
    Operation.MONEY: "money",
    Operation.CHARGE: "charge",
    Operation.REST: "rest",
    Operation.DELAY: "cd",
}
_CAUSES = {
    Trigger.PLAY: "",
    Trigger.ARRIVAL: "in answer, ",
    Trigger.CAST: "after the spell, ",
    Trigger.TIMER: "on its timer, ",
    Trigger.HURT: "being hurt, ",
    Trigger.DEATH: "as it died, ",
    Trigger.CHARGED: "at full charge, ",
}


def tell(env: Yuxi, state: YuxiState, move: str, viewer: int) -> str:
    """Says what a legal move of `state` does. Of hidden cards it reads only the viewer's own."""
    mover, (name, cell, depth) = int(state.current_player), notation.parse_move(move)
    who = "You" if mover == viewer else OTHER.capitalize()
    if depth and mover != viewer:
        return f"{who} swapped a card."
    if depth:
        return f"{who} swapped {name} for {env.cards[state.decks[mover, depth - 1]].name}."
    if not name:
        deed = "ended the turn" if state.main_played or state.quick_played else "passed"
        card, place = NO_CARD, 0
    else:
        card = next(int(card) for card in state.hands[mover] if env.cards[card].name == name)
        deed = f"{'played' if env.cards[card].is_unit else 'cast'} {name} on {cell}"
        place = notation.cell_names(env.board).index(cell)
    story = _Story(env, state, card, place, viewer).sentences()
    if name:
        # An effect with a target may still change nothing, as when it draws for a full hand.
        idle = _idle_effects(env, state, card, place) if story else _on_play(env.cards[card])
        if idle:
            cause = "it is frozen, so " * _freezes(env.cards[card], state, place)
            story.insert(0, _sentence(f"{cause}{_subject(env.cards[card], idle)} did nothing"))
    return " ".join(f"{sentence}." for sentence in [f"{who} {deed}", *story])


def foretell(env: Yuxi, state: YuxiState, card: int, cell: int) -> tuple[str, str]:
    """A note for a cell on which a card would lose an effect, and what the note means."""
    played = env.cards[card]
    if played.effects and _freezes(played, state, cell):
        return "frozen", "On ice it is frozen, and loses every effect, even “When played”."
    if not (idle := _idle_effects(env, state, card, cell)):
        return "", ""
    note = "no effect" if idle == _on_play(played) else "half"
    return note, f"On a cell marked “{note}”, {_subject(played, idle)} would do nothing."


def listed(words: Sequence[str]) -> str:
    """Joins words as in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _freezes(card: Card, state: YuxiState, cell: int) -> bool:
    return card.is_unit and int(state.cells.weather[cell]) == Weather.ICE


def _on_play(card: Card) -> list[int]:
    """The slots of the effects that playing the card sets off."""
    return [slot for slot, effect in enumerate(card.effects) if effect.trigger is Trigger.PLAY]


def _idle_effects(env: Yuxi, state: YuxiState, card: int, cell: int) -> list[int]:
    """Those of them that meet ice, fail their condition or find no target."""
    if not (slots := _on_play(env.cards[card])):
        return []
    acted = np.asarray(_itemize(env, state, np.int32(card), np.int32(cell)).acted)
    source = cell if env.cards[card].is_unit else len(state.units)
    return [slot for slot in slots if not acted[slot] >> source & 1]


def _subject(card: Card, idle: Sequence[int]) -> str:
    """Names some of the effects that playing the card sets off."""
    if len(idle) < len(_on_play(card)):
        return f"its {('first', 'second')[idle[0]]} effect"
    return f"its “When played” effect{'s' * (len(idle) > 1)}" if card.is_unit else "it"


@jax.jit
def _itemize(env: Yuxi, state: YuxiState, card: Array, cell: Array) -> chain.Trace:
    event = chain.Event(state.current_player, card, cell, ends_turn=card == NO_CARD)
    return chain.resolve(env.board, env.tables, state.cells, event, itemized=True)[2]


class _Deed(NamedTuple):
    """One effect that did something in a wave."""

    source: int  # a cell, or the number of cells for the spell
    effect: Effect
    changes: np.ndarray  # [operations, cells]
    draws: np.ndarray  # by player


class _Story:
    """The sentences of one chain. Each wave is told in the order in which the rules apply it."""

    def __init__(self, env: Yuxi, state: YuxiState, played: int, cell: int, viewer: int) -> None:
        """`played` is a card, or `NO_CARD` for the end of the turn."""
        self._trace = jax.device_get(_itemize(env, state, np.int32(played), np.int32(cell)))
        self._viewer, self._told = viewer, list[str]()
        self._cell_names = notation.cell_names(env.board)
        self._cards = {n: env.cards[c] for n, c in enumerate(self._trace.sources) if c != NO_CARD}
        assert self._trace.waves is not None
        camps = [*self._trace.waves.before.camp[0], state.current_player]
        copies = Counter(card.name for card in self._cards.values())
        self._names = {
            n: "your " * int(camps[n] == viewer and card.is_unit)
            + card.name
            + (f" on {self._cell_names[n]}" if copies[card.name] > 1 else "")
            for n, card in self._cards.items()
        }
        held, left = (np.sum(pile != NO_CARD, axis=1) for pile in (state.hands, state.decks))
        held[state.current_player] -= played != NO_CARD
        self._may_draw = np.minimum(HAND_LIMIT - held, left)
        # For each unit harmed in this wave, the last sentence that says so, if it ends on its name.
        self._last_harm: dict[int, int | None] = {}

    def sentences(self) -> list[str]:
        present = self._trace.sources[:-1] != NO_CARD
        for number in range(chain.WAVES):
            wave = jax.tree.map(lambda field, n=number: field[n], self._trace.waves)
            self._tell_wave(wave, present)
            present = wave.present
        return self._told

    def _tell_wave(self, wave: chain.Wave, present: np.ndarray) -> None:
        self._last_harm.clear()
        deeds = self._deeds(wave)
        eaten = sum((deed.changes[Operation.EAT] for deed in deeds), np.zeros_like(present)) > 0
        stayed = np.flatnonzero(present & ~eaten).tolist()
        counters = {field: np.array(getattr(wave.before, field)) for field in _COUNTERS.values()}
        overflowing = self._hold_to_ranges(deeds, counters, stayed)
        for deed in deeds:
            if deed.effect.operation is Operation.EAT:
                self._tell_meal(deed)
        for deed in deeds:
            self._tell_counters(deed)
        for cell in overflowing:
            self._say(f"{self._names[cell]} was left with {counters['money'][cell]} money")
        self._tell_damage(wave, deeds, counters, stayed)
        self._tell_wear(wave, counters, stayed)
        self._tell_deaths(wave, [cell for cell in stayed if not wave.present[cell]])
        self._tell_weather(wave, deeds)
        for deed in deeds:
            self._tell_draws(deed)

    def _deeds(self, wave: chain.Wave) -> list[_Deed]:
        """Those of the card that was played come first."""
        deeds = []
        for number in np.flatnonzero(wave.changes.any(axis=(1, 2)) | wave.draws.any(axis=1)):
            slot, source = divmod(int(number), len(self._trace.sources))
            effect = self._cards[source].effects[slot]
            changes, draws = np.array(wave.changes[number]), np.array(wave.draws[number])
            deeds.append(_Deed(source, effect, changes, draws))
        return sorted(deeds, key=lambda deed: (deed.effect.trigger, deed.source))

    def _hold_to_ranges(
        self, deeds: Sequence[_Deed], counters: dict[str, np.ndarray], stayed: Sequence[int]
    ) -> list[int]:
        """Adds the changes to `counters`, and cuts from the deeds whatever did not fit.

        A theft is left whole, since it has two ends. Returns the cells where one did not fit.
        """
        overflowing, gone = [], np.setdiff1d(np.arange(len(self._cell_names)), stayed)
        for deed in deeds:  # Nothing more happens to a unit that is eaten, though it can be robbed.
            deed.changes[: Operation.STEAL, gone] = 0
        for operation, field in _COUNTERS.items():
            for cell in stayed:
                total = counters[field][cell] + sum(d.changes[operation, cell] for d in deeds)
                least, most = 0, MAX_POINTS if operation is Operation.BOOST else MAX_COUNTER
                if operation is Operation.MONEY:
                    total -= sum(deed.changes[Operation.STEAL, cell] for deed in deeds)
                elif operation is Operation.DELAY:
                    least, most = (1, most) if self._cards[cell].period else (0, 0)
                counters[field][cell] = min(max(total, least), most)
                excess = total - counters[field][cell]
                for deed in reversed(deeds):
                    change = deed.changes[operation, cell]
                    if change * excess > 0 and deed.effect.operation is not Operation.STEAL:
                        cut = min(change, excess, key=abs)
                        deed.changes[operation, cell], excess = change - cut, excess - cut
                overflowing += [cell] * bool(excess)
        return overflowing

    def _tell_meal(self, deed: _Deed) -> None:
        meal = f"ate {self._listed(np.flatnonzero(deed.changes[Operation.EAT]))}"
        gain = deed.changes[Operation.BOOST].sum()
        self._say_of(deed, f"{meal}, and gained {_points(gain)}" if gain else meal)

    def _tell_counters(self, deed: _Deed) -> None:
        operation = deed.effect.operation
        if operation not in (*_COUNTERS, Operation.STEAL):
            return
        for amount, cells in _by_amount(deed.changes[operation]):
            size, whom = abs(amount), self._listed(cells, deed.source)
            word = "money" if operation is Operation.STEAL else _COUNTERS[operation]
            much = _points(size) if operation is Operation.BOOST else f"{size} {word}"
            if operation is Operation.DELAY:
                timer = "its timer" if whom == "itself" else f"the timer of {whom}"
                self._say_of(deed, f"{'delayed' if amount > 0 else 'hastened'} {timer} by {size}")
            elif operation is Operation.STEAL:
                self._say_of(deed, f"stole {much} from {whom}")
            elif whom == "itself":
                self._say_of(deed, f"{'gained' if amount > 0 else 'lost'} {much}")
            else:
                self._say_of(
                    deed, f"gave {much} to {whom}" if amount > 0 else f"took {much} from {whom}"
                )

    def _tell_damage(
        self,
        wave: chain.Wave,
        deeds: Sequence[_Deed],
        counters: dict[str, np.ndarray],
        stayed: Sequence[int],
    ) -> None:
        blows: dict[int, list[int]] = {cell: [] for cell in stayed}

        def note(amount: int, cells: Sequence[int], source: int | None = None) -> None:
            ends_on_name = len(cells) == 1 and source not in cells
            for cell in cells:
                blows[cell].append(amount)
                self._last_harm[cell] = len(self._told) - 1 if ends_on_name else None

        for deed in deeds:
            for amount, cells in _by_amount(deed.changes[Operation.DAMAGE]):
                self._say_of(deed, f"dealt {amount} to {self._listed(cells, deed.source)}")
                note(amount, cells, deed.source)
        if struck := [c for c in stayed if blows[c] and wave.before.weather[c] == Weather.THUNDER]:
            self._say(f"thunder dealt 1 more to {self._listed(struck)}")
            note(1, struck)
        for cell, amounts in blows.items():
            stopped = min(sum(amounts), counters["armor"][cell])
            counters["armor"][cell] -= stopped
            counters["points"][cell] = max(counters["points"][cell] - sum(amounts) + stopped, 0)
            if stopped and wave.present[cell]:
                if len(amounts) == 1 and (sentence := self._last_harm[cell]) is not None:
                    self._told[sentence] += f", whose armor took {stopped}"
                else:
                    self._say(f"the armor of {self._names[cell]} took {stopped}")

    def _tell_wear(
        self, wave: chain.Wave, counters: dict[str, np.ndarray], stayed: Sequence[int]
    ) -> None:
        """What no effect accounts for is the weather's doing, as a turn ends."""
        for cell in stayed:
            armor, points = (
                counters[f][cell] - getattr(wave.after, f)[cell] for f in ("armor", "points")
            )
            if lost := [f"{armor} armor"] * bool(armor) + [_points(points)] * bool(points):
                self._say(f"erosion took {listed(lost)} from {self._names[cell]}")
                self._last_harm[cell] = len(self._told) - 1
        if charged := [c for c in stayed if wave.after.charge[c] > counters["charge"][c]]:
            self._say(f"thunder gave 1 charge to {self._listed(charged)}")

    def _tell_deaths(self, wave: chain.Wave, dead: Sequence[int]) -> None:
        for broke, fate in (False, "died"), (True, "died for want of armor, being brittle"):
            apart = []
            for cell in (cell for cell in dead if (wave.after.points[cell] > 0) == broke):
                if (sentence := self._last_harm.get(cell)) is None:
                    apart.append(cell)
                else:
                    self._told[sentence] += f", which {fate}"
            if apart:
                self._say(f"{self._listed(apart)} {fate}")

    def _tell_weather(self, wave: chain.Wave, deeds: Sequence[_Deed]) -> None:
        untold = wave.after.weather != wave.before.weather
        for deed in deeds:
            made = untold & (deed.changes[Operation.WEATHER] == wave.after.weather + 1)
            if made.any():
                untold &= ~made
                cells = listed([self._cell_names[cell] for cell in np.flatnonzero(made)])
                weather = deed.effect.weather
                change = f"set {weather.name.lower()}" if weather else "cleared the weather"
                self._say_of(deed, f"{change} on {'the whole board' if made.all() else cells}")

    def _tell_draws(self, deed: _Deed) -> None:
        drawn = np.minimum(deed.draws, self._may_draw)
        self._may_draw -= drawn
        for player in np.flatnonzero(drawn):
            cards = "a card" if drawn[player] == 1 else f"{drawn[player]} cards"
            self._say_of(deed, f"let {'you' if player == self._viewer else OTHER} draw {cards}")

    def _listed(self, cells: Sequence[int] | np.ndarray, source: int | None = None) -> str:
        return listed(["itself" if cell == source else self._names[cell] for cell in cells])

    def _say_of(self, deed: _Deed, predicate: str) -> None:
        if deed.effect.trigger is Trigger.PLAY and all(s.startswith("It ") for s in self._told):
            self._say(f"it {predicate}")
        else:
            self._say(f"{_CAUSES[deed.effect.trigger]}{self._names[deed.source]} {predicate}")

    def _say(self, sentence: str) -> None:
        self._told.append(_sentence(sentence))


def _by_amount(changes: np.ndarray) -> list[tuple[int, list[int]]]:
    """Groups the cells that changed by how much they did."""
    amounts = sorted(set(changes.tolist()) - {0}, reverse=True)
    return [(amount, np.flatnonzero(changes == amount).tolist()) for amount in amounts]


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def _points(number: int) -> str:
    return f"{number} point{'s' * int(number != 1)}"
