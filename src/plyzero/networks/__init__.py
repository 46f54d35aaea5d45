"""Policy and value networks."""

from plyzero.networks.interface import Prediction
from plyzero.networks.resnet import NetworkConfig, ResNet

__all__ = ["NetworkConfig", "Prediction", "ResNet"]
