"""PGN and score sheets: splits a text into games, and keeps the main line of each.

A score sheet is PGN without bracketed tags. It may have header lines, and lines of prose.
"""

import itertools
import operator
import re
from collections.abc import Iterator

from envs_jax.xiangqi.records.record import MAX_PLIES, RESULTS, Draft, is_playable, result_of
from envs_jax.xiangqi.records.words import (
    CLOSE,
    FOOTNOTE,
    MOVE,
    NUMBER,
    OPEN,
    RESULT,
    is_mistyped,
    is_prose,
    normalized,
    plain_moves,
    tokens,
    with_plain_results,
)

MAX_LINE = 1_000_000

# Real files leave quotes and backslashes in values unescaped.
_TAG = re.compile(r'\s*\[\s*(\w+)\s*["“]((?:\\.|[^\\])*?|.*?)["”]\s*\]')
_HEADER_NAMES = {
    "Title": "标题 標題 对局名称 對局名稱",
    "Event": "赛事 賽事 比赛名称 比賽名稱 event",
    "Date": "日期 比赛日期 比賽日期 date",
    "Site": "地点 地點 site",
    "Red": "红方 紅方 red",
    "Black": "黑方 black",
    "Result": "结果 結果 比赛结果 比賽結果 棋局结果 棋局結果 对局结果 對局結果 result",
    "Format": "format",
    "FEN": "fen",
}
_HEADERS = {name: tag for tag, names in _HEADER_NAMES.items() for name in names.split()}
_COLON_HEADER = re.compile(r"([^:]{1,16}):(.*)")
_WXF_HEADER = re.compile(r"(FORMAT|EVENT|DATE|SITE|RED|BLACK|RESULT|(?i:FEN))\s(.*)")
# A FEN alone, or an engine's command. Either may go on with `moves`.
_POSITION = re.compile(
    r"(?:position\s+)?(?:fen\s+)?((?:(?:\w{1,9}/){5}|startpos\b).*)", re.IGNORECASE
)
_MOVES_WORD = re.compile(r"\s+moves\b:?", re.IGNORECASE)
_WXF_WRAPPER = re.compile(r"^START\s*\{|\}\s*END$", re.IGNORECASE)
_RULE = re.compile(r"[-=_]{3,}")
_BRACE = re.compile("[{}]")
_COMMENT_START = re.compile("[{;；]")
_CLAUSE = re.compile("[^;；]*")
# Above the moves, these are more likely to number a round or an exercise.
_TWO_POINT_RESULTS = ("2-0", "0-2", "1-1", "2:0", "0:2", "1:1")
# So many plies, or lines, are enough to tell where a game belongs.
_SAMPLE = 8


def read_text(text: str) -> Iterator[Draft]:
    # Files that were joined keep their byte-order marks and end-of-file marks.
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\ufeff", ""), ("\x1a", "")):
        text = text.replace(old, new)
    scanner = _Scanner(text)
    for line in re.finditer(r"\S.*", text):
        scanner.read_line(line)
        if scanner.finished:
            yield from scanner.finished
            scanner.finished.clear()
    scanner.start_game()
    yield from scanner.finished


def _first_bare_lines(text: str) -> list[list[str]]:
    """Returns the moves of the first run of lines that hold several moves each, and no more."""
    lines = (line[0] for line in itertools.islice(re.finditer(r"\S.*", text), 4 * _SAMPLE))
    moves = (plain_moves(line) if len(line) <= MAX_LINE else [] for line in lines)
    run = itertools.takewhile(lambda line: len(line) > 2, itertools.dropwhile(operator.not_, moves))
    return list(itertools.islice(run, _SAMPLE))


