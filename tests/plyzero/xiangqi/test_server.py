import io
import math
import queue
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import envs_jax
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.notation import iccs
from plyzero import xiangqi
from plyzero.agents import Agent, make_agent
from plyzero.agents.batching import take
from plyzero.agents.searching import SearchingAgent
from plyzero.search import SearchConfig
from plyzero.xiangqi.gui import thinker
from plyzero.xiangqi.gui.parsing import parse_position

ROOK_TAKES_ROOK = "fen 3k5/4a4/9/9/r8/9/9/9/9/R3K4 w"
TWO_ROOKS = "4k4/7R1/9/p8/9/9/9/9/9/3K4R"
LEVEL = SimpleNamespace(value=0.0)


class FirstMove(Agent):
    """Plays its first legal action. After its warm-up it waits for `release`."""

    name = "first"

    def __init__(self, blocked=False):
        self.calls, self.release = 0, threading.Event()
        if not blocked:
            self.release.set()

    def act(self, env, states, key):
        print("a stray print")
        self.calls += 1
        if self.calls > 2:
            assert self.release.wait(60)
        return np.argmax(states.legal, axis=1)


class Counting(SearchingAgent):
    """Pretends to search, and adds up the simulations."""

    total, _plan = 0, None

    def outline(self, env, states, keys, allowed, **options):
        Counting.total += self.sims
        return [SimpleNamespace(line=[self.branch(env, take(states, 0), allowed)], result=LEVEL)]

    def branch(self, env, state, allowed):
        return SimpleNamespace(action=int(allowed.argmax()), proof_length=None)


def talk(agent, *commands):
    replies = io.StringIO()
    xiangqi.engine(agent, commands=commands, replies=replies)
    return replies.getvalue().splitlines()


def answers(lines):
    return [line.removeprefix("bestmove ") for line in lines if "bestmove" in line]


def legal(position):
    return [iccs(*move) for move in parse_position(position.split()).board.legal_moves()]


class Gui:
    """Talks to an engine that runs on another thread."""

    def __init__(self, agent):
        self.commands, self.replies = queue.Queue(), queue.Queue()
        options = {"commands": iter(self.commands.get, None), "replies": self}
        self.thread = threading.Thread(target=xiangqi.engine, args=[agent], kwargs=options)
        self.thread.start()

    def write(self, line):
        self.replies.put(line.strip())

    def flush(self):
        pass

    def ask(self, *commands, until):
        for command in commands:
            self.commands.put(command)
        lines = []
        while not lines or not lines[-1].startswith(until):
            lines.append(self.replies.get(timeout=60))
        return lines


@pytest.fixture
def connect():
    opened = []

    def connect(agent):
        opened.append((Gui(agent), agent))
        opened[-1][0].ask("ucci", "isready", until="readyok")
        return opened[-1][0]

    yield connect
    for gui, agent in opened:
        agent.release.set()
        gui.commands.put(None)
        gui.thread.join()


@pytest.fixture
def uct(monkeypatch):
    monkeypatch.setattr(thinker, "_QUICK", math.inf)  # one rung to compile, on any machine
    return make_agent("uct:sims=60", envs_jax.make("xiangqi"))


def test_ucci_greeting_and_farewell(capsys):
    agent = FirstMove()
    lines = talk(agent, "\ufeffucci\r\n", "", "setoption hashsize 64", "isready", "quit", "isready")
    assert lines[0] == "id name plyzero first"
    assert lines[2:] == ["option usemillisec type check default false", "ucciok", "readyok", "bye"]
    assert capsys.readouterr().out == ""


def test_the_agent_has_run_before_readyok(connect):
    agent = FirstMove()
    connect(agent)
    assert agent.calls == 2


@pytest.mark.parametrize(
    "start",
    ["position startpos", "startpos", f"fen {fen.START}", f"fen {fen.START}".replace(" w", "[] w")],
)
def test_uci_answers_for_black_with_ranks_0_to_9(start, capsys):
    lines = talk("random", "uci", "ucinewgame", "newgame", f"{start} moves h2e2", "go depth 1")
    assert "uciok" in lines and capsys.readouterr().err == ""
    assert answers(lines)[0] in legal("startpos moves h2e2")


def test_a_session_in_the_cyclone_dialect(reference):
    session = (reference / "xiangqi/misread/cyclone-session.txt").read_text().splitlines()
    assert answers(talk("random", *session))[0] in legal("startpos moves h2e2")


@pytest.mark.parametrize(
    ("protocol", "side", "move", "score"),
    [
        ("uci", "w", "i0i9", "mate 1"),
        ("uci", "b", "a6a5", "mate -1"),
        ("ucci", "w", "i0i9", "9999"),
        ("ucci", "b", "a6a5", "-9998"),
        ("uci", "w", "h8e8", "cp 0"),
    ],
)
def test_a_forced_mate_is_scored_as_one(protocol, side, move, score):
    class Insisting(Counting):
        def branch(self, env, state, allowed):
            (action,) = env.whole_moves(state).get(move, [allowed.argmax()])
            return SimpleNamespace(action=int(action), proof_length=None)

    agent = Insisting("insisting", SearchConfig(sims=1))
    *_, info, answer = talk(agent, protocol, f"fen {TWO_ROOKS} {side}", "go depth 1")
    assert f" score {score} " in info and answer == f"bestmove {move}"


@pytest.mark.parametrize(
    ("value", "plies", "score"),
    [(1, 9, "mate 5"), (-1, 8, "mate -4"), (0, 9, "cp 0"), (1, 8, "cp 0")],
)
def test_the_proof_of_a_search_is_scored_as_a_mate(value, plies, score):
    class Proving(Counting):
        def branch(self, env, state, allowed):
            return SimpleNamespace(action=int(allowed.argmax()), value=value, proof_length=plies)

    *_, info, _ = talk(Proving("proving", SearchConfig(sims=1)), "uci", "go depth 1")
    assert f" score {score} " in info


