"""Speed and memory, ours beside the peers'."""

from plyzero.benchmarks.report import BenchResult
from plyzero.benchmarks.suite import bench

__all__ = ["BenchResult", "bench"]
