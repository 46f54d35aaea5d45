import itertools
import re

import pytest

from envs_jax.xiangqi import Xiangqi, fen, notation, positions, records
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.xiangqi.page import XiangqiPage
from tests.plyzero.pages import assert_clickable, position_of, random_game, resigned_game

pytestmark = pytest.mark.slow
ENV, PAGE, RED = Xiangqi(), XiangqiPage(UserFiles()), Viewer(0)
ROOK_UP = "4k4/R8/9/9/9/9/9/9/9/3K5 w - - 0 1"
CHECKS = ["a8a9", "e9e8", "a9a8", "e8e9"] * 2


def warnings(position):
    ways = assert_clickable(PAGE, position, Viewer(position.mover))
    return {move: way.warning for move, way in ways.items() if way.warning}


def test_perpetual_check_is_warned_of_and_explained():
    assert not warnings(position_of(ENV, ROOK_UP, CHECKS[:4]))
    assert warnings(position_of(ENV, ROOK_UP, CHECKS[:6])) == {
        "a9a8": "Black can then repeat a position for the third time, which ends the game. "
        "Red loses by perpetual check."
    }
    checked = position_of(ENV, ROOK_UP, CHECKS[:7])
    assert warnings(checked) == {"e8e9": "This move ends the game. Red loses by perpetual check."}
    assert PAGE.scene(checked, RED).alert == "Check"
    ending = PAGE.ending(checked.after("e8e9"), RED)
    assert "Red gave check with every move" in ending.reason
    assert ending.sums == ["9 in material", "0 in material"]


def test_exactly_the_moves_that_end_the_game_without_mate_are_warned_of():
    """In a small ending, where random moves often repeat and the move limit is near."""
    start, found = position_of(ENV, "4k4/9/9/9/9/9/9/9/p8/3K5 w - - 96 60"), set()
    for position in itertools.chain(*(random_game(start, seed) for seed in range(8))):
        ends = {move: position.after(move).state for move in position.legal}
        ends = {m: ENV.ending(s) for m, s in ends.items() if s.terminated and s.legal.any()}
        told = {m: text for m, text in warnings(position).items() if "This move" in text}
        assert told == {move: f"This move ends the game. {why}." for move, why in ends.items()}
        found |= set(ends.values())
    assert found >= {"A draw by repetition", "A draw after 60 moves each without a capture"}


def test_each_notation_and_story_names_the_move_that_was_played():
    for after in itertools.islice(random_game(position_of(ENV, fen.START), 0), 120):
        before, board = after.before, positions.to_board(after.before.state)
        for choice in PAGE.displays["notation"].choices:
            name = PAGE.notation(before, after.move, Viewer(0, display={"notation": choice}))
            assert notation.iccs(*notation.read_move(board, name)) == after.move
        story, wxf = (
            PAGE.story(before, after, Viewer(before.mover)),
            ENV.move_name(before.state, after.move),
        )
        way, number = re.search(r"moved (\w+) (?:to file )?(\d)", story).groups()
        assert {"forward": "+", "back": "-", "sideways": "="}[way] + number == wxf[2:]
        assert story.startswith("Your ")
        assert bool(PAGE.scene(after, RED).marks) == after.state.in_check
        assert (" took " in story) == (after.state.quiet_plies == 0)
        assert (" Check" in story) == after.state.in_check


def test_a_story_names_files_as_the_viewers_edge_does():
    after = position_of(ENV, fen.START, ["h2e2", "h9g7"])
    assert (
        PAGE.story(after.before, after, RED) == "Black's horse on file 2 moved forward to file 3."
    )
    lettered = Viewer(0, display={"notation": "iccs"})
    assert PAGE.story(after.before, after, lettered).endswith("file h moved forward to file g.")


def test_an_arrow_runs_from_each_piece_that_gives_check():
    mate = position_of(ENV, "R3k4/R8/9/9/4P4/9/9/4C4/9/3K5 b - - 0 1")
    arrows = {(mark.origin, mark.spot) for mark in PAGE.scene(mate, RED).marks}
    assert arrows == {("a9", "e9"), ("e2", "e9")}
    assert "Black's king is attacked" in PAGE.ending(mate, RED).reason


def test_pieces_and_files_are_drawn_as_chosen():
    def drawn(**display):
        svg = PAGE.scene(position_of(ENV, fen.START), Viewer(0, display=display)).board.svg
        return "".join(re.findall(">(.)</text>", svg))

    assert drawn() == "987654321123456789"
    chinese = drawn(notation="chinese", pieces="characters")
    assert chinese.startswith("九八七六五四三二一１２３４５６７８９车马相仕帅")


def test_a_record_has_its_own_date_and_the_resignation(tmp_path):
    end = position_of(ENV, fen.START, ["h2e2"])
    text = PAGE.record(end, resigned_game(fen.START, ["h2e2"], seat=1), ["a", "b"])[1]
    (tmp_path / "a.pgn").write_text(text)
    (record,) = records.read(tmp_path / "a.pgn")
    assert (record.result, record.tags["Date"]) == ("1-0", "2024.02.29")
    assert record.tags["Termination"] == "Black resigns"
