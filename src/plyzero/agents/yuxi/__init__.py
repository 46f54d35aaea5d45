"""Players of Yuxi alone."""
