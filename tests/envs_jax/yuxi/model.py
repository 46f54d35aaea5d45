"""A slow, obvious model of Yuxi's rules. It shares only the cards' vocabulary with the game.

A cell is `(column, row)` from 0. A move is `("play", card id, cell)`, `("swap", card id, depth)`
or `("end",)`. A player declines the exchange by making any other move.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from envs_jax.yuxi.cards import (
    Aim,
    Area,
    Card,
    Condition,
    Kind,
    Multiplier,
    Operation,
    Pick,
    Side,
    Trait,
    Trigger,
    Weather,
)

COUNTERS = {
    Operation.BOOST: "points",
    Operation.ARMOR: "armor",
    Operation.MONEY: "money",
    Operation.CHARGE: "charge",
    Operation.REST: "rest",
    Operation.DELAY: "cd",
}


@dataclass(eq=False)
class Piece:
    """A unit on the board, one that has just left it, or a spell as it resolves."""

    id: int
    card: Card
    camp: int
    cell: tuple[int, int]
    points: int = 0
    armor: int = 0
    cd: int = 0
    money: int = 0
    charge: int = 0
    rest: int = 0


class Plan:
    """All that one wave's effects will do, read before any of it is done."""

    def __init__(self):
        self.eaten = set()
        self.changes = defaultdict(Counter)
        self.damage = Counter()
        self.weather = {}
        self.draws = []


