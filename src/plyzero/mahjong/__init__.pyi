from .tools import Rates as Rates
from .tools import RatesResult as RatesResult
from .tools import rates as rates
