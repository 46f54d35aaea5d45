import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import envs_jax
from envs_jax import InputError
from plyzero.agents import AgentError, make_agent
from plyzero.arena.matches import MatchError, match
from plyzero.runtime import parallel
from plyzero.xiangqi.players import process
from plyzero.xiangqi.players.engine_agent import EngineAgent

ENV = envs_jax.make("xiangqi")
KEY = jax.random.key(0)


def ask(agent, fen=None, moves=""):
    state = ENV.load(fen) if fen else ENV.init(KEY)
    for move in moves.split():
        state = ENV.play(state, move)
    try:
        (action,) = agent.act(ENV, jax.tree.map(lambda x: x[None], jax.device_get(state)), KEY)
    finally:
        agent.close()
    return ENV.move_text(state, [action])


@pytest.fixture
def log(tmp_path):
    return tmp_path / "sent; $lines.txt"


@pytest.fixture
def fake(log):
    def fake(dialect="ucci", behaviour="play", **options):
        script = Path(__file__).with_name("fake_engine.py")
        command = shlex.join([sys.executable, str(script), dialect, behaviour, str(log)])
        return EngineAgent(command, **options)

    return fake


@pytest.mark.parametrize(
    ("dialect", "options", "go", "moves"),
    [
        ("ucci", {"nodes": 9}, "go nodes 9", "b0c2 b9c7"),
        ("ucci", {"movetime": 1500}, "go time 2 movestogo 1", "b0c2 b9c7"),
        ("ucci-millisec", {"movetime": 1500}, "go time 1500 movestogo 1", "b0c2 b9c7"),
        ("uci", {"movetime": 1500}, "go movetime 1500", "b0c2 b9c7"),
        ("uci-rank1", {"depth": 3}, "go depth 3", "b1c3 b10c8"),
        ("uci-shy", {"timeout": 2}, "go nodes 10000", "b0c2 b9c7"),
    ],
)
def test_each_dialect_gets_its_own_ranks_and_units(fake, log, dialect, options, go, moves):
    agent = fake(dialect, **options)
    assert ask(agent, moves="b0c2 b9c7") == "h2e2"
    *_, position, sent_go, last = log.read_text().splitlines()
    assert position.startswith("position fen rnbakabnr/") and position.endswith(f" moves {moves}")
    assert (sent_go, last) == (go, "quit")
    assert (agent.moves_played, agent.nodes_searched) == (1, 30)


@pytest.mark.parametrize(
    ("behaviour", "options", "fault"),
    [
        ("die", {}, "died with exit status 1: out of tea"),
        ("hang", {"timeout": 1, "protocol": "ucci"}, "hung: it sent no bestmove within 1 s"),
        ("babble", {"timeout": 1, "protocol": "ucci"}, "hung"),
        ("hang", {"movetime": 1, "margin": 0}, "lost on time"),
        ("illegal", {}, "played the illegal move 'a0a5' in rnbakabnr/"),
        ("resign", {}, "gave no move"),
    ],
)
def test_a_faulty_engine_is_named(fake, behaviour, options, fault):
    with pytest.raises(AgentError, match=f"the engine .*fake_engine.py.* {fault}"):
        ask(fake("ucci-millisec", behaviour, **options))


@pytest.mark.parametrize(
    ("windows", "command", "words"),
    [
        (
            True,
            r"C:\Users\O'Neil\pikafish.exe -b C:\#1",
            [r"C:\Users\O'Neil\pikafish.exe", "-b", r"C:\#1"],
        ),
        (
            True,
            r'"C:\Program Files\e.exe" "\\pc\a b\"',
            [r"C:\Program Files\e.exe", "\\\\pc\\a b\\"],
        ),
        (False, r"my\ engine 'a b' #1", ["my engine", "a b", "#1"]),
    ],
)
def test_a_command_is_split_as_its_system_would(monkeypatch, windows, command, words):
    monkeypatch.setattr(process, "_WINDOWS", windows)
    assert process.split_command(command) == words