class Game:
    def __init__(self, board, cards, decks, first, exchange=False):
        """`decks` holds each player's shuffled card ids, top first."""
        self.board, self.cards, self.first, self.exchange = board, cards, first, exchange
        self.cells = [(x, y) for y in range(board.rows) for x in range(board.columns)]
        self.units = {}
        self.weather = dict.fromkeys(self.cells, Weather.CLEAR)
        self.decks = [list(deck) for deck in decks]
        self.hands, self.graves = [[], []], [[], []]
        self.turns = []  # the cards played in each finished turn
        self.ending = None
        self.acted = set()  # (card id, effect number) of each effect that has done something
        for player in (0, 1):
            for _ in range(4):
                self.draw(player)
        self.begin_turn(first)

    # Turns.

    def draw(self, player):
        if self.decks[player] and len(self.hands[player]) < 7:
            self.hands[player] = sorted([*self.hands[player], self.decks[player].pop(0)])

    def begin_turn(self, player):
        self.mover, self.played = player, []
        self.draw(player)
        self.exchanging = bool(self.exchange and self.hands[player] and self.decks[player])

    def moves(self):
        if self.ending:
            return []
        hand = sorted(set(self.hands[self.mover]))
        depths = range(min(2, len(self.decks[self.mover])) if self.exchanging else 0)
        swaps = [("swap", card, depth) for card in hand for depth in depths]
        plays = [("play", card, cell) for card in hand for cell in self.positions(card)]
        return [*swaps, *plays, ("end",)]

    def positions(self, number):
        card = self.cards[number]
        quick = Trait.QUICK in card.traits
        alike = sum((Trait.QUICK in other.traits) == quick for other in self.played)
        if alike >= (2 if quick else 1):
            return []
        if card.is_unit:
            return [cell for cell in self.cells if cell not in self.units]
        if card.aim is Aim.CELL:
            return self.cells
        side = {Aim.UNIT: Side.ANY, Aim.ALLY: Side.ALLY, Aim.ENEMY: Side.ENEMY}[card.aim]
        return [
            unit.cell
            for unit in self.units.values()
            if is_on(side, unit, self.mover) and not self.hidden(unit, self.mover)
        ]

    def make(self, move):
        self.exchanging = False
        match move:
            case ("play", card, cell):
                self.play(card, cell)
            case ("swap", card, depth):
                hand, deck = self.hands[self.mover], self.decks[self.mover]
                hand[hand.index(card)], deck[depth] = deck[depth], card
                hand.sort()
            case ("end",):
                self.end_turn()

    def play(self, number, cell):
        card = self.cards[number]
        self.hands[self.mover].remove(number)
        self.played.append(card)
        piece = Piece(number, card, self.mover, cell, card.points, card.armor, card.period)
        events = [(piece, Trigger.PLAY)]
        if card.is_unit:
            self.units[cell] = piece
            events += [(unit, Trigger.ARRIVAL) for unit in self.units_in(Area.RING, cell)]
        else:
            self.graves[self.mover].append(number)
            events += [(unit, Trigger.CAST) for unit in self.units_of(self.mover)]
        self.chain(events, played=cell)

    def end_turn(self):
        events = []
        for unit in self.units_of(self.mover):
            if unit.card.period and not self.asleep(unit):
                unit.cd -= 1
                if unit.cd == 0:
                    unit.cd = unit.card.period
                    events.append((unit, Trigger.TIMER))
        self.chain(events, played=None)
        for unit in self.units_of(self.mover):
            unit.rest = max(0, unit.rest - 1)
        self.turns.append(self.played)
        if len(self.units) == len(self.cells):
            self.ending = "full"
        elif self.turns[-2:] == [[], []]:
            self.ending = "passes"
        elif len(self.turns) == 2 * self.board.round_limit:
            self.ending = "limit"
        else:
            self.begin_turn(1 - self.mover)

    # Scores.

    def score(self, player):
        total = 0
        for unit in self.units_of(player):
            doubled = Trait.MISTY in unit.card.traits and self.weather[unit.cell] is Weather.FOG
            total += unit.points * (2 if doubled else 1) + unit.money
        return total

    def results(self, die):
        """Player 0's reward under each face of the die, which goes to first, second or none."""
        holder = {"first": self.first, "second": 1 - self.first, "none": None}[die]
        sign = {0: 1, 1: -1, None: 0}[holder]
        leads = [self.score(0) - self.score(1) + sign * face for face in range(1, 7)]
        return [(lead > 0) - (lead < 0) for lead in leads]

    # Reading the board.

    def units_of(self, player):
        return [unit for unit in self.units.values() if unit.camp == player]

    def units_in(self, area, origin, played=None):
        return [unit for cell, unit in self.units.items() if covers(area, origin, played, cell)]

    def asleep(self, piece):
        return piece.card.is_unit and (piece.rest > 0 or self.weather[piece.cell] is Weather.ICE)

    def hidden(self, unit, viewer):
        return unit.camp != viewer and self.weather[unit.cell] is Weather.FOG

    def allies_in_ring(self, source, title):
        ring = self.units_in(Area.RING, source.cell)
        return sum(unit.camp == source.camp and title in unit.card.titles for unit in ring)

    def holds(self, effect, source):
        match effect.condition:
            case Condition.ALWAYS:
                return True
            case Condition.WEATHER:
                return self.weather[source.cell] is effect.condition_weather
            case Condition.ALLIES:
                return self.allies_in_ring(source, effect.condition_title) >= effect.condition_count
            case Condition.ENEMIES:
                ring = self.units_in(Area.RING, source.cell)
                return sum(unit.camp != source.camp for unit in ring) >= effect.condition_count
            case Condition.MONEY:
                return source.money >= effect.condition_count
            case Condition.BEHIND:
                return self.score(source.camp) < self.score(1 - source.camp)

    def amount(self, effect, source):
        times = 1
        if effect.multiplier is Multiplier.ALLIES:
            times = self.allies_in_ring(source, effect.multiplier_title)
        elif effect.multiplier is Multiplier.MONEY:
            times = source.money
        return effect.amount * min(times, 3)

    def targets(self, effect, source, played, amount):
        units = self.units_in(effect.area, source.cell, played)
        units = [unit for unit in units if is_on(effect.side, unit, source.camp)]
        if effect.title is not None:
            units = [unit for unit in units if effect.title in unit.card.titles]
        if effect.operation is Operation.EAT:
            units = [unit for unit in units if unit is not source and edible(unit, amount)]
        if effect.pick is Pick.ALL:
            return units
        units = [unit for unit in units if not self.hidden(unit, source.camp)]
        extreme = max if effect.pick is Pick.STRONGEST else min
        best = extreme((unit.points for unit in units), default=None)
        return [unit for unit in units if unit.points == best]

    # Resolution.

    def chain(self, events, played):
        """`played` is the cell just chosen, or None at turn end."""
        events = self.wave(events, played, turn_end=played is None)
        for _ in range(2):
            for unit in self.units.values():
                if 0 < unit.card.threshold <= unit.charge:
                    events.append((unit, Trigger.CHARGED))
            events = self.wave(events, played, turn_end=False)

    def wave(self, events, played, turn_end):
        """Returns the hurt and death events that the next wave reads."""
        events = [(source, trigger) for source, trigger in events if not self.asleep(source)]
        plan = Plan()
        for source, trigger in events:
            for number, effect in enumerate(source.card.effects):
                fires = effect.trigger is trigger and self.holds(effect, source)
                if fires and self.read(effect, source, played, plan):
                    self.acted.add((source.id, number))
        for source, trigger in events:
            if trigger is Trigger.CHARGED:
                source.charge = 0
        for unit in plan.eaten:
            self.bury(unit)
        for unit in self.units.values():
            if unit in plan.changes:
                add_and_clamp(unit, plan.changes[unit])
        hurt = [unit for unit in self.units.values() if plan.damage[unit] > 0]
        for unit in hurt:
            damage = plan.damage[unit] + (self.weather[unit.cell] is Weather.THUNDER)
            absorbed = min(unit.armor, damage)
            unit.armor -= absorbed
            unit.points -= damage - absorbed
        if turn_end:
            self.endure_weather()
        dead = [unit for unit in self.units.values() if is_dead(unit)]
        for unit in dead:
            self.bury(unit)
        self.weather.update(plan.weather)
        for player in plan.draws:
            self.draw(player)
        survivors = [(unit, Trigger.HURT) for unit in hurt if unit not in dead]
        return survivors + [(unit, Trigger.DEATH) for unit in dead]

    def read(self, effect, source, played, plan):
        """Adds one effect to the plan, and returns whether it reached anything."""
        amount = self.amount(effect, source)
        if effect.operation is Operation.DRAW:
            plan.draws += [source.camp] * amount
            return amount > 0
        if effect.operation is Operation.WEATHER:
            cells = [cell for cell in self.cells if covers(effect.area, source.cell, played, cell)]
            for cell in cells:
                plan.weather[cell] = max(plan.weather.get(cell, Weather.CLEAR), effect.weather)
            return bool(cells)
        targets = self.targets(effect, source, played, amount)
        for unit in targets:
            if effect.operation is Operation.DAMAGE:
                plan.damage[unit] += amount
            elif effect.operation is Operation.EAT:
                plan.eaten.add(unit)
                meal = unit.points * (2 if Trait.TASTY in unit.card.traits else 1)
                plan.changes[source]["points"] += meal
            elif effect.operation is Operation.STEAL:
                if unit is not source:
                    plan.changes[unit]["money"] -= min(amount, unit.money)
                    plan.changes[source]["money"] += min(amount, unit.money)
            else:
                plan.changes[unit][COUNTERS[effect.operation]] += amount
        if effect.operation is Operation.STEAL:
            targets = [unit for unit in targets if unit is not source and unit.money]
        return bool(targets and amount)

    def endure_weather(self):
        for unit in self.units_of(self.mover):
            if self.weather[unit.cell] is Weather.THUNDER:
                unit.charge = min(9, unit.charge + 1)
            elif self.weather[unit.cell] is Weather.EROSION:
                unit.armor = max(0, unit.armor - 1)
                unit.points -= 1

    def bury(self, unit):
        del self.units[unit.cell]
        self.graves[unit.camp].append(unit.id)


def covers(area, origin, played, cell):
    across, down = abs(cell[0] - origin[0]), abs(cell[1] - origin[1])
    match area:
        case Area.HERE:
            return cell == origin
        case Area.CROSS:
            return across + down == 1
        case Area.PLUS:
            return across + down <= 1
        case Area.RING:
            return max(across, down) == 1
        case Area.LINE:
            return (across == 0) != (down == 0)
        case Area.BOARD:
            return True
        case Area.PLAYED:
            return cell == played


def is_on(side, unit, player):
    return side is Side.ANY or (unit.camp == player) == (side is Side.ALLY)


def edible(unit, amount):
    return unit.card.kind is Kind.ROLE and unit.armor == 0 and unit.points <= amount


def is_dead(unit):
    return unit.points <= 0 or (Trait.BRITTLE in unit.card.traits and unit.armor == 0)


def add_and_clamp(unit, changes):
    unit.points = min(99, unit.points + changes["points"])
    for counter in ("armor", "money", "charge", "rest"):
        setattr(unit, counter, min(9, max(0, getattr(unit, counter) + changes[counter])))
    if unit.card.period:
        unit.cd = min(9, max(1, unit.cd + changes["cd"]))
