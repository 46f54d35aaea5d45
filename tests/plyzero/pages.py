"""What the tests of each game's page share."""

import dataclasses
import random

import jax

from plyzero.serve.database import StoredGame
from plyzero.serve.positions import Position


def position_of(env, text, moves=()):
    position = Position(env, jax.device_get(env.load(text)))
    for move in moves:
        position = position.after(move)
    return position


def random_game(start, seed, weight=lambda move: 1):
    """Yields the position after each move."""
    position, rng = start, random.Random(seed)
    while moves := list(position.legal):
        position = position.after(rng.choices(moves, map(weight, moves))[0], seed)
        yield position


def resigned_game(start, moves, seat):
    known = {"start": start, "moves": tuple(moves), "seat": seat, "resigned": True, "score": 0.0}
    fields = dataclasses.fields(StoredGame)
    blank = {field.name: "" for field in fields if field.default is dataclasses.MISSING}
    return StoredGame(**blank | known | {"began": "2024-02-29T13:14:15+00:00"})


def assert_clickable(page, position, viewer):
    """Every legal move has clicks on spots that the scene has, and none begin another's."""
    scene, ways = page.scene(position, viewer), page.clicks(position, viewer)
    tiles = [*scene.board.tiles, *(tile for hand in scene.hands for tile in hand.tiles)]
    spots = {*getattr(scene.board, "spots", ()), *(tile.spot for tile in tiles), *scene.buttons}
    clicks = {tuple(way.clicks) for way in ways}
    assert {way.text for way in ways} == set(position.legal) and len(clicks) == len(ways)
    assert all(set(way) <= spots for way in clicks)
    assert not any(way[:n] in clicks for way in clicks for n in range(1, len(way)))
    return {way.text: way for way in ways}
