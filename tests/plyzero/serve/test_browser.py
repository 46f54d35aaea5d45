"""The page, in headless Chromium. Screenshots go to `.pytest_cache/screenshots`."""

import asyncio
import contextlib
import functools
import json
import random
import re
import shutil
import signal
import sqlite3
import threading
import types

import pytest
from playwright.sync_api import expect, sync_playwright

from envs_jax.yuxi.files import SHIPPED_CARDS, read_cards
from plyzero.agents.simple import RandomAgent, legal_masks
from plyzero.serve import players
from plyzero.serve.catalog import Catalog
from plyzero.xiangqi.guide import MOVES
from tests.envs_jax.tactics.boards import DUEL
from tests.plyzero.serve.browsing import PATIENCE_MS, SIZES, Person
from tests.plyzero.serve.games import Heap
from tests.plyzero.serve.sites import Site
from tests.processes import PLYZERO, finish, free_port, running, wait_for

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=document.title=1>"
QUIET = "gpu quic background-networking component-update sync"
#: A busy browser does both before it reports that the first question has closed.
CANCEL_AND_ASK_AGAIN = """(cancel) => {
  cancel.click();
  document.querySelector('[data-spot="end"]').click();
}"""
TAKE_ONE = "move 0"
FRAME = ["#status", "#standings", "#board", "#controls"]


@pytest.fixture(scope="module")
def tab():
    """One tab for all the tests, and a list of what went wrong in it."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET.split()]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        context, faults = browser.new_context(has_touch=True), []
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield context.new_page(), faults
        browser.close()


@pytest.fixture
def person(tab, tmp_path):
    """Someone at a new site, which the test starts. Its own port gives it its own storage."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size(SIZES["desktop"])
    yield Person(page, site := Site(tmp_path / "games"))
    page.context.set_offline(False)
    page.unroute_all()
    site.stop()
    assert not faults


@functools.cache
def heap():
    return Catalog(game=Heap())


@pytest.fixture
def agent(monkeypatch):
    """`random` takes its first legal action, and only while this event is set."""
    (free := threading.Event()).set()

    def act(self, env, states, key):
        free.wait()
        return legal_masks(env, states).argmax(axis=1)

    monkeypatch.setattr(RandomAgent, "act", act)
    yield free
    free.set()


@pytest.fixture
def analyst(monkeypatch):
    """An analysis lists the first legal moves, and comes only while this event is set."""
    (free := threading.Event()).set()

    async def analyse(self, game, position, played):
        await asyncio.to_thread(free.wait)
        rows = {m: types.SimpleNamespace(move=m, value=0.25) for m in list(position.legal)[:5]}
        found = {"mover": position.mover, "value": 0.5, "moves": tuple(rows.values())}
        verdict = "mistake" if played in rows else None
        return "uct", types.SimpleNamespace(**found, played=rows.get(played), verdict=verdict)

    monkeypatch.setattr(players.Players, "analyse", analyse)
    yield free
    free.set()


@pytest.fixture
def playing(person, agent):
    """Someone who has begun a long toy game."""
    person.site.start(heap())
    person.begin()
    return person


def play(person, rounds):
    for _ in range(rounds):
        assert person.move(TAKE_ONE)


def duel(folder, text=DUEL):
    (folder / "duel.tbsmap").write_text(text)
    return Catalog(game="tactics", maps=[folder / "duel.tbsmap"])


# Saying what is going on.


