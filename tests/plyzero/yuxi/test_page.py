import dataclasses
import functools
import json
import re

import jax
import numpy as np
import pytest

from envs_jax.yuxi import notation
from envs_jax.yuxi.cards import Trait, Weather
from envs_jax.yuxi.files import SHIPPED_CARDS
from envs_jax.yuxi.state import END_TURN
from envs_jax.yuxi.tables import NO_CARD
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.serve.positions import Position
from plyzero.yuxi.page import YuxiPage
from tests.envs_jax.yuxi.games import game, pick, random_games, unit
from tests.plyzero.pages import assert_clickable, position_of, resigned_game

PAGE = YuxiPage(UserFiles())
SIZES = [
    pytest.param("3x3", 32, marks=pytest.mark.slow),
    pytest.param("3x3", 300, marks=pytest.mark.exhaustive),
    pytest.param("6x4", 40, marks=pytest.mark.exhaustive),
]
scores = jax.jit(lambda env, state: env.scores(state))


def position(*moves, **fields):
    return position_of(game(), json.dumps(fields), moves)


@functools.cache
def random_positions(board, games):
    env = game(board)
    states, actions = random_games(env) if games <= 32 else random_games(env, games)
    found = []
    for number in range(games):
        now = Position(env, pick(states, (0, number)))
        for step, action in enumerate(actions[:-1, number].tolist()):
            if action >= END_TURN and not now.state.terminated:  # A smaller one only picks a card.
                move = env.move_text(pick(states, (step, number)), [action])
                found.append(now := Position(env, pick(states, (step + 1, number)), move, now))
    return found


class Listener:
    """Keeps the board up to date from nothing but a move's story."""

    def __init__(self, before, move, viewer):
        env, (name, cell, _) = before.env, notation.parse_move(move)
        cells = notation.cells_by_name(env.board, before.state)
        self.weather = {name: cell.weather for name, cell in cells.items()}
        self.units = {
            name: cell._asdict() | {"card": env.cards[cell.card]}
            for name, cell in cells.items()
            if cell.occupied
        }
        self.names, self.it, self.gone, self.drawn, self.viewer = {}, cell, set(), [0, 0], viewer
        card = next((card for card in env.cards if card.name == name), None)
        if card and card.is_unit:
            printed = {"points": card.points, "armor": card.armor, "money": 0, "rest": 0}
            self.units[cell] = printed | {"card": card, "camp": before.mover, "charge": 0}
        elif card:
            self.names[name] = "zz"
        names = [unit["card"].name for unit in self.units.values()]
        for cell, held in self.units.items():
            name = held["card"].name
            whole = (
                "your " * (held["camp"] == viewer) + name + f" on {cell}" * (names.count(name) > 1)
            )
            self.names[whole] = self.names[whole[0].upper() + whole[1:]] = cell

    def hear(self, sentence):
        if sentence.endswith("did nothing"):
            return
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        text = re.sub(names, lambda name: f"<{self.names[name[0]]}>", sentence)
        text = re.sub("^It ", f"<{self.it}> ", text)
        text = re.sub("^[A-Z][a-z ]+, ", "", text)
        text = text.replace("itself", text[:4]).replace("its timer", "the timer")
        subject, *others = cells = re.findall(r"<(..)>", text)
        if found := re.search(
            r"(?:gave|took) (\d+) (point|armor|money|charge|rest)s? (to|from)", text
        ):
            for number, what in re.findall(r"(\d+) (point|armor|money|charge|rest)", text):
                sign = 1 if found[3] == "to" else -1
                self.add(others if text[0] == "<" else cells, what, sign * int(number))
        elif found := re.match(r"Erosion took 1 armor and 1 point", text):
            self.add(cells, "armor", -1), self.add(cells, "point", -1)
        elif found := re.match(r"<..> (gained|lost) (\d+) ([a-z]+?)s?$", text):
            self.add([subject], found[3], int(found[2]) * (1 if found[1] == "gained" else -1))
        elif found := re.search(r"dealt (\d+)", text):
            for cell in others if text[0] == "<" else cells:
                stopped = min(self.units[cell]["armor"], int(found[1]))
                self.add([cell], "armor", -stopped)
                self.add([cell], "point", stopped - int(found[1]))
                assert "whose armor" not in text or text.endswith(f"whose armor took {stopped}")
        elif found := re.search(r"stole (\d+) money", text):
            self.add(others, "money", -int(found[1]))
            self.add([subject], "money", int(found[1]) * len(others))
        elif found := re.search(r"was left with (\d+) money", text):
            self.units[subject]["money"] = int(found[1])
        elif found := re.search(r" ate [^\d]*(?:\d>[^\d]*)+(\d*)", text):
            self.gone |= set(others)
            self.add([subject], "point", int(found[1] or 0))
        elif found := re.search(r"(?:set (\w+)|cleared the weather) on (.*)", text):
            places = self.weather if "whole" in found[2] else re.findall(r"\b\w\d", found[2])
            self.weather |= dict.fromkeys(places, Weather[(found[1] or "clear").upper()])
        elif found := re.search(r"let (you|the agent) draw (a|\d)", text):
            self.drawn[self.viewer ^ (found[1] != "you")] += int(found[2].replace("a", "1"))
        else:
            assert re.search("> died|the timer|^The armor of", text), text
        if "died" in text:
            self.gone |= set(cells[-1:] if "which died" in text else cells)

    def add(self, cells, what, amount):
        for cell in cells:
            self.units[cell][what.replace("point", "points")] += amount