@pytest.mark.exhaustive
def test_the_shipped_agent_shows_its_line_to_the_mate(monkeypatch):
    monkeypatch.setattr(thinker, "_QUICK", math.inf)
    monkeypatch.setattr(thinker, "plies_to_mate", lambda *arguments: None)
    *_, info, _ = talk("pretrained:sims=256", "uci", f"fen {TWO_ROOKS} b", "go depth 9")
    assert " score mate -" in info and len(info.partition(" pv ")[2].split()) > 1


@pytest.mark.slow
def test_a_search_finds_and_reports_a_mate(uct):
    *_, info, answer = talk(uct, "uci", f"position fen {TWO_ROOKS} w", "go depth 9")
    assert " score mate 1 " in info and answer == "bestmove i0i9"


@pytest.mark.parametrize(
    "position",
    [
        "position startpos moves h3e3",
        "position startpos h2e2",
        "position fen 9/9 w",
        "position",
        "fen 9/9 w",
        f"setboard {fen.START}",
        fen.START,
        "postion startpos",
        "move h2e2",
    ],
)
def test_a_bad_position_is_never_dropped_silently(position, capsys):
    lines = talk(FirstMove(), "uci", position, "go depth 1", "position startpos", "go")
    assert any(line.startswith("info string position refused") for line in lines)
    assert "position refused" in capsys.readouterr().err
    assert answers(lines)[0] == "(none)" and answers(lines)[1] in legal("startpos")


def test_with_no_move_there_is_no_best_move():
    lines = talk(FirstMove(), "ucci", "position fen 3k5/4P4/9/9/9/9/9/9/9/4K4 b", "go depth 1")
    assert lines[-1] == "nobestmove"


@pytest.mark.slow
@pytest.mark.parametrize(
    "position",
    [
        "startpos moves" + " a0a1 a9a8 a1a0 a8a9" * 2,
        "startpos moves" + " a0a1 a9a8 a1a0 a8a9" * 40,
        f"fen {fen.START.replace('0 1', '130 90')}",
        "fen 3k5/9/9/9/9/9/9/9/9/4K4 w",
    ],
    ids=["repetition", "long shuffle", "move limit", "bare kings"],
)
def test_it_searches_on_when_the_gui_plays_through_an_ending(uct, position):
    *_, info, answer = talk(uct, "ucci", f"position {position}", "go depth 9")
    assert " nodes 60 " in info and answers([answer])[0] in legal(position)


@pytest.mark.slow
def test_a_search_obeys_bans_until_the_next_position(uct):
    position = f"position {ROOK_TAKES_ROOK}"
    everything = " ".join(legal(ROOK_TAKES_ROOK))
    first, banned, again, none = answers(
        talk(
            uct,
            *(position, "go", "banmoves a0a5", "go"),
            *(position, "go", f"banmoves {everything}", "go"),
        )
    )
    assert (first, again, none) == ("a0a5", "a0a5", "nobestmove")
    assert banned in set(legal(ROOK_TAKES_ROOK)) - {"a0a5"}


def test_an_agent_that_insists_on_a_banned_move_is_overruled():
    (favourite,) = answers(talk(FirstMove(), "go"))
    (other,) = answers(talk(FirstMove(), f"banmoves {favourite}", "go"))
    assert other in set(legal("startpos")) - {favourite}


@pytest.mark.slow
def test_searchmoves(uct):
    assert answers(talk(uct, "uci", "go searchmoves a3a4 i3i4 depth 1"))[0] in ("a3a4", "i3i4")


@pytest.mark.parametrize(
    ("sims", "go", "searches"),
    [
        (4096, "nodes 4095", [64, 512]),
        (4096, "depth 1", [64]),
        (4096, "depth 9", [64, 4096]),
        (4096, "time 3000", [64, 4096]),
        (4096, "time 30", [64, 512]),
        (400, "depth 9", [50, 400]),
    ],
)
def test_the_ladder_is_climbed_as_far_as_the_limits_allow(monkeypatch, sims, go, searches):
    # The thinker's stopwatch sees a millisecond a simulation, and nothing else.
    agent = Counting("counting", SearchConfig(sims=sims))
    monkeypatch.setattr(thinker, "time", SimpleNamespace(monotonic=lambda: Counting.total / 1000))
    lines = talk(agent, "ucci", "isready", f"go {go}")
    assert [int(line.split()[8]) for line in lines if " nodes " in line] == searches


@pytest.mark.parametrize("commands", [["go depth 9", "stop"], ["go time 0.1"], ["go movetime 50"]])
def test_stop_and_the_clock_do_not_wait_for_a_stuck_agent(connect, commands):
    agent = FirstMove(blocked=True)
    lines = connect(agent).ask(f"position {ROOK_TAKES_ROOK}", *commands, until="bestmove")
    assert "unsearched" in lines[0] and lines[1] == "bestmove a0a5"


@pytest.mark.parametrize(("go", "end"), [("infinite", "stop"), ("ponder time 9", "ponderhit")])
def test_an_open_ended_search_answers_once_and_only_when_told(connect, go, end):
    gui = connect(FirstMove())
    # With one move allowed, the answer is known before `isready` is read.
    assert gui.ask(f"go {go} searchmoves a3a4", "isready", until="readyok") == ["readyok"]
    assert gui.ask(end, until="bestmove") == ["bestmove a3a4"]
    assert gui.ask("stop", "quit", until="bye") == ["bye"]
