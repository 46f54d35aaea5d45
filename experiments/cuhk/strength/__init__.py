"""How well they all play."""
