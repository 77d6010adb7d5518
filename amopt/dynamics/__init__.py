"""How each kind of network moves: one file, and one class, for each."""

from amopt.dynamics.base import Dynamics
from amopt.dynamics.box import Box
from amopt.dynamics.cellular import Cellular
from amopt.dynamics.hopfield import Hopfield

KINDS: dict[str, type[Dynamics]] = {"hopfield": Hopfield, "cnn": Cellular, "bsb": Box}
