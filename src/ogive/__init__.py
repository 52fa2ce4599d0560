from ._network import Network
from ._least_squares import least_squares
