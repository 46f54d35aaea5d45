"""PV-MCTS, the AlphaZero of the thesis."""
