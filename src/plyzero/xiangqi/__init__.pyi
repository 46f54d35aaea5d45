from .tools import convert as convert
from .tools import dataset as dataset
from .tools import engine as engine
from .tools import perft as perft
