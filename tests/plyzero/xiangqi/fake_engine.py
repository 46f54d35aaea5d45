"""A scripted engine: `fake_engine.py DIALECT BEHAVIOUR LOG`. It logs each line that it is sent."""

import sys
import time

dialect, behaviour, log = sys.argv[1:]
protocol, _, quirk = dialect.partition("-")
move = "h3e3" if quirk == "rank1" else "h2e2"
probe_move = "e1f1" if quirk == "rank1" else "e0f0"
greeted = probed = False

for line in sys.stdin:
    with open(log, "a") as file:
        file.write(line)
    word = line.split()[0]
    if word == protocol:
        greeted = True
        if quirk == "millisec":
            print("option usemillisec type check default false")
        print(f"{protocol}ok")
    elif word == "isready" and (greeted or quirk != "shy"):
        print("readyok")
    elif word == "position":
        probed = "3k5" in line
    elif word == "go" and probed:
        print(f"bestmove {probe_move}")
    elif word == "go" and behaviour == "die":
        sys.exit("out of tea")
    elif word == "go" and behaviour == "hang":
        time.sleep(600)
    elif word == "go" and behaviour == "babble":
        while True:
            print("info string thinking")
    elif word == "go":
        print("info depth 1 nodes 7\ninfo depth 2 nodes 30 pv h2e2")
        print(
            {"illegal": "bestmove a0a5", "resign": "nobestmove"}.get(behaviour, f"bestmove {move}")
        )
    elif word == "quit":
        break
    sys.stdout.flush()