@pytest.mark.parametrize(("board", "games"), SIZES)
def test_the_stories_alone_lead_to_the_next_board(board, games):
    heard = []
    for number, after in enumerate(random_positions(board, games)):
        before, viewer = after.before, number % 2
        listener = Listener(before, after.move, viewer)
        story = PAGE.story(before, after, Viewer(viewer))
        opening, *sentences = story.removesuffix(".").split(". ")
        assert opening.startswith("You " if before.mover == viewer else "The agent ")
        for sentence in sentences:
            listener.hear(sentence)
        for name, cell in notation.cells_by_name(after.env.board, after.state).items():
            assert cell.weather == listener.weather[name], story
            assert cell.occupied == (name in listener.units.keys() - listener.gone), story
            if cell.occupied:
                told = listener.units[name]
                told["rest"] -= (
                    after.move == "end" and cell.camp == before.mover and told["rest"] > 0
                )
                fields = [
                    "points",
                    "armor",
                    "money",
                    "rest",
                    *["charge"] * (not told["card"].threshold),
                ]
                assert [getattr(cell, f) for f in fields] == [told[f] for f in fields], story
        drawn = np.sum(before.state.decks != NO_CARD, 1) - np.sum(after.state.decks != NO_CARD, 1)
        assert drawn[before.mover] == listener.drawn[before.mover], story
        heard.append(story)
    for word in "which died", " ate ", "whose armor", " set fog", " draw ", "timer":
        assert any(word in story for story in heard), word


@pytest.mark.parametrize(("board", "games"), SIZES)
def test_tiles_warnings_and_endings_agree_with_the_game(board, games):
    for after in random_positions(board, games):
        env, before, score = after.env, after.before, scores(after.env, after.state).tolist()
        scene = PAGE.scene(after, Viewer(0))
        for player, standing in enumerate(scene.standings):
            corners = [int(tile.corner) for tile in scene.board.tiles if tile.owner == player]
            assert sum(corners) == int(standing.score.split()[0]) == score[player]
        if after.move == "end" and (after.state.terminated or before.state.turn == 3):
            warning = assert_clickable(PAGE, before, Viewer(before.mover))["end"].warning
            assert ("ends the game" in warning) == after.state.terminated
            assert ("passes too" in warning) == (
                after.state.last_turn_passed > after.state.terminated
            )
            assert not warning or f"you have {score[before.mover]}" in warning
        if after.state.terminated:
            ending = PAGE.ending(after, Viewer(1))
            sums = [list(map(int, re.findall(r"\d+", line))) for line in ending.sums]
            first, second = (numbers[-1] for numbers in sums)
            assert [sum(numbers[:-1] or numbers) for numbers in sums] == [first, second]
            assert np.sign(first - second) == after.state.rewards[0]
            assert ending.reason.startswith(env.ending(after.state).partition(":")[0])
            assert ending.reason.endswith(f"You scored {second}, and the agent {first}.")


@pytest.mark.slow
def test_nothing_that_is_shown_depends_on_a_hidden_card():
    rng = np.random.default_rng(0)

    def disguised(position, seat, keep=""):
        """The same to `seat`, but with other cards wherever it cannot see."""
        env, state = position.env, position.state
        hands, decks, numbers = map(np.array, (state.hands, state.decks, state.deck_numbers))
        for pile in hands[1 - seat], decks[1 - seat]:
            hidden = [n for n, c in enumerate(pile) if c != NO_CARD and env.cards[c].name != keep]
            pile[hidden] = rng.integers(len(env.cards), size=len(hidden))
        rng.shuffle(decks[seat, 2 : np.sum(decks[seat] != NO_CARD)])
        numbers[1 - seat] = rng.integers(len(env.decks))
        return dataclasses.replace(
            position, state=state.replace(hands=hands, decks=decks, deck_numbers=numbers)
        )

    for number, after in enumerate(random_positions("3x3", 32)[::17]):
        before, viewer = after.before, Viewer(number % 2)
        other = disguised(before, viewer.seat, keep=notation.parse_move(after.move).card)
        assert PAGE.scene(after, viewer) == PAGE.scene(disguised(after, viewer.seat), viewer)
        story, name = PAGE.story(before, after, viewer), PAGE.notation(before, after.move, viewer)
        assert (story, name) == (
            PAGE.story(other, after, viewer),
            PAGE.notation(other, after.move, viewer),
        )
        if before.mover == viewer.seat:
            assert PAGE.clicks(before, viewer) == PAGE.clicks(
                disguised(before, viewer.seat), viewer
            )
        elif PAGE.is_secret(after.move):
            assert (story, name) == ("The agent swapped a card.", "Swap")