def test_a_newcomer_is_told_the_aim_each_move_and_the_ending(person, agent):
    page, caption = person.page, person.page.locator("#caption")
    person.site.start(heap())
    person.begin(name=MARKUP)
    expect(caption).to_contain_text("Take the last stone.")
    expect(page.locator("#rules")).to_contain_text("Whoever takes two moves again.")
    assert person.open_changed(start=Heap().dump(Heap().position(5)))
    assert person.move(TAKE_ONE)
    expect(caption.locator("p")).to_have_text(["You played take 1.", "Player 1 played take 1."])
    assert not person.move("move 2")
    expect(person.status).to_have_text("You won")
    expect(page.locator("#ending")).to_contain_text("The last move pays 1 to player 0")
    expect(page.locator("#ending")).to_contain_text("step back with the arrows and press Analyse")
    expect(page.locator("#standings .who")).to_have_text(["You(Player 0)", "Agent(Player 1)"])
    expect(page.locator("#moves li p")).to_have_count(0)
    assert json.loads(person.download())["players"] == [MARKUP, "random"]
    expect(page.locator("#players")).to_contain_text(MARKUP)
    assert page.title() == "plyzero"


def test_terms_explain_themselves_and_a_pass_is_confirmed_first(person, agent):
    page, tip = person.page, person.page.locator("#tip")
    person.site.start(Catalog(game="yuxi-6x4"))
    person.choose(exchange="on")
    page.select_option("[name=deck]", index=1)
    expect(page.locator("#preview li").first).to_be_visible()
    page.locator("#preview li .term").first.hover()
    expect(tip).to_contain_text(re.compile(r"\w+ .*\."))
    person.button("Start").click()
    assert person.has_the_move()
    page.set_viewport_size(SIZES["phone"])
    (card := page.locator("#hands .tile").first).tap()
    expect(page.locator("#inspector")).to_contain_text(card.locator(".title").inner_text())
    page.locator("#inspector .term").first.tap()
    expect(tip).to_be_visible()
    for spot in "deck 1", "deck 2":  # Reading these swaps nothing.
        person.spot(spot).tap()
        expect(page.locator("#inspector")).to_contain_text("Tap it again to make the move.")
    assert person.stored().moves == ()
    person.spot("deck 2").tap()
    expect(person.moves).to_have_count(1)
    person.button("Undo").tap()
    expect(person.moves).to_have_count(0)
    person.spot("end").tap()
    expect(page.locator("dialog")).to_contain_text("If the agent passes too, the game ends")
    person.button("Cancel").tap()
    assert person.stored().moves == ()
    person.press("end")
    person.button("Cancel").evaluate(CANCEL_AND_ASK_AGAIN)
    person.button("Make the move").tap()
    assert wait_for(lambda: person.stored().moves)[0] == "end"


def test_xiangqi_draws_moves_and_remembers_its_display(person, agent, analyst):
    page = person.page
    person.site.start(Catalog(game="xiangqi"))
    person.begin()
    person.spot("h2").hover()
    assert page.locator("#inspector").inner_text().count(MOVES["cannon"]) == 1
    assert person.move("h2", "e2")
    expect(person.moves.first).to_have_text("C2=5")
    expect(page.locator(".arrow.last")).to_have_count(1)
    person.button("Analyse").click()
    expect(page.locator(".arrow.advised")).to_have_count(1)
    person.button("More").click()
    page.select_option("[name=notation]", "chinese")
    expect(person.moves.first).to_have_text("炮二平五")
    page.reload()
    expect(person.moves.first).to_have_text("炮二平五")


# Results.


def test_abandoned_games_count_as_unfinished(playing):
    playing.resign()
    for _ in range(3):
        playing.begin(opponent="greedy")
    rows = {row[1]: row[2:] for row in playing.results()}
    assert rows["greedy"] == ["–", "0, 0, 0", "–", "3"] and rows["random"][1::2] == ["1, 0, 0", "0"]


