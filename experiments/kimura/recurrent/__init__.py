"""A recurrent network that emits a move in three steps, trained by Profit Sharing and by DQN."""
