"""What the registry knows of the tactics game."""

from pathlib import Path

from plyzero.kits import Kit

KIT = Kit(
    folder=Path(__file__).parent,
    players={
        "greedy": "plyzero.tactics.players.max_act_eval:MaxActEval",
        "m-uct": "plyzero.tactics.players.m_uct:MUct",
        "monte-carlo": "plyzero.tactics.players.monte_carlo:MonteCarlo",
        "solver": "plyzero.tactics.players.solver_agent:SolverAgent",
    },
    commands="plyzero.tactics.commands:COMMANDS",
    summary="Score an agent on problems, or solve maps exactly.",
    page="plyzero.tactics.page:TacticsPage",
    reader="plyzero.tactics.reader:TacticsReader",
    game="tactics-8x8",
)
