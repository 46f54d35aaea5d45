import csv
import html.parser
import json
import re
from unittest import mock

import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.yuxi import Yuxi, invariants
from plyzero.agents.batching import take
from plyzero.arena import statistics
from plyzero.cli import main
from plyzero.yuxi.designer import deals, flags, survey, tables
from plyzero.yuxi.designer.games import Mark, Simulator

ODD = '=1+1 <script>"&'
PLAIN = [{"name": f"Pawn {n}", "points": 3 + n % 2} for n in range(8)]
FAULTY = [
    {"name": ODD, "points": 60},
    {"name": "Dud", "points": 5, "effects": ["play if thunder: here, boost 2"]},
    {"name": "Gift", "kind": "spell", "aim": "any cell", "effects": ["board enemy, boost 9"]},
]
DECKS = {
    name: [f"{4 - (n == 3)} Pawn {first + n}" for n in range(4)]
    for name, first in (("<b>", 0), ("B", 2), ("C", 4))
}


def write(path, noun, entries):
    fields = ("\n".join(f"{k} = {json.dumps(v)}" for k, v in entry.items()) for entry in entries)
    path.write_text("".join(f"[[{noun}]]\n{text}\n" for text in fields), "utf-8")
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cards")
    decks = [{"name": name, "board": "3x3", "cards": cards} for name, cards in DECKS.items()]
    edited = [PLAIN[0] | {"points": 6}, *PLAIN[1:], *FAULTY][::-1]
    return {
        "cards": write(folder / "new.toml", "card", edited),
        "before": write(folder / "old.toml", "card", PLAIN),
        "decks": write(folder / "decks.toml", "deck", decks),
    }


@pytest.fixture(scope="module")
def report(files, tmp_path_factory):
    plan = survey.Plan(200, deck=250, anywhere=40, home=10, second_look=70, looks=4, suspects=3)
    with mock.patch.object(survey.Plan, "of", return_value=plan):
        return plyzero.yuxi.balance(**files, out=tmp_path_factory.mktemp("report"))


def rows(report, table, **wanted):
    return [row for row in report.tables[table] if wanted.items() <= row.items()]


def simulator(env):
    return Simulator(env, plyzero.load_agent("pretrained", env, sims=0))


@pytest.mark.slow
def test_faulty_cards_are_flagged_though_in_no_deck_and_plain_ones_are_not(report):
    raised = {(row["card"], row["kind"]) for row in report.tables["flags"]}
    wanted = (
        (ODD, "dominant"),
        (ODD, "runaway score"),
        ("Dud", "never fires"),
        ("Gift", "never worth playing"),
    )
    assert raised >= set(wanted)
    assert not [
        kind for card, kind in raised if card.startswith("Pawn") and kind != "never worth playing"
    ]
    best = report.tables["cards"][0]
    assert (best["card"], best["decks"]) == (ODD, 0) and best["effect_on_score_low"] > 0.2


@pytest.mark.slow
def test_each_snapshot_replays_from_the_folder_alone(report):
    folder = report.page.parent
    env = envs_jax.make("yuxi-3x3", cards=folder / "cards.toml", decks=folder / "decks.toml")
    for flag in report.tables["flags"]:
        state = env.load((folder / flag["snapshot"]).read_text("utf-8"))
        for move in flag["moves"].splitlines():
            state = env.play(state, move)
        assert state.terminated
        if flag["kind"] == "runaway score":
            assert flag["moves"].startswith(f"{ODD}@") and env.scores(state)[0] >= 60


@pytest.mark.slow
def test_the_die_helps_its_holder_and_the_rule_in_force_comes_first(report):
    scores = {row["die"]: row["first_player_score"] for row in report.tables["seats"]}
    assert scores["first"] > scores["none"] > scores["second"]
    assert rows(report, "seats", in_force=True) == report.tables["seats"][:1]
    finding = f"The die goes to the first player. The first player scores {scores['first']:.1%}"
    assert report.summaries["3x3"].startswith(finding[:-2])
    assert f"<p>{finding[:-2]}" in report.page.read_text("utf-8")


@pytest.mark.slow
def test_the_answers_come_first_and_the_tables_are_folded(report):
    page = report.page.read_text("utf-8").partition("<body>")[2]
    page = re.sub(r"<details><summary>(.*?)</summary>.*?</details>", r"\1", page, flags=re.DOTALL)
    in_view = html.unescape(" ".join(re.sub(r"<[^>]*>", " ", page).split()))
    dud = rows(report, "flags", card="Dud", kind="never fires")[0]
    places = [
        in_view.index(words)
        for words in (
            "Seats The first player has the advantage",
            "Decks <b> did best",
            f"cards to fix: {ODD}, ",
            "Dud white role, 5 points When played, in thunder: this unit gains 2 points.",
            f"first effect is dead text. It acts in only 0 (0 to {100 * dud['figure_high']:.1f})",
            "All 11 cards on 3x3",
        )
    ]
    assert places == sorted(places) and places[2] < 300
    assert "<svg" not in page and "Pawn 7" not in in_view.partition("All the figures")[2]
    assert f"cards to fix: {ODD}, " in report.summaries["3x3"]