def test_edited_files_and_other_rules_get_rows_of_their_own(person, tmp_path):
    for text in DUEL, DUEL.replace("infantry,1,10", "infantry,1,9"):
        person.site.start(duel(tmp_path, text))
        person.begin(board="duel")
    first, second = (row[0] for row in person.results())
    assert first != second and first.startswith("Tactics, duel")

    cards = tmp_path / "mine.toml"
    cards.write_text(SHIPPED_CARDS.read_text("utf-8").replace("points = 3", "points = 9"), "utf-8")
    for given, dice in (None, ["first", "second"]), (cards, ["first"]):
        person.site.start(Catalog(game="yuxi-6x4", cards=given))
        for die in dice:
            person.begin(die=die, exchange="on")
    assert len({row[0] for row in person.results()}) == 3
    person.visit("New game")
    expect(person.page.locator(".loaded")).to_have_text("Cards from mine.toml")


# Looking back.


def test_undo_does_nothing_in_a_replay(playing):
    play(playing, 2)
    playing.button("Back").click()
    expect(playing.button("Undo")).to_be_disabled()
    playing.button("Undo").click(force=True)
    playing.button("Latest position").click()
    assert playing.has_the_move() and playing.stored().revision == 2
    playing.button("Undo").click()
    expect(playing.moves).to_have_count(2)


def test_six_taps_go_six_back_however_late_the_answers(playing):
    play(playing, 4)
    page, held = playing.page, []
    page.route(re.compile(r"\?at="), lambda route: held.append(route))
    for _ in range(6):
        playing.button("Back").tap()
    wait_for(lambda: page.wait_for_timeout(10) or len(held) == 6)
    for route in reversed(held):
        with page.expect_response(route.request.url):
            route.continue_()
    expect(page.locator('#moves [aria-current="true"]')).to_have_count(1)
    expect(page.locator("#board img")).to_have_attribute("src", re.compile("%3B38%26"))
    expect(playing.status).to_have_text("Replay: 2 of 8")


def test_the_keyboard_keeps_its_focus_and_a_reload_its_place(playing):
    play(playing, 3)
    page, shown = playing.page, playing.page.locator('#moves [aria-current="true"] button')
    playing.button("Back").focus()
    for key, at in ("Enter", 5), ("Enter", 4), ("ArrowLeft", 3), ("ArrowRight", 4):
        page.keyboard.press(key)
        expect(shown).to_have_attribute("data-key", str(at - 1))
        expect(playing.button("Back")).to_be_focused()
    page.reload()
    expect(playing.status).to_have_text("Replay: 4 of 6")
    page.keyboard.press("End")
    expect(page.locator(".ready")).to_have_count(3)
    assert playing.has_the_move() and "/4" not in page.url


# Analysis.


def test_a_tab_that_was_overtaken_gets_a_notice_and_no_analysis(playing, analyst):
    play(playing, 1)
    other = Person(playing.page.context.new_page(), playing.site)
    playing.page.evaluate("document.onvisibilitychange = null")  # The two lie side by side.
    other.page.goto(playing.page.url)
    assert other.has_the_move()
    other.button("Undo").click()
    expect(other.moves).to_have_count(0)
    assert other.move("move 2")
    other.page.close()
    playing.button("Analyse").click()
    expect(playing.alert).to_contain_text("The game has moved on since, so there is no analysis")
    expect(playing.moves.first).to_have_text("take 3")
    expect(playing.page.locator(".candidate")).to_have_count(0)


def test_a_game_is_aided_only_if_an_analysis_is_shown(playing, agent, analyst):
    page, analyse = playing.page, playing.button("Analyse")
    agent.clear()
    playing.press(TAKE_ONE)
    expect(playing.status).to_have_text("The agent is thinking…")
    expect(analyse).to_be_disabled()
    analyse.click(force=True)
    agent.set()
    assert playing.has_the_move()

    analyst.clear()  # This one is overtaken by a move.
    analyse.click()
    assert playing.move(TAKE_ONE)
    with page.expect_response(re.compile("/analysis")):
        analyst.set()
    assert not playing.stored().assisted

    agent.clear()  # This one is of an earlier position, and outlasts the agent's move.
    playing.press(TAKE_ONE)
    expect(playing.moves).to_have_count(5)
    playing.button("Back").click()
    analyse.click()
    expect(page.locator("#analysis .candidate")).to_have_text(["take 1played", "take 2", "take 3"])
    expect(page.locator("#caption")).to_contain_text("+0.25 as played: a mistake")
    agent.set()
    expect(playing.moves).to_have_count(6)
    assert page.locator("#analysis .candidate").count() == 3 and playing.stored().assisted


