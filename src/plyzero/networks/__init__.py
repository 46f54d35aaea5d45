"""Policy and value networks."""

from plyzero.networks.building import BUILT_IN
from plyzero.networks.interface import NetworkConfig, Prediction
from plyzero.networks.mlp import MLP
from plyzero.networks.resnet import ResNet

__all__ = ["BUILT_IN", "MLP", "NetworkConfig", "Prediction", "ResNet"]
