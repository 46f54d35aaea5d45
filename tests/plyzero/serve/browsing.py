"""A person at a browser."""

import dataclasses
import itertools
import re

from playwright.sync_api import expect

from tests.conftest import ROOT

SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 720}}
#: The limit only ends a test that hangs.
PATIENCE_MS = 180_000
_VISITS = itertools.count()
expect.set_options(timeout=PATIENCE_MS)


class Person:
    def __init__(self, page, site):
        self.page, self.site = page, site
        self.status, self.alert = page.locator("#status"), page.locator("#alert")
        self.moves = page.locator("#moves button")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def spot(self, name):
        return self.page.locator(f'[data-spot="{name}"]').first

    def visit(self, link):
        self.page.get_by_role("link", name=link, exact=True).first.click()

    def go(self, screen):
        """Loads the page only if it must, since that is most of what a test costs."""
        if self.page.url.startswith(self.site.address):
            self.page.evaluate(_GO, screen)
        else:
            self.page.goto(f"{self.site.address}#{screen}")

    def choose(self, game=None, name="", **choices):
        self.go(f"new{next(_VISITS)}")
        self.page.fill("[name=name]", name)
        if game:
            self.page.click(f'#games [value="{game}"]')
        for field, value in {"opponent": "random", **choices}.items():
            self.page.select_option(f"[name={field}]", value)

    def begin(self, game=None, **choices):
        self.choose(game, **choices)
        self.button("Start").click()
        assert self.has_the_move()

    def has_the_move(self):
        """Waits for the agent, and says whether the game goes on."""
        expect(self.status).to_have_text(re.compile("Your move|^You |^A draw"))
        return "Your move" in self.status.inner_text()

    def press(self, *spots):
        """Uses the keyboard, with which two quick presses are never a double click."""
        for spot in spots:
            self.spot(spot).press("Enter")

    def move(self, *spots):
        self.press(*spots)
        return self.has_the_move()

    def move_at_random(self, rng):
        choices = self.page.locator(".ready")
        while choices.count():
            choices.nth(rng.randrange(choices.count())).press("Enter")
            choices = self.page.locator(".target")
        if self.page.locator("dialog").is_visible():
            self.button("Make the move").click()
            expect(self.page.locator(".ready")).to_have_count(0)
        return self.has_the_move()

    def resign(self):
        for name in "More", "Resign":
            self.button(name).click()
        self.page.locator("dialog .primary").click()
        expect(self.status).to_have_text("You resigned")

    def download(self):
        self.button("More").click()
        with self.page.expect_download() as download:
            self.visit("Download")
        return download.value.path().read_text("utf-8")

    def results(self):
        """The cells of each row."""
        self.visit("Results")
        expect(self.page.locator("h2")).to_have_count(2)
        return [row.locator("td").all_inner_texts() for row in self.page.locator("tbody tr").all()]

    def stored(self):
        """The game on show, as the database has it."""
        id = self.page.url.partition("#")[2].split("/")[1]
        (row,) = self.site.database._select("SELECT player FROM games WHERE id = ?", id)
        return self.site.database.get(row["player"], id)

    def open_changed(self, **changes):
        """Goes to a copy of the game on show, such as one with another start."""
        game = self.stored()
        self.site.database.add(dataclasses.replace(game, id=f"{game.id}-copy", **changes))
        self.go(f"game/{game.id}-copy")
        return self.has_the_move()

    def boxes(self, selectors):
        """Where some parts of the page lie. Each must be whole in the window, and uncovered."""
        found = self.page.evaluate(_BOXES, selectors)
        assert {box["in view"] for box in found.values()} == {True}, found
        return found

    def photograph(self, name):
        size = self.page.viewport_size["width"]
        self.page.screenshot(path=ROOT / f".pytest_cache/screenshots/{name}-{size}.png")


_GO = "(to) => new Promise((done) => { onhashchange = () => done(); location.hash = to; })"
_BOXES = """(selectors) => Object.fromEntries(selectors.map((selector) => {
  const part = document.querySelector(selector), box = part.getBoundingClientRect();
  const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  const inside = box.x >= 0 && box.y >= 0 && box.right <= innerWidth && box.bottom <= innerHeight;
  const cut = Math.max(part.scrollHeight - part.clientHeight, part.scrollWidth - part.clientWidth);
  const seen = inside && cut <= 1 && part.contains(top);
  return [selector, { box: [box.x, box.y, box.width, box.height], "in view": seen }];
}))"""
