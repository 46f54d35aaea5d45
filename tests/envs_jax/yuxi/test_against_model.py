"""The compiled game and the plain model play the same random games, decision by decision."""

import functools
import json
import random
from collections import Counter

import jax
import numpy as np
import pytest

import envs_jax
from envs_jax.yuxi import cards as c
from envs_jax.yuxi.files import read_cards
from envs_jax.yuxi.phrases import vocabulary
from envs_jax.yuxi.state import END_TURN, FIRST_CELL, FIRST_SWAP
from envs_jax.yuxi.tables import NO_CARD
from tests.envs_jax.yuxi import model

BATCH = 100


@jax.jit
def start(env, seeds):
    def one(seed):
        state = env.init(jax.random.key(seed))
        return state, env.legal_action_mask(state), env.scores(state)

    return jax.vmap(one)(seeds)


@functools.partial(jax.jit, static_argnums=4)
def advance(env, states, actions, seeds, rolled):
    def one(state, action, seed):
        state = env.step(state, action, jax.random.key(seed) if rolled else None)
        return state, env.legal_action_mask(state), env.scores(state)

    return jax.vmap(one)(states, actions, seeds)


def listed(pile):
    return [card for card in pile if card != NO_CARD]


class Follower:
    """One game of the model, which chooses the moves and says what the environment must show."""

    def __init__(self, env, state, exchange, die, rng):
        self.die, self.rng, self.columns = die, rng, env.board.columns
        piles = [listed(state["hands"][p]) + listed(state["decks"][p]) for p in (0, 1)]
        assert [tuple(sorted(pile)) for pile in piles] == [
            env.decks[number].cards for number in state["deck_numbers"]
        ]
        self.game = model.Game(env.board, env.cards, piles, state["starter"], exchange)
        self.half_made = None
        self.finished = False

    def decisions(self, move):
        if move == ("end",):
            return [END_TURN]
        kind, card, where = move
        slot = self.game.hands[self.game.mover].index(card)
        if kind == "swap":
            return [FIRST_SWAP + 2 * slot + where]
        return [slot, FIRST_CELL + where[1] * self.columns + where[0]]

    def compare(self, state):
        game = self.game
        for n, cell in enumerate(game.cells):
            unit = game.units.get(cell)
            expected = [NO_CARD, 0, 0, 0, 0, 0, 0, 0]
            if unit:
                expected = [unit.id, unit.camp, unit.points, unit.armor, unit.money]
                expected += [unit.cd, unit.charge, unit.rest]
            assert [state["units"][n], *state["attributes"][n]] == [*expected, game.weather[cell]]
        for player in (0, 1):
            assert listed(state["hands"][player]) == game.hands[player]
            assert listed(state["decks"][player]) == game.decks[player]
            gone = game.graves[player] + [unit.id for unit in game.units_of(player)]
            assert listed(state["played"][player]) == sorted(gone)
            assert state["scores"][player] == game.score(player)
        assert state["terminated"] == bool(game.ending)
        assert state["current_player"] == game.mover
        reward = 0
        if game.ending and not self.finished:
            results, roll = game.results(self.die), state["die_roll"]
            reward = results[roll - 1] if roll else sum(results) / 6
        assert abs(state["rewards"][0] - reward) + abs(state["rewards"][1] + reward) < 1e-6
        self.finished = bool(game.ending)

    def decide(self, mask):
        """Checks the legal decisions, and takes one."""
        legal = {action for action, allowed in enumerate(mask) if allowed}
        if self.finished:
            return min(legal)
        if self.half_made:
            moves, self.half_made = self.half_made, None
            assert legal == {self.decisions(move)[1] for move in moves}
            move = self.rng.choice(moves)
        else:
            moves = self.game.moves()
            assert legal == {self.decisions(move)[0] for move in moves}
            # Evenly among moves, turns would hardly ever be passed.
            move = ("end",) if self.rng.random() < 0.07 else self.rng.choice(moves)
            if move[0] == "play":
                self.half_made = [other for other in moves if other[:2] == move[:2]]
                return self.decisions(move)[0]
        action = self.decisions(move)[-1]
        self.game.make(move)
        return action


