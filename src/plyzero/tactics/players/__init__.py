"""Players of the tactics game alone."""
