"""The shipped agents against those of the release before."""
