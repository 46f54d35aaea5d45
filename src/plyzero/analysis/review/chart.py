"""The value along a game, as SVG."""

import html
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from envs_jax import svg
from envs_jax.traits import traits
from plyzero.analysis.review.findings import GameAnalysis

VERDICT_COLOURS = {"blunder": "#b3261e", "mistake": "#b45309", "inaccuracy": "#77671b"}
# Okabe and Ito's, which those who are colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")
_WIDTH, _HEIGHT = 920, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 902, 34, 262
_KEY = 240  # where the legend begins
_GREY = "#5f6368"


class _Curve(NamedTuple):
    label: str
    points: dict[int, float]  # by the number of moves made


def draw(game: GameAnalysis) -> svg.Svg:
    """Plots the return that was expected after each move, and marks the mistakes."""
    curves, scale = _curves(game), traits(game.env).reward_scale
    values = [value for curve in curves for value in curve.points.values()]
    low, high = min(0, *values), max(0, *values)
    if _are_opposed(game) or low == high:
        low, high = -(high := max(-low, high, scale)), high
    ticks = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    first, last = min(game.positions) - 1, max(game.positions)

    def x(number: float) -> float:
        return round(float(np.interp(number, [first, last], [_LEFT, _RIGHT])), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, [ticks[0], ticks[-1]], [_BOTTOM, _TOP])), 1)

    parts = []
    for tick in ticks:
        ink = "#9aa0a6" if tick == 0 else "#e8eaed"
        parts.append(svg.element("path", d=f"M{_LEFT} {y(tick)}H{_RIGHT}", stroke=ink))
        label = f"{tick:+,g}" if tick else "0"
        parts.append(svg.text(label, _LEFT - 8, y(tick) + 4, text_anchor="end", fill=_GREY))
    for tick in MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last):
        if first <= tick <= last:
            parts.append(svg.text(f"{tick:g}", x(tick), _BOTTOM + 17, fill=_GREY))
    parts.append(svg.text("moves made", _RIGHT, _BOTTOM + 33, text_anchor="end", fill=_GREY))
    for index, curve in enumerate(curves):
        points = " ".join(f"{x(number)},{y(value)}" for number, value in curve.points.items())
        if len(curves) == 1:
            area = f"{x(min(curve.points))},{y(0)} {points} {x(max(curve.points))},{y(0)}"
            parts.append(svg.element("polygon", points=area, fill=_COLOURS[0], opacity=0.12))
        parts.append(svg.element("polyline", "", points=points, **_stroke(index)))
    parts += _legend(game, curves)
    # The worst are drawn last, and so lie on top.
    numbers = *(n for n in game.positions if n not in game.worst), *reversed(game.worst)
    for number in numbers if game.has_losses else ():
        value = curves[game.positions[number].mover % len(curves)].points[number]
        parts.append(_mark(game, number, x(number), y(value)))
    return svg.document(_WIDTH, _HEIGHT, parts)


def _curves(game: GameAnalysis) -> list[_Curve]:
    """One for each player, from that player's own turns, or one for both if they know the same."""
    env, opposed = game.env, _are_opposed(game)
    if opposed and not env.has_hidden_state:
        curves = [_Curve("", {})]
    else:
        sides = map(env.side_name, range(env.num_players))
        curves = [_Curve(f"As {side} saw it" if opposed else side, {}) for side in sides]
    for paid, (number, at) in zip(game.paid, game.positions.items(), strict=False):
        points, sign = curves[at.mover % len(curves)].points, -1 if opposed and at.mover else 1
        if at.steady_value is None:
            before, after = at.value, at.value - at.loss
        else:  # A few sampled worlds can tell two moves apart, but their values would zigzag.
            before, after = at.steady_value, at.steady_value - at.loss * bool(at.verdict)
        if not (points and game.has_losses):
            points[number - 1] = sign * (paid[at.mover] + before)
        if game.has_losses:
            points[number] = sign * (paid[at.mover] + after)
    return curves


def _are_opposed(game: GameAnalysis) -> bool:
    """Whether what is good for one player is as bad for the other."""
    return game.env.num_players == 2 and traits(game.env).zero_sum


def _stroke(index: int) -> dict[str, object]:
    return {
        "fill": "none",
        "stroke": _COLOURS[index % len(_COLOURS)],
        "stroke_dasharray": _DASHES[index % len(_DASHES)],
        "stroke_width": 2,
        "stroke_linejoin": "round",
    }


def _legend(game: GameAnalysis, curves: list[_Curve]) -> Iterator[str]:
    if _are_opposed(game):
        for seat, (arrow, height) in enumerate([("↑", 15), ("↓", _BOTTOM + 33)]):
            ahead = f"{arrow} {game.env.side_name(seat)} ahead"
            yield svg.text(ahead, _LEFT, height, text_anchor="start", fill=_GREY)
    else:
        yield svg.text("Expected return", _LEFT, 15, text_anchor="start", fill=_GREY)
    for index, curve in enumerate(curves if len(curves) > 1 else ()):
        left = _KEY + index * min(180, (_RIGHT - _KEY) // len(curves))
        yield svg.element("path", "", d=f"M{left} 11h28", **_stroke(index))
        yield svg.text(curve.label, left + 34, 15, text_anchor="start")


def _mark(game: GameAnalysis, number: int, x: float, y: float) -> str:
    """Each move has a tooltip, a mistake has a dot, and one of the worst leads to its board."""
    at = game.positions[number]
    assert at.played is not None
    words = f"Move {number}, {game.env.side_name(at.mover)}: {at.played.name}"
    words += f" ({at.verdict}, loses {at.amount(at.loss, '')})" if at.verdict else ""
    title = svg.element("title", html.escape(words))
    if at.verdict is None:
        return svg.element("circle", title, cx=x, cy=y, r=6, fill="transparent")
    look = {"cx": x, "cy": y, "fill": VERDICT_COLOURS[at.verdict], "stroke": "white"}
    if number not in game.worst:
        return svg.element("circle", title, r=4.5, **look)
    rank = svg.text(game.worst.index(number) + 1, x, y + 4, fill="white", font_weight="bold")
    dot = svg.element("circle", "", r=10, **look)
    return svg.element("a", title + dot + rank, href=f"#move-{number}")
