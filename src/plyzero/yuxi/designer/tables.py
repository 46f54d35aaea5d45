"""A board's findings as rows, which the page shows and the CSV files hold."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from envs_jax.yuxi import editions, text
from envs_jax.yuxi.cards import name_key
from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate
from plyzero.store.tables import csv_bytes
from plyzero.yuxi.designer.flags import Flag
from plyzero.yuxi.designer.games import Mark
from plyzero.yuxi.designer.survey import Survey, lead

Row = dict[str, Any]
# Only the flags can have no row to name the columns.
_FLAG_COLUMNS = (
    *("board", "kind", "card", "finding"),
    *("figure", "figure_low", "figure_high", "games", "snapshot", "moves"),
)


@dataclasses.dataclass(frozen=True)
class Findings:
    """All that was found about one card file on one board."""

    survey: Survey
    flags: list[Flag]
    left_out: int  # suspects that got no second look
    snapshots: str  # how the names of its snapshot files begin

    @property
    def board(self) -> str:
        return self.survey.env.board.name

    def snapshot_file(self, flag: Flag) -> str:
        return f"{self.snapshots}-{self.flags.index(flag) + 1}.json"


def tables(found: Findings, before: Findings | None) -> dict[str, list[Row]]:
    """Every table of a board, by name."""
    survey = found.survey
    rows = {
        "seats": _seats(survey),
        "decks": _decks(survey),
        "matchups": list(_matchups(survey)),
        "cards": _cards(survey),
        "flags": [_flag(found, flag) for flag in found.flags],
    }
    if before is not None:
        rows["changes"] = [*_changes(before.survey, survey), *_flag_changes(before, found)]
    return {name: [{"board": found.board} | r for r in t] for name, t in rows.items()}


def flat(row: Row) -> Row:
    """Spreads each estimate over three columns."""
    columns: Row = {}
    for name, value in row.items():
        if isinstance(value, Estimate):
            names = name, f"{name}_low", f"{name}_high"
            columns |= {n: round(x, 4) for n, x in zip(names, value, strict=True)}
        else:
            columns[name] = value
    return columns


def to_csv(rows: Sequence[Row]) -> bytes:
    return csv_bytes(rows, _FLAG_COLUMNS)


def _seats(survey: Survey) -> list[Row]:
    in_force, recommended = survey.env.rules.die, survey.verdict().recommended
    results = {die: survey.first_player(die) for die in (in_force, *survey.seats)}
    return [
        {
            "die": die,
            "first_player_score": _bounded(statistics.bounded_mean(scores)),
            "first_player_lead": statistics.mean(leads),
            "games": len(scores),
            "recommended": die == recommended,
            "usual_winning_points": survey.usual_winning_points(),
            "in_force": die == in_force,
        }
        for die, (scores, leads) in results.items()
    ]


def _decks(survey: Survey) -> list[Row]:
    rows: list[Row] = [
        {"deck": deck.name, "score": statistics.score(scores), "games": scores.size}
        for deck, scores in zip(survey.env.decks, survey.against_field(), strict=True)
    ]
    return sorted(rows, key=lambda row: -row["score"].mean)


def _matchups(survey: Survey) -> Iterator[Row]:
    meetings, decks = survey.meetings(), survey.env.decks
    for first, second in np.argwhere(~np.eye(len(decks), dtype=bool)):
        scores = meetings[first, second]
        yield {
            "deck": decks[first].name,
            "opponent": decks[second].name,
            "score": statistics.score(scores),
            "games": scores.size,
        }


def _cards(survey: Survey) -> list[Row]:
    env, outcomes = survey.env, survey.anywhere.outcomes
    played = survey.by_card(outcomes.have(Mark.PLAYED))
    wins, points = survey.against_average(outcomes.score), survey.against_average(lead(outcomes))
    rows: list[Row] = [
        {
            "card": card.name,
            "text": f"{text.headline(card)}. {text.describe(card)}".strip(),
            "decks": int(np.count_nonzero(env.tables.copies[number])),
            "play_rate": statistics.exact_share(played[number]),
            "effect_on_score": _bounded(statistics.bounded_mean(wins[number]), -1),
            "effect_on_lead": statistics.mean(points[number]),
            "games": played.shape[1],
        }
        for number, card in enumerate(env.cards)
    ]
    return sorted(rows, key=lambda row: -row["effect_on_score"].mean)


def _flag(found: Findings, flag: Flag) -> Row:
    return {
        "kind": flag.kind,
        "card": flag.card,
        "finding": flag.finding.format(f"{flag.estimate.mean:.1%}"),
        "figure": flag.estimate,
        "games": flag.games,
        "snapshot": found.snapshot_file(flag),
        "moves": "\n".join(flag.moves),
    }


def _changes(old: Survey, new: Survey) -> Iterator[Row]:
    """Both surveys played the same deals, so each difference is taken deal by deal."""

    def row(what: str, name: str, was: np.ndarray | None, now: np.ndarray | None) -> Row:
        samples = {"before": was, "after": now}
        samples["change"] = None if was is None or now is None else now - was
        known = {
            key: _bounded(
                statistics.bounded_mean(x), -1 if key == "change" or "card" in what else 0
            )
            for key, x in samples.items()
            if x is not None
        }
        return {"what": what, "name": name, **known}

    for die in new.seats:
        yield row("die", die, old.first_player(die)[0], new.first_player(die)[0])
    by_deal = (survey.against_field().mean(axis=2) for survey in (old, new))
    for deck, was, now in zip(new.env.decks, *by_deal, strict=True):
        yield row("deck", deck.name, was, now)
    effects = []
    for survey in old, new:
        excess = survey.against_average(survey.anywhere.outcomes.score)
        effects.append({key: excess[n] for key, n in editions.by_name(survey.env.cards).items()})
    for what, names in editions.compare(old.env.cards, new.env.cards)._asdict().items():
        for name in names:
            yield row(f"{what} card", name, *(found.get(name_key(name)) for found in effects))


def _flag_changes(old: Findings, new: Findings) -> Iterator[Row]:
    for what, these, those in ("flag raised", new, old), ("flag not raised again", old, new):
        shared = {(flag.kind, name_key(flag.card)) for flag in those.flags}
        for flag in these.flags:
            if (flag.kind, name_key(flag.card)) not in shared:
                yield {"what": what, "name": f"{flag.card}: {flag.kind}"}


def _bounded(score: Estimate, least: int = 0) -> Estimate:
    return Estimate(*np.clip(score, least, 1).tolist())