@pytest.mark.slow
def test_four_games_recommend_nothing(files, tmp_path, capsys):
    options = ["--decks", files["decks"], "--scale", 0.001, "--die", "second", "--out", tmp_path]
    assert main(["yuxi", "balance", str(files["before"]), *map(str, options)]) == 0
    for words in capsys.readouterr().out, (tmp_path / "report.html").read_text("utf-8"):
        assert "The die goes to the second player." in words and "too few to tell" in words
        assert "Give the die" not in words and "Keep this" not in words
        assert "Both may be luck." in words and "No card is shown to have a fault." in words
    with (tmp_path / "seats.csv").open(encoding="utf-8-sig", newline="") as file:
        seats = list(csv.DictReader(file))
    assert seats[0]["die"] == "second" and {row["recommended"] for row in seats} == {"False"}


@pytest.mark.slow
def test_a_change_shows_only_where_it_was_made(report):
    [helped], [card] = rows(report, "changes", name="<b>"), rows(report, "changes", name="Pawn 0")
    assert helped["change_low"] > 0 and card["what"] == "edited card"
    assert "before" not in rows(report, "changes", what="added card", name="Dud")[0]
    assert rows(report, "changes", what="flag raised", name="Dud: never fires")
    there, back = (
        rows(report, "matchups", deck=a, opponent=b)[0] for a, b in (("<b>", "C"), ("C", "<b>"))
    )
    assert there["score_low"] > 0.5 and there["score"] + back["score"] == pytest.approx(1)


@pytest.mark.slow
def test_names_stay_text_and_the_page_fetches_nothing(report):
    tags, words = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(report.page.read_text("utf-8"))
    assert ODD in words and "<b>" in words
    assert not {tag for tag, _ in tags} & {"script", "link", "img"}
    assert all(a["href"].startswith("#") for _, a in tags if "href" in a)
    settled = [r for r in report.tables["matchups"] if not r["score_low"] <= 0.5 <= r["score_high"]]
    cells = [a["fill"] for tag, a in tags if tag == "rect" and a.get("width") == "13"]
    assert (len(cells), cells.count("#e2e2e2")) == (6, 6 - len(settled))
    with (report.page.parent / "cards.csv").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["card"] == f"'{ODD}"


@pytest.mark.slow
def test_a_file_of_no_flags_has_the_same_columns(report):
    header = (report.page.parent / "flags.csv").read_bytes().splitlines()[0]
    assert tables.to_csv([]).splitlines() == [header]


def test_reordered_cards_get_the_same_deals(files):
    old, new = (Yuxi("3x3", files[name], files["decks"]) for name in ("before", "cards"))
    first, second = (
        np.array([card.name for card in env.cards])[deals.round_robin(env, 2, [0]).piles]
        for env in (old, new)
    )
    assert (first == second).all() and (first[0] != first[6]).any()


@pytest.mark.slow
def test_games_match_the_host_and_do_not_depend_on_their_lane():
    env = Yuxi("3x3")
    dealt = deals.at_home(env, 3, 150, [0])
    played = simulator(env).play(dealt)
    turned = simulator(env).play(take(dealt, slice(None, None, -1)))
    assert (played.actions == turned.actions[::-1]).all()
    for game in 0, 77, 149:
        *_, end = simulator(env).replay(dealt, played, game, Mark.PLAYED)
        assert end.terminated and (1 + end.rewards[0]) / 2 == played.score[game]
        assert (env.scores(end) == played.points[game]).all()


@pytest.mark.slow
def test_a_broken_invariant_is_flagged_with_the_move_that_broke_it(files):
    class Faulty(Yuxi):
        def invariants(self, before, after):
            return invariants.hold(self.rules, self.tables, before, after) | {"x": after.turn < 3}

    played = simulator(Faulty("3x3", files["before"], files["decks"]))
    [flag] = flags.broken_invariants(played, survey.survey(played, survey.Plan(*[4] * 5), 0))
    assert flag.moves == ("end",) and played.env.load(flag.snapshot).turn == 2


def test_equal_results_are_not_certain_and_rare_ones_keep_their_interval():
    assert (
        statistics.bounded_mean(np.zeros(6)).high > 0.3 > statistics.bounded_mean(np.zeros(60)).high
    )
    assert statistics.exact_share(np.zeros(300, bool), 0.05).high == pytest.approx(0.01, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "3x4"}, "unknown Yuxi board"),
        ({"board": "4x4"}, "has no deck for 4x4"),
        ({"die": "frist"}, "did you mean 'first'"),
        ({"scale": 0}, "scale"),
        ({"sims": -1}, "sims"),
        ({"agent": "nowhere"}, "nowhere: no such run folder"),
        ({"before": "nowhere.toml"}, "nowhere.toml"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(files, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        plyzero.yuxi.balance(**files | options, out=tmp_path / "report")
    assert not (tmp_path / "report").exists()


@pytest.mark.slow
def test_one_deck_is_too_few_and_a_report_is_never_overwritten(files, report, tmp_path):
    one = write(tmp_path / "one.toml", "deck", [{"name": "B", "board": "3x3", "cards": DECKS["B"]}])
    with pytest.raises(InputError, match="from 2 to 200 decks"):
        plyzero.yuxi.balance(**files | {"decks": one}, out=tmp_path / "report")
    with pytest.raises(InputError, match="already exists"):
        plyzero.yuxi.balance(**files, out=report.page.parent)
