"""The ablation of the search for play."""
