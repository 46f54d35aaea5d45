"""Checks for accelerators: `check` compiles for one without having it, and `run` needs one."""