def by_game(states, masks, scores):
    fields = {**vars(jax.device_get(states)), "mask": masks, "scores": scores}
    fields["attributes"] = fields["attributes"].swapaxes(1, 2)
    columns = [np.asarray(column).tolist() for column in fields.values()]
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def play_both(board, exchange, die, rolled, games, seed, **files):
    """Returns the model's finished games. `rolled` is whether steps get a key for the die."""
    env = envs_jax.make(f"yuxi-{board}", exchange=exchange, die=die, **files)
    env.tables = jax.device_put(env.tables)
    rng, finished = random.Random(seed), []
    for _ in range(games // BATCH):
        seeds = np.array([rng.getrandbits(31) for _ in range(BATCH)], np.int32)
        states, masks, scores = start(env, seeds)
        rows = by_game(states, masks, scores)
        followers = [Follower(env, row, exchange, die, rng) for row in rows]
        actions = np.zeros(BATCH, np.int32)
        while not all(follower.finished for follower in followers):
            for n, (follower, row) in enumerate(zip(followers, rows, strict=True)):
                if not follower.finished:
                    follower.compare(row)
                    actions[n] = follower.decide(row["mask"])
            states, masks, scores = advance(env, states, actions.copy(), seeds + 1, rolled)
            rows = by_game(states, masks, scores)
        ends = jax.device_get(states)
        for n, follower in enumerate(followers):
            follower.compare(rows[n])  # A finished game has absorbed the steps since.
            assert bool(rows[n]["die_roll"]) == (rolled and die != "none")
            graves = json.loads(env.dump(jax.tree.map(lambda x, n=n: x[n], ends)))["graves"]
            assert [Counter(grave) for grave in graves] == [
                Counter(env.cards[card].name for card in grave) for grave in follower.game.graves
            ]
        finished += [follower.game for follower in followers]
    return finished


def invented_effect(rng, is_unit):
    def word(enum):
        return rng.choice(list(vocabulary(enum)))

    title = rng.choice(["wild", "pet"])
    trigger = word(c.Trigger) if is_unit else "play"
    money = ["money"] * is_unit
    conditions = [word(c.Weather), f"1 {title} ally", "2 enemies", "behind", *["2 money"] * is_unit]
    head = f"{trigger} if {rng.choice(conditions)}" if rng.random() < 0.3 else trigger
    operation = rng.choice([word(c.Operation)] * 3 + ["damage"])
    if operation in ("eat", "steal") and (trigger == "death" or not is_unit):
        operation = "money"
    if operation == "weather":
        return f"{head}: {word(c.Area)}, {word(c.Weather)}"
    sign = rng.choice([1, -1]) if operation in ("armor", "delay") else 1
    amount = f"{sign * rng.choice([1, 1, 2, 3, 5, 9])}"
    amount += f" per {rng.choice([title, *money])}" if rng.random() < 0.25 else ""
    target = f"{word(c.Area)} {word(c.Side)} {word(c.Pick)} {rng.choice([title, '', '', ''])}"
    return f"{head}: {'' if operation == 'draw' else target}, {operation} {amount}"


def invent_files(folder, board, seed):
    """Writes cards with random effects, which reach the caps and mixes that shipped cards avoid."""
    rng, cards, decks = random.Random(seed), "", ""
    for number in range(250):
        is_unit = rng.random() < 0.75
        traits = [t for t in (vocabulary(c.Trait) if is_unit else ["quick"]) if rng.random() < 0.25]
        fields = {"name": f"Card {number}", "titles": rng.choice(["wild", "pet", "wild, pet"])}
        fields |= {"traits": traits, "effects": [invented_effect(rng, is_unit) for _ in range(2)]}
        if is_unit:
            fields["kind"] = rng.choice(["role", "role", "role", "landscape"])
            fields["points"] = rng.choice([1, 2, 3, 3, 4, 5, 8, 95])
            fields["armor"] = rng.choice([1, 3, 9] if "brittle" in traits else [0, 0, 0, 2])
            fields |= {"period": rng.choice([1, 2, 9]), "threshold": rng.choice([1, 2, 9])}
        else:
            fields |= {"kind": "spell", "aim": rng.choice(["cell", "unit", "ally", "enemy"])}
        cards += "[[card]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in fields.items())
    for number in range(60):
        names = [f"Card {n}" for n in rng.sample(range(250), c.BOARDS[board].deck_size)]
        decks += f'[[deck]]\nname = "{number}"\nboard = "{board}"\ncards = {json.dumps(names)}\n'
    (folder / "cards.toml").write_text(cards)
    (folder / "decks.toml").write_text(decks)
    return {"cards": folder / "cards.toml", "decks": folder / "decks.toml"}


def test_a_sample_of_random_games_agrees():
    games = play_both("3x3", True, "first", True, games=300, seed=0)
    assert {game.ending for game in games} == {"full", "passes", "limit"}


def test_a_sample_of_games_with_invented_cards_agrees(tmp_path):
    files = invent_files(tmp_path, "3x3", seed=0)
    games = play_both("3x3", True, "first", True, games=300, seed=1, **files)
    assert any(unit.points == c.MAX_POINTS for game in games for unit in game.units.values())


def test_the_comparison_notices_a_changed_rule(monkeypatch):
    monkeypatch.setattr(model, "is_dead", lambda unit: unit.points <= 0)  # Forgets brittle.
    with pytest.raises(AssertionError):
        play_both("3x3", True, "first", True, games=300, seed=0)


# Board, exchange, die, whether the die is rolled, games.
SETTINGS = [
    ("3x3", True, "first", True, 3000),
    ("3x3", False, "second", False, 3000),
    ("4x4", True, "none", True, 1300),
    ("4x4", False, "first", False, 1300),
    ("6x4", True, "second", True, 700),
    ("6x4", False, "none", False, 700),
]


@pytest.mark.slow
@pytest.mark.parametrize("setting", [("4x4", False, "second", False), ("6x4", True, "none", True)])
def test_a_sample_on_a_larger_board_agrees(tmp_path, setting):
    for files in {}, invent_files(tmp_path, setting[0], seed=7):
        assert any(game.acted for game in play_both(*setting, games=BATCH, seed=2, **files))


@pytest.mark.exhaustive
def test_10000_random_games_agree_and_use_every_card():
    games, played, acted = 0, set(), set()
    for seed, setting in enumerate(SETTINGS, 10):
        for game in play_both(*setting, seed=seed):
            games += 1
            played |= {card.name for turn in game.turns for card in turn}
            acted |= game.acted
    cards = read_cards()
    assert games == 10_000
    assert played == {card.name for card in cards}
    assert acted == {(n, e) for n, card in enumerate(cards) for e in range(len(card.effects))}


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_games_with_invented_cards_agree(tmp_path, seed):
    *setting, _ = SETTINGS[seed]
    files = invent_files(tmp_path, setting[0], seed + 1)
    assert any(game.acted for game in play_both(*setting, games=200, seed=seed, **files))
