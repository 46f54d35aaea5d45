from .designer.adapting import adapt as adapt
from .designer.balancing import BalanceResult as BalanceResult
from .designer.balancing import balance as balance
from .tools import CheckResult as CheckResult
from .tools import check as check
