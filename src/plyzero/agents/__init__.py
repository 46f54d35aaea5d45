"""Players."""

from plyzero.agents.base import Agent, AgentError
from plyzero.agents.searching import load_agent
from plyzero.agents.specs import make_agent

__all__ = ["Agent", "AgentError", "load_agent", "make_agent"]