class _Scanner:
    """Reads lines in order, and gathers games in `finished`."""

    def __init__(self, text: str) -> None:
        self.finished: list[Draft] = []
        self._text = text
        self._offset = self._counted_offset = 0
        self._line_number = 1
        lines = _first_bare_lines(text)
        self._a_game_a_line = 2 * sum(map(is_playable, lines[1:])) >= max(len(lines), 1)
        self._or_one_game = self._a_game_a_line and is_playable([*itertools.chain(*lines)])
        self._reset()

    def _reset(self) -> None:
        self._draft = Draft(first_ranks=(0, 1))
        self._names: set[str] = set()  # of this game's tags, in lower case
        self._is_pgn = self._ended = self._in_comment = self._comment_closes = False
        self._plies = 0  # those after a fault too, which the draft leaves out
        self._depth = 0  # of variations
        self._number = 0  # written before the coming move, or 0
        self._highest_number = self._plies_at_highest = 0
        self._footnotes: set[str] = set()  # those that are marked, and whose text is yet to come

    def start_game(self) -> None:
        """Finishes the game being read, if there is one."""
        if self._in_comment:
            self._fail("a comment's '{' is never closed")
        if self._depth:
            self._fail("a variation's '(' is never closed")
        draft = self._draft
        if draft.moves or draft.fen or draft.fault or self._is_pgn:
            self.finished.append(draft)
        self._reset()

    def read_line(self, match: re.Match[str]) -> None:
        self._offset, line = match.start(), match[0]
        if len(line) > MAX_LINE:
            self._fail(f"a line is longer than the limit of {MAX_LINE:,} characters")
            return
        if line[0] == "[" and not (self._in_comment and self._comment_closes):
            line = self._read_tags(line)
        line = normalized(line)
        if not self._in_comment:
            if not line or line[0] == "%" or (not line[0].isdigit() and self._read_header(line)):
                return
            if position := _POSITION.match(line):
                self._set_position(position[1])
                return
        if self._in_comment or "}" in line or _COMMENT_START.search(line):
            line = self._without_comments(line, match.end())
        line = with_plain_results(line)
        if FOOTNOTE.search(line):
            line = self._without_footnotes(line.strip())
        strict = self._depth or (self._is_pgn and not self._ended)
        if strict or not is_prose(line, in_game=self._plies > 0 and not self._ended):
            if self._a_game_a_line:
                self._end_bare_game(line)
            self._read_moves(line)

    def _without_footnotes(self, line: str) -> str:
        """Drops the marks, and a note's own line. A mark that leads any other line numbers it."""
        if leading := FOOTNOTE.match(line):
            number = leading[1] or leading[2]
            if number in self._footnotes:
                self._footnotes.remove(number)
                return ""
            line = f"{number} {line[leading.end() :]}"
        self._footnotes.update("".join(mark) for mark in FOOTNOTE.findall(line))
        return FOOTNOTE.sub(" ", line)

    def _end_bare_game(self, next_line: str) -> None:
        """Ends a game that has no tags, set-up or numbers, if another's line follows."""
        bare = not (self._is_pgn or self._draft.fen or self._highest_number or self._ended)
        if not (bare and self._plies and any(map(plain_moves, next_line.split()))):
            return
        if self._or_one_game:
            self._fail(
                "the lines could be one game or a game each; "
                "number the moves, or end each game with its result or *"
            )
        else:
            self.start_game()

    def _note_start(self) -> None:
        if not self._draft.line:
            self._line_number += self._text.count("\n", self._counted_offset, self._offset)
            self._counted_offset = self._offset
            self._draft.line = self._line_number

    def _fail(self, reason: str) -> None:
        self._note_start()
        self._draft.fault = self._draft.fault or reason

    def _read_tags(self, line: str) -> str:
        """Reads the bracketed tags that start a line, and returns the rest."""
        end = 0
        while tag := _TAG.match(line, end):
            if not self._is_pgn and not self._plies:
                self._reset()  # what stood above the tags was a heading
            self._set_tag(tag[1], re.sub(r'\\(["\\])', r"\1", tag[2]) if "\\" in tag[2] else tag[2])
            self._is_pgn, end = True, tag.end()
        if not end and re.match(r'\[\s*\w+\s*["“]', line):
            self._set_tag(re.findall(r"\w+", line)[0], "")
            self._fail(f"cannot read the tag {line[:40]!r}")
            self._is_pgn = True
            return ""
        return line[end:]

    def _read_header(self, line: str) -> bool:
        """Reads a line such as `红方:...`, `RESULT 1-0` or `=====`, and tells if it was one."""
        if _RULE.fullmatch(line):
            self._is_pgn = self._is_pgn and not self._plies
            return True
        header = _COLON_HEADER.match(line) or _WXF_HEADER.match(line)
        name = _HEADERS.get("".join(header[1].split()).lower()) if header else None
        if header is None or name is None:
            return False
        value = header[2].strip()
        if name != "FEN":
            value = re.split(r"(?:^|\s)\w+:", value)[0].strip()  # another field may follow
        if name == "Result" and self._plies and self._draft.result == "*":
            self._set_result(value)
        elif name == "FEN":
            self._set_position(value)
        else:
            self._set_tag(name, value)
        return True

    def _set_position(self, text: str) -> None:
        start, *moves = _MOVES_WORD.split(text, maxsplit=1)
        self._set_tag("FEN", start)
        self._read_moves(with_plain_results("".join(moves)))

    def _set_tag(self, name: str, value: str) -> None:
        key = name.lower()
        repeated = key in self._names and key in ("game", "event", "fen")
        if self._plies or self._ended or self._in_comment or repeated:
            self.start_game()
        self._note_start()
        self._names.add(key)
        draft = self._draft
        if key == "fen":
            draft.fen = value.strip()
        elif key == "result":
            self._set_result(value)
        elif key == "format":
            draft.first_ranks = (0,) if value.strip().lower() == "iccs" else draft.first_ranks
        elif value.strip():
            draft.tags[name] = value.strip()
            if key == "site" and "pychess" in value.lower():
                draft.first_ranks = (1, 0)

    def _set_result(self, text: str) -> None:
        self._draft.result = result_of(text)
        if self._draft.result == "*" and text.strip(" *?-") not in ("", "未知"):
            self._draft.tags["ResultText"] = text.strip()

    def _without_comments(self, line: str, line_end: int) -> str:
        if not self._in_comment:
            line = _WXF_WRAPPER.sub("", line)
        kept: list[str] = []
        position = 0
        while True:
            if self._in_comment:
                position = line.find("}", position) + 1
                if not position:
                    return " ".join(kept)
                self._in_comment = False
            start = _COMMENT_START.search(line, position)
            kept.append(line[position : start.start() if start else None])
            if start is None or (start[0] == ";" and (self._is_pgn or not start.start())):
                return " ".join(kept)
            if start[0] != "{":
                position = self._after_semicolon(line, start.end())
                continue
            self._in_comment, position = True, start.end()
            if line.find("}", position) < 0:
                # A comment that is left open must not swallow the games after it.
                brace = _BRACE.search(self._text, line_end)
                self._comment_closes = brace is not None and brace[0] == "}"

    def _after_semicolon(self, line: str, position: int) -> int:
        """Returns where to read on: moves after a semicolon count, and a remark is skipped."""
        clause = _CLAUSE.match(line, position)
        assert clause is not None
        text = with_plain_results(clause[0].partition("{")[0]).strip()
        return clause.end() if text and is_prose(text, in_game=True) else position

    def _read_moves(self, line: str) -> None:
        for index, word in enumerate(line.split()):
            for kind, text in tokens(word):
                if kind is OPEN:
                    self._depth += 1
                elif self._depth:
                    self._depth -= kind is CLOSE
                elif kind is MOVE:
                    self._add_move(text)
                elif kind is NUMBER:
                    # A bare number further along the line may be a thinking time, or a footnote.
                    if not index or f"{text}." in word or f"{text}、" in word:
                        self._read_number(int(text))
                elif kind is RESULT:
                    if text in _TWO_POINT_RESULTS and not self._plies:
                        continue
                    self._ended = self._is_pgn or self._plies > 0
                    if self._draft.result == "*":
                        self._draft.result = RESULTS[text]
                elif not self._ended or is_mistyped(word, among_moves=False):
                    self._add_move(word)  # the replay reports it, with its place in the game

    def _read_number(self, number: int) -> None:
        """Without tags, a game starts where the numbers start again."""
        if number != 1:
            self._ended = False
        elif self._ended or self._plies > 1:
            self.start_game()
        self._number = number

    def _check_number(self) -> None:
        """Fails if the numbers have run ahead of the moves, as when a line is lost."""
        number, self._number = self._number, 0
        if number <= self._highest_number:
            return
        # A set-up position may start at any number.
        last = self._highest_number or (number if self._draft.fen else 1)
        if number - last > (self._plies - self._plies_at_highest + 1) // 2:
            self._draft.stray_moves.clear()
            self._fail(f"the numbering jumps to {number}, so moves are missing or misnumbered")
        self._highest_number, self._plies_at_highest = number, self._plies

    def _add_move(self, text: str) -> None:
        if self._ended:
            self.start_game()
        draft = self._draft
        if not draft.line:
            self._note_start()
        if self._number:
            self._check_number()
        if not draft.fault and len(draft.moves) <= MAX_PLIES:
            draft.moves.append(text)
        if not (self._is_pgn or draft.fen) and len(draft.stray_moves) < _SAMPLE:
            draft.stray_moves.append(text)
        self._plies += 1
