import types

from .agents import Agent as Agent
from .agents import AgentError as AgentError
from .agents import load_agent as load_agent
from .agents import make_agent as make_agent
from .algorithms import Algorithm as Algorithm
from .algorithms import AlphaZero as AlphaZero
from .algorithms import Batch as Batch
from .algorithms import Decision as Decision
from .algorithms import Imitation as Imitation
from .algorithms import MirrorDescent as MirrorDescent
from .algorithms import OfflineAlgorithm as OfflineAlgorithm
from .analysis.comparing import compare as compare
from .analysis.comparison import Comparison as Comparison
from .analysis.exploit import ExploitResult as ExploitResult
from .analysis.exploit import exploit as exploit
from .analysis.review.analyst import analyse_position as analyse_position
from .analysis.review.findings import PositionAnalysis as PositionAnalysis
from .arena import MatchError as MatchError
from .arena import MatchResult as MatchResult
from .arena import match as match
from .benchmarks import BenchResult as BenchResult
from .benchmarks import bench as bench
from .kits import Kit as Kit
from .networks import MLP as MLP
from .networks import NetworkConfig as NetworkConfig
from .networks import Prediction as Prediction
from .networks import ResNet as ResNet
from .runtime import prepare as prepare
from .search import Gumbel as Gumbel
from .search import Puct as Puct
from .search import Selection as Selection
from .serve import play as play
from .store import Run as Run
from .store.records import read_records as read_records
from .store.replays import replay as replay
from .sweeps import SweepResult as SweepResult
from .sweeps import sweep as sweep
from .training import DivergenceError as DivergenceError
from .training import HostError as HostError
from .training import TrainConfig as TrainConfig
from .training import connect as connect
from .training import preset as preset
from .training.api import train as train

def __getattr__(name: str) -> types.ModuleType: ...  # A game's kit.
