"""The page, in headless Chromium. Screenshots go to `.pytest_cache/screenshots`."""

import contextlib
import random
import re
import shutil
import signal
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from plyzero.serve.app import make_app
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import Database
from plyzero.serve.referee import Referee
from tests.conftest import ROOT
from tests.processes import PLYZERO, finish, free_port, running

MARKUP = "<img src=x onerror=document.title=1>"
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 720}}
QUIET = "gpu quic background-networking component-update sync"
expect.set_options(timeout=180_000)


@contextlib.contextmanager
def serving(folder, port):
    with running(*PLYZERO, "play", "--port", port, cwd=folder) as process:
        assert f"http://127.0.0.1:{port}/" in process.stdout.readline()
        yield process


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET.split()]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """A server in this process, which shares its compiled games and warms up no agent."""
    file = tmp_path_factory.mktemp("play") / "games"
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        contextlib.closing(Database(file)) as db,
    ):
        app = make_app(Referee(Catalog(), db), ["127.0.0.1"], warm_up=False)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport=SIZES["desktop"]), []
    page.set_default_timeout(180_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert not faults


def begin(page, port, game, **choices):
    page.goto(f"http://127.0.0.1:{port}/")
    for name, value in {"game": game, **choices}.items():
        page.select_option(f"[name={name}]", value)
    page.fill("[name=name]", MARKUP)
    if game == "yuxi":
        page.select_option("[name=deck]", index=1)
        page.select_option("[name=exchange]", "on")
        photograph(page, "lobby")
    page.get_by_role("button", name="Start", exact=True).click()


def my_turn(page):
    """Waits for the agent, and says whether the game goes on."""
    status = page.locator("#status", has_text=re.compile("Your move|You won|You lost|A draw"))
    return status.inner_text() == "Your move"


def click_a_move(page, rng, first=".ready"):
    choices = page.locator(first)
    while choices.count():
        choices.nth(rng.randrange(choices.count())).click()
        choices = page.locator(".target")


def photograph(page, name):
    for size, viewport in reversed(SIZES.items()):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.screenshot(path=ROOT / f".pytest_cache/screenshots/{name}-{size}.png", full_page=True)


@pytest.mark.slow
def test_a_tactics_move_takes_several_clicks(page, port):
    begin(page, port, "tactics", opponent="random")
    assert my_turn(page)
    page.locator(".ready").first.click()
    expect(page.locator("#moves button")).to_have_count(0)
    click_a_move(page, random.Random(0), ".target")
    expect(page.locator("#moves button").first).to_contain_text(">")


@pytest.mark.parametrize(
    ("game", "choices"),
    [
        pytest.param("yuxi", {"opponent": "random"}, marks=pytest.mark.slow),
        pytest.param("tactics", {}, marks=pytest.mark.exhaustive),
        pytest.param("xiangqi", {"side": "Black"}, marks=pytest.mark.exhaustive),
        pytest.param("yuxi", {"die": "second", "board": "4x4"}, marks=pytest.mark.exhaustive),
    ],
)
def test_a_whole_game_by_clicking(page, port, game, choices):
    begin(page, port, game, **choices)
    rng, moves = random.Random(0), 0
    while my_turn(page):
        if (moves := moves + 1) == 3:
            page.get_by_role("button", name="Analyse", exact=True).click()
            expect(page.locator("#analysis tbody tr").first).to_contain_text("%")
            page.locator(".ready").first.click()
            if game == "tactics":
                page.locator(".chosen").click()
            photograph(page, game)
            page.reload()
            assert my_turn(page)
        click_a_move(page, rng)
    assert moves >= 3
    expect(page.locator("#players")).to_contain_text(MARKUP)
    assert page.title() == "plyzero"
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert "onerror" in download.value.path().read_text("utf-8")
    count = page.locator("#moves button").count()
    page.get_by_role("button", name="Back", exact=True).click()
    expect(page.locator("#status")).to_have_text(f"Replay: after {count - 1} of {count} moves")
    page.get_by_role("link", name="Results", exact=True).click()
    opponent = choices.get("opponent", "pretrained")
    expect(
        page.locator("tbody tr", has_text=re.compile(f"{game}.*{opponent}", re.I))
    ).to_have_count(1)
    photograph(page, "results")


@pytest.mark.slow
def test_a_page_outlives_a_killed_server_and_can_undo_and_resign(page, tmp_path):
    rng, moves = random.Random(0), page.locator("#moves button")
    with serving(tmp_path, port := free_port()):
        begin(page, port, "xiangqi", opponent="random")
        for _ in range(2):
            assert my_turn(page)
            click_a_move(page, rng)
        assert my_turn(page)
        played = moves.all_inner_texts()
    click_a_move(page, rng)
    expect(page.locator("#alert")).to_contain_text("does not answer")
    with serving(tmp_path, port) as process:
        assert my_turn(page) and moves.all_inner_texts() == played
        page.get_by_role("button", name="Undo", exact=True).click()
        expect(moves).to_have_text(played[:2])
        page.get_by_role("button", name="Resign", exact=True).click()
        expect(page.locator("#status")).to_have_text("You resigned")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in finish(process, 130)
