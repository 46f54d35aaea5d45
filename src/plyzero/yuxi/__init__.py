"""The kit of Yuxi."""

from plyzero.yuxi.tools import BalanceResult, CheckResult, adapt, balance, check

__all__ = ["BalanceResult", "CheckResult", "adapt", "balance", "check"]
