from .scoring import MapResult as MapResult
from .scoring import MapValue as MapValue
from .scoring import ProblemsResult as ProblemsResult
from .scoring import Solution as Solution
from .tools import problems as problems
from .tools import solve as solve