# Trouble.


def test_someone_who_reads_the_database_holds_up_no_move(playing):
    playing.begin()
    with contextlib.closing(sqlite3.connect(playing.site.file)) as reader:
        (cursor := reader.execute("SELECT * FROM games AS a, games AS b")).fetchone()
        play(playing, 1)
        assert cursor.fetchone() and len(playing.stored().moves) == 2
    expect(playing.alert).to_be_hidden()


def test_a_move_made_offline_is_said_not_to_be_made(playing):
    playing.page.context.set_offline(True)
    playing.press(TAKE_ONE)
    expect(playing.alert).to_contain_text("does not answer, so your move was not made")
    expect(playing.status).to_have_text("No connection")
    playing.page.context.set_offline(False)
    expect(playing.alert).to_contain_text("The server is back, but your move was not made")
    play(playing, 1)
    expect(playing.moves).to_have_count(2)
    expect(playing.alert).to_be_hidden()


def test_a_restart_without_the_opponent_or_the_map_is_told_truly(person, agent, tmp_path):
    page = person.page
    person.site.start(Catalog(["uct:sims=7"], game=Heap()))
    person.begin(opponent="uct:sims=7")
    person.site.start(heap())
    person.press(TAKE_ONE)
    expect(person.status).to_have_text("The game is paused")
    expect(person.alert).to_contain_text("The server was started without uct:sims=7")
    person.visit("New game")
    expect(page.locator("[name=opponent] option")).to_have_text(["uct", "greedy", "random"])

    person.site.start(duel(tmp_path))
    person.choose(board="duel")
    expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")
    (tmp_path / "other.tbsmap").write_text(DUEL)
    person.site.start(Catalog(game="tactics", maps=[tmp_path / "other.tbsmap"]))
    person.button("Start").click()
    expect(person.alert).to_contain_text("The server's menu has changed")
    expect(page.locator("[name=board] option").last).to_have_text("other")


def test_a_page_outlives_a_killed_server(person, tmp_path):
    @contextlib.contextmanager
    def serving():
        game = "--game", "pgx:tic_tac_toe", "--database", tmp_path / "kept"
        with running(*PLYZERO, "play", *game, "--port", port) as process:
            assert person.site.address in next(x for x in process.stdout if x.startswith("Play"))
            yield process

    person.site = types.SimpleNamespace(address=f"http://127.0.0.1:{(port := free_port())}/")
    with serving():
        person.begin()
        assert person.move("b2")
        played = person.moves.all_text_contents()
    person.page.locator(".ready").first.click()
    expect(person.alert).to_contain_text("does not answer")
    with serving() as process:
        assert person.has_the_move() and person.moves.all_text_contents() == played
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in finish(process, 130)


# Small things.


def test_a_double_click_beside_an_enemy_leaves_the_choice_of_attack(person, tmp_path):
    person.site.start(duel(tmp_path))
    person.begin(board="duel")
    person.spot("1,1").click()
    person.spot("4,1").dblclick()
    expect(target := person.spot("4,2")).to_have_class(re.compile("target"))
    assert person.stored().moves == ()
    for size in SIZES.values():  # The note of the damage leaves the unit in view.
        person.page.set_viewport_size(size)
        note, cell = target.locator(".note").bounding_box(), target.bounding_box()
        assert note["y"] + note["height"] < cell["y"] + cell["height"] / 8
    target.click()
    expect(person.page.locator("#caption")).to_contain_text("dealt")
    assert person.stored().moves[0] == "1,1>4,1x4,2"


