"""The four versions of the paper."""