def test_a_hung_engine_is_ended_without_the_signals_that_windows_lacks(monkeypatch):
    monkeypatch.setattr(process, "_WINDOWS", True)
    monkeypatch.delattr(os, "killpg")
    monkeypatch.delattr(signal, "SIGKILL")
    monkeypatch.setattr(subprocess.Popen, "kill", subprocess.Popen.terminate)  # as on Windows
    hung = process.Process([sys.executable, "-c", "import time; time.sleep(600)"])
    hung.close()
    with pytest.raises(process.ProcessError, match="died"):
        list(hung.read_until("readyok", seconds=60))


def test_a_program_that_is_no_engine_is_named():
    with pytest.raises(AgentError, match="the engine 'true' died with exit status 0"):
        ask(make_agent("engine:command=true", ENV))


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("command=no-such-engine", "found no program 'no-such-engine'"),
        ("command='true", "cannot read the command"),
        ("command=true,nodes=1,depth=1", "only one of"),
        ("command=true,nodes=0", "nodes must be from 1"),
        ("command=true,protocol=xboard", "protocol cannot be 'xboard'"),
    ],
)
def test_bad_options(options, fault):
    with pytest.raises(InputError, match=fault):
        make_agent(f"engine:{options}", ENV)


@pytest.mark.parametrize("protocol", ["auto", "uci"])
def test_fairy_stockfish_mates_on_the_last_rank(fairy_stockfish, protocol):
    agent = make_agent(f"engine:depth=3,protocol={protocol},options=Skill Level=20;Hash=1", ENV)
    assert ask(agent, "4k4/R8/9/9/9/9/9/9/9/1R1K5 b", "e9f9 d0d1 f9e9") in ("b0b9", "a8f8")


@pytest.mark.parametrize(
    ("options", "started"), [({}, 2), ({"movetime": 1000}, 1), ({"processes": 1}, 1)]
)
def test_a_process_for_each_core_shares_the_games(fake, log, monkeypatch, options, started):
    monkeypatch.setattr(parallel, "threads", lambda: 2)
    agent, start = fake(**options), jax.device_get(ENV.init(KEY))
    actions = agent.act(ENV, jax.tree.map(lambda x: x[None].repeat(3, axis=0), start), KEY)
    agent.close()
    assert [ENV.move_text(start, [action]) for action in actions] == ["h2e2"] * 3
    assert (log.read_text().splitlines().count("quit"), agent.nodes_searched) == (started, 90)


@pytest.mark.exhaustive
def test_the_games_do_not_depend_on_the_processes(fairy_stockfish, monkeypatch):
    monkeypatch.setattr(parallel, "threads", lambda: 3)
    one, three = (match(ENV, f"engine:nodes=300,processes={n}", "random", games=8) for n in (1, 3))
    assert one == three


def test_an_option_that_the_engine_lacks_is_refused(fake):
    with pytest.raises(InputError, match="has no option 'skil'"):
        ask(fake(options="Skil=1"))


@pytest.mark.slow
def test_finished_games_are_kept_when_the_engine_dies(fairy_stockfish):
    class Doomed(EngineAgent):
        def act(self, env, states, key):
            if len(states.terminated) < 4 and self.moves_played:
                self._engines[0]._process.send("quit")
            return super().act(env, states, key)

    with pytest.raises(MatchError, match="'fairy-stockfish' died") as failure:
        match(ENV, Doomed(nodes=500), "random", games=8)
    assert 0 < failure.value.result.wins < 8


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "engine",
    [
        "command=fairy-stockfish,nodes=256",
        "command=fairy-stockfish,nodes=256,protocol=uci",
        "command=plyzero xiangqi engine greedy,movetime=5000,timeout=120,protocol=ucci",
    ],
)
def test_twenty_whole_games(fairy_stockfish, engine):
    result = match("xiangqi", f"engine:{engine}", "random", games=20)
    assert len(result.games) == 20 and all(game.end.terminated for game in result.games)
    assert result.wins > result.losses
