"""Follows the Gomoku tutorial word for word, outside the checkout and with an empty cache.

`python -m experiments.tutorial.run`
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import plyzero
from experiments.recording import record

PAGE = Path(__file__).parents[2] / "docs/own-game.md"


def main() -> None:
    """Records what the page's commands print, and how long they take."""
    blocks = dict(re.findall(r"```(python|sh)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gomoku.py").write_text(blocks["python"], "utf-8")
        programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": programs, "XDG_CACHE_HOME": folder}
        began = time.monotonic()
        said = subprocess.check_output(
            ["sh", "-ec", blocks["sh"]], cwd=folder, env=environment, text=True
        )
        results = {
            "seconds": round(time.monotonic() - began),
            "games_trained": plyzero.Run(Path(folder, "runs/gomoku")).metrics()[-1]["games"],
            "commands": blocks["sh"].splitlines(),
            "output": said.splitlines(),
        }
    record(Path(__file__).with_name("results.json"), "gomoku", results)


if __name__ == "__main__":
    main()
