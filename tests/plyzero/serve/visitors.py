"""People who use the server's routes."""

import contextlib
import itertools

from starlette.testclient import TestClient

from plyzero.serve.app import make_app
from plyzero.serve.database import Database
from plyzero.serve.referee import Referee

_IDS = map("g{}".format, itertools.count())


@contextlib.contextmanager
def server(catalog, file):
    """Yields a function that makes a new visitor. Each has a cookie, unless given one."""
    with (
        contextlib.closing(Database(file)) as database,
        TestClient(make_app(Referee(catalog, database), ["testserver"], warm_up=False)) as client,
    ):
        yield lambda cookie=None: Visitor(client, database, cookie)


class Visitor:
    def __init__(self, client, database, cookie):
        self.client, self.database, self.heard = client, database, []
        self.cookie = cookie or client.get("/api/menu").headers["set-cookie"].partition(";")[0]
        client.cookies.clear()

    def send(self, method, path, headers=(), **options):
        headers = {"cookie": self.cookie, **dict(headers)}
        answer = self.client.request(method, f"/api/{path}", headers=headers, **options)
        self.client.cookies.clear()
        self.heard.append(answer.text)
        return answer

    def ask(self, path, body=None, method=None):
        answer = self.send(method or ("GET" if body is None else "POST"), path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def begin(self, game, board, **choice):
        choice = {"game": game, "board": board, "opponent": "random"} | choice
        return self.wait(self.ask(f"games/{next(_IDS)}", choice, "PUT"))

    def wait(self, view):
        while view["waiting"] and not view["trouble"]:
            view = self.ask(f"games/{view['id']}?after={len(view['moves'])}")
        return view

    def act(self, view, name, **more):
        return self.wait(
            self.ask(f"games/{view['id']}/{name}", {"revision": view["revision"], **more})
        )

    def move(self, view, number=0):
        return self.act(view, "move", move=view["legal"][number]["text"])


def stored(person, view):
    (row,) = person.database._select("SELECT player FROM games WHERE id = ?", view["id"])
    return person.database.get(row["player"], view["id"])
