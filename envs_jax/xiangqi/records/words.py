"""The words of PGN and score sheets, and how a line of moves differs from a line of prose."""

import enum
import functools
import re
import unicodedata
from collections.abc import Iterator

from envs_jax.xiangqi import notation
from envs_jax.xiangqi.records.record import DASHES, RESULTS

_NUMBERED = re.compile(r"[0-9]{1,3}[.、]+(?![0-9])")
_MISTYPED_MOVE = re.compile(r"(?<!\S)(?:\S\S[进進退平]\S?|[A-Za-z][0-9][-+=.A-Za-z]\w{0,2})(?!\S)")


class Token(enum.Enum):
    MOVE = (
        f"{notation.CHINESE}|(?:{notation.WXF}|{notation.ICCS}|{notation.ALGEBRAIC})"
        r"(?![0-9A-Za-z]|[-+=][0-9])"
    )
    CLOCK = r"[0-9]{1,2}(?::[0-9]{2}){1,2}(?![0-9])"
    RESULT = f"(?:{'|'.join(map(re.escape, sorted(RESULTS, key=len, reverse=True)))})(?![0-9])"
    NUMBER = r"[0-9]{1,6}(?![-+=0-9])"
    OPEN = r"\("
    CLOSE = r"\)"
    MARK = r"\$[0-9]+|[-+=/]+(?![0-9A-Za-z])|[.!?#,、。:±∓∞]"
    UNKNOWN = r"[^()]+"


_TOKENS = re.compile("|".join(f"(?P<{kind.name}>{kind.value})" for kind in Token))
# Looking a member up on its enum is slow for a loop that runs once a word.
MOVE, CLOCK, RESULT, NUMBER, OPEN, CLOSE, MARK, UNKNOWN = Token


_BRACKETED_RESULT = re.compile(rf"[(\[【]\s*({Token.RESULT.value})\s*[)\]】]")
_SPACED_RESULT = re.compile(r"(?<![^\s(])([012]|1[/⁄]2) ([-:]) ([012]|1[/⁄]2)(?=\)?\s*$)")
# Circled, bracketed and raised digits, which NFKC would turn into move numbers.
_FOOTNOTE_SIGN = re.compile("[①-⒇⓪-⓴⓵-⓿❶-➓㈠-㈩㉑-㉟㊀-㊉㊱-㊿]|[⁰¹²³⁴-⁹]{1,2}")
#: A footnote's mark, in a line that has been through `normalized`.
FOOTNOTE = re.compile(
    r"[\[(【〔]\s*[注註]?\s*([0-9]{1,2})\s*[\])】〕]|[注註]([0-9]{1,2})(?![0-9.、])"
)
_BETWEEN_MOVES = re.compile(rf"{notation.CHINESE}|[\s,、。]+")


def _slips(*places: str) -> Iterator[str]:
    """Yields patterns for a move with one character wrong, missing, added or swapped."""
    for index, place in enumerate(places):
        before, after = "".join(places[:index]), places[index + 1 :]
        yield f"{before}.?{''.join(after)}"
        if after:  # One added at the end makes an opening's name, such as 中炮进三兵.
            yield f"{before}{place}.{''.join(after)}"
            yield f"{before}{after[0]}{place}{''.join(after[1:])}"


_MOTION = ("[进進退平]", notation.NUMBER)
_CHINESE_SLIP = re.compile(
    "|".join(
        [
            *_slips(notation.PIECE, notation.NUMBER, *_MOTION),
            *_slips("[前中后後]", notation.PIECE, *_MOTION),
        ]
    )
)
_LATIN_SLIP = re.compile(
    "|".join(
        [
            *_slips("[a-i]", "[0-9]", "-?[a-i]", "[0-9]"),
            *_slips("[kaebhnrcp]", "[1-9]", "[-+=.]", "[1-9]"),
        ]
    ),
    re.IGNORECASE,
)


def normalized(line: str) -> str:
    """Applies NFKC, but writes a footnote's mark as `[1]` and keeps the full-width semicolon.

    Unlike `;`, that is not PGN's comment sign.
    """
    if line.isascii():
        return line.strip()
    line = _FOOTNOTE_SIGN.sub(_bracketed_number, line)
    return "；".join([unicodedata.normalize("NFKC", part) for part in line.split("；")]).strip()


def _bracketed_number(sign: re.Match[str]) -> str:
    return f"[{''.join(f'{unicodedata.numeric(digit):.0f}' for digit in sign[0])}]"


def plain_moves(line: str) -> list[str]:
    """Returns the moves of a line that holds nothing else, not even a number."""
    found = [token for word in normalized(line).split() for token in tokens(word)]
    return [text for _, text in found] if all(kind is MOVE for kind, _ in found) else []


def with_plain_results(line: str) -> str:
    """Rewrites `1–0`, `1 - 0` and `(红胜)`, which is no variation, as single bare words."""
    line = _SPACED_RESULT.sub(r"\1\2\3", DASHES.sub("-", line))
    return _BRACKETED_RESULT.sub(r" \1 ", line)


@functools.lru_cache(maxsize=1 << 16)
def tokens(word: str) -> tuple[tuple[Token, str], ...]:
    """Splits a run of text without spaces, such as `1.炮二平五马8进7`."""
    found = [(Token[str(match.lastgroup)], match[0]) for match in _TOKENS.finditer(word)]
    if any(kind is UNKNOWN for kind, _ in found):
        brackets = [token for token in found if token[0] in (OPEN, CLOSE)]
        opening = [token for token in brackets if token[0] is OPEN]
        return (*opening, (UNKNOWN, word), *brackets[len(opening) :])
    return tuple(token for token in found if token[0] not in (CLOCK, MARK))


def is_prose(line: str, in_game: bool) -> bool:
    """Tells commentary, which may quote moves, from a line of moves with a mistake in it."""
    words = [{kind for kind, _ in tokens(word)} for word in line.split()]
    unknown = sum(UNKNOWN in kinds for kinds in words)
    if not unknown:
        return all(kinds <= {NUMBER} for kinds in words) and not _NUMBERED.match(line)
    has_move = any(MOVE in kinds for kinds in words) or _MISTYPED_MOVE.search(line)
    if is_mistyped(line, among_moves=in_game or bool(has_move)):
        return False
    if _NUMBERED.match(line):
        return not (in_game or has_move)
    if MOVE in words[0] or _MISTYPED_MOVE.match(line):
        return False
    return sum(MOVE in kinds for kinds in words) <= unknown


def is_mistyped(text: str, among_moves: bool) -> bool:
    """Whether all that cannot be read in the text is moves with one slip each.

    Latin letters count only among moves, since a heading such as `C05` is one slip from a move.
    """
    unknown = [
        part.strip(".!?")
        for part in _BETWEEN_MOVES.split(text)
        if any(kind is UNKNOWN for kind, _ in tokens(part))
    ]
    return bool(unknown) and all(
        _CHINESE_SLIP.fullmatch(part) or (among_moves and _LATIN_SLIP.fullmatch(part))
        for part in unknown
    )
