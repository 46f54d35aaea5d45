"""The four players of "Intelligent Non-Player Character with Deep Learning" (CUHK, 2017)."""