@pytest.mark.slow
def test_a_chain_is_told_and_marked():
    units = {"a1": unit("Highwayman", 1, money=1), "b1": unit("Peddler", 0, money=2)}
    after = position("Smoke Bomber@b2", units=units, hands=[["Smoke Bomber"], []])
    assert PAGE.story(after.before, after, Viewer(0)) == (
        "You played Smoke Bomber on b2. In answer, Highwayman stole 2 money from your Peddler. "
        "Your Smoke Bomber dealt 4 to Highwayman. In answer, Highwayman dealt 2 to your Smoke "
        "Bomber, which died. Your Smoke Bomber set fog on b2."
    )
    marks = {mark.spot: mark.text for mark in PAGE.scene(after, Viewer(0)).marks}
    assert marks == {"b2": "✕", "a1": "−2", "b1": "−2"}


@pytest.mark.slow
def test_an_effect_that_is_lost_is_foretold_and_told():
    fields = {"units": {"a1": unit("Peddler", 1)}, "hands": [["Smoke Bomber"], []]}
    before = position(**fields, weather={"b1": "ice"})
    ways = assert_clickable(PAGE, before, Viewer(0))
    for cell, note, words in [
        ("b1", "frozen", "It is frozen, so its “When played” effects did nothing."),
        ("c3", "half", "Its second effect did nothing."),
        ("a2", "", "It "),
    ]:
        story = PAGE.story(before, before.after(move := f"Smoke Bomber@{cell}"), Viewer(0))
        assert ways[move].note == note and bool(ways[move].about) == bool(note)
        assert story.startswith(f"You played Smoke Bomber on {cell}. {words}")


@pytest.mark.slow
def test_a_note_on_a_cell_agrees_with_the_story():
    notes = set()
    for after in random_positions("3x3", 32)[::41]:
        before, viewer = after.before, Viewer(after.before.mover)
        (way,) = (way for way in PAGE.clicks(before, viewer) if way.text == after.move)
        assert way.note not in ("no effect", "half") or "did nothing" in PAGE.story(
            before, after, viewer
        )
        notes.add(way.note)
    assert "no effect" in notes


def test_a_tile_shows_its_present_state_from_the_viewers_side():
    units = {
        "a1": unit("Mist Deer", 0, points=4, money=2),
        "b1": unit("Sword Saint Lan", 0, armor=0),
        "c1": unit("Storm Drum", 1, charge=1),
    }
    shown = position(units=units, weather={"a1": "fog", "c1": "ice"})
    deer, saint, drum, *_ = PAGE.scene(shown, Viewer(0)).board.tiles
    assert (deer.corner, deer.badges) == ("10", ["4 × 2", "+2 money", "fog"])
    assert "rmor" not in f"{saint.text}{saint.badges}"
    assert (drum.badges, drum.faded) == (["frozen", "charge 1/2"], True)
    assert "When the agent plays a spell" in drum.text and "each of your units" in drum.text
    own = PAGE.scene(shown, Viewer(1)).board.tiles[2]
    assert "When you play a spell" in own.text and "each enemy" in own.text


def test_the_guide_explains_every_card_and_word():
    terms = PAGE.guide(game()).terms
    words = [word.name.lower() for word in (*Trait, *list(Weather)[1:])]
    assert {*words, "ring", "cross", "timer", "exchange", "the die"} <= terms.keys()
    assert not any(re.search(r"\byou", terms[card.name]) for card in game().cards)
    assert "the second player adds the die" in str(PAGE.guide(game(die="second")).topics)
    assert "The first player then adds the die" in PAGE.guide(game()).goal
    assert terms["Smoke Bomber"].startswith("Role, ")
    without = PAGE.guide(game(die="none"))
    assert "the die" not in f"{without.goal} {without.topics}"


def test_the_lobby_shows_a_deck_and_the_users_files():
    deck = game().decks[3]
    choice = NewGame(game="yuxi", board="3x3", settings={"deck": deck.name})
    (section,) = PAGE.preview(game(), choice).sections
    copies = {tile.title: int("".join(tile.badges)[:1] or 1) for tile in section.tiles}
    assert copies == {game().cards[card].name: deck.cards.count(card) for card in deck.cards}
    assert not PAGE.loaded
    assert YuxiPage(UserFiles(cards=SHIPPED_CARDS)).loaded == ["Cards from cards.toml"]


def test_a_record_has_its_own_date_and_the_resignation():
    record = json.loads(PAGE.record(position(), resigned_game("{}", [], seat=1), ["a", "b"])[1])
    assert (record["began"][:10], record["resigned"]) == ("2024-02-29", 1)