def test_a_download_has_the_games_own_date_and_its_resignation(person, tmp_path):
    person.site.start(duel(tmp_path))
    person.begin(board="duel")
    assert person.open_changed(began="2020-02-03T04:05:06+00:00")
    person.resign()
    expect(person.page.locator("#ending .reason")).to_have_text("The agent wins.")
    text = person.download()
    assert "PLAYEDDATE[2020/02/03 04:05:06]" in text and "RESIGNED[red]" in text
    assert "to%20move" not in person.page.locator("#board img").get_attribute("src")


def test_a_new_game_offers_the_latest_name(person):
    person.site.start(heap())
    for name in "First", "Second":
        person.begin(name=name)
    person.resign()
    person.visit("New game")
    expect(person.page.locator("[name=name]")).to_have_value("Second")


# The layout.

BROKEN_WORDS = """() => [...document.querySelectorAll(".tile .title")].flatMap((title) =>
  [...title.textContent.matchAll(/[^\\s-]+/g)].filter((word) => {
    const range = new Range(), face = title.parentElement.getBoundingClientRect();
    range.setStart(title.firstChild, word.index);
    range.setEnd(title.firstChild, word.index + word[0].length);
    const [box, ...more] = range.getClientRects();
    return more.length || box.right > face.right + 1 || box.bottom > face.bottom + 1;
  }).map(String))"""


@pytest.mark.parametrize("size", SIZES)
def test_the_largest_board_and_a_full_hand_stay_in_view_and_still(person, agent, analyst, size):
    page, parts = person.page, [*FRAME, "#hands", "#buttons"]
    page.set_viewport_size(SIZES[size])
    person.site.start(Catalog(game="yuxi-6x4"))
    person.begin(exchange="on")
    before = person.boxes(parts)
    units = [card.name for card in read_cards(None) if card.is_unit]
    longest = sorted(units, key=lambda name: -max(map(len, name.split())))
    start = {
        "units": {
            f"{'abcdef'[n % 6]}{n // 6 + 1}": {"card": longest[n], "camp": n % 2} for n in range(20)
        },
        "hands": [longest[:7], longest[:3]],
        "decks": [longest[:9], longest[:9]],
    }
    assert person.open_changed(start=json.dumps(start))
    assert page.evaluate(BROKEN_WORDS) == [] and person.boxes(parts) == before
    person.photograph("yuxi")
    person.button("Analyse").click()
    expect(page.locator("#caption .candidate")).to_have_count(5)
    assert person.boxes(parts) == before
    person.move(f"hand {longest[0]}", "f4")
    assert person.boxes(parts) == before
    assert page.evaluate("document.documentElement.scrollHeight") == SIZES[size]["height"]


def test_check_is_in_the_heading_of_a_phone(person):
    person.page.set_viewport_size(SIZES["phone"])
    person.site.start(Catalog(game="xiangqi"))
    person.begin()
    before = person.boxes(FRAME)
    assert person.open_changed(start="3k5/9/9/9/4r4/9/9/9/R8/4K4 w - - 0 1")
    expect(person.status).to_have_text("Check! Your move")
    assert person.boxes(FRAME) == before


@pytest.mark.exhaustive
@pytest.mark.parametrize("game", ["tactics", "xiangqi", "yuxi"])
def test_a_whole_game_against_the_first_opponent(person, game):
    person.site.start(Catalog())
    person.begin(game, opponent="pretrained (easy)", side="1")
    person.button("Analyse").click()
    expect(person.page.locator("#analysis tbody tr").first).to_contain_text(".")
    rng = random.Random(0)
    while person.move_at_random(rng):
        pass
    expect(person.page.locator("#ending .reason")).to_contain_text(".")
    person.photograph(f"{game}-ending")
    assert person.download()
    assert [row[1].split("\n")[0] for row in person.results()] == ["pretrained (easy)"]
