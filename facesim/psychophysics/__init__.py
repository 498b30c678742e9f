"""People and models on the same images: experiments going out, and responses coming back."""

from facesim.psychophysics.comparison import Comparison, compare
from facesim.psychophysics.exports import Layout
from facesim.psychophysics.pairing import Pairing, pairs
from facesim.psychophysics.planning import Power, power
from facesim.psychophysics.simulated import simulate

__all__ = ["Comparison", "Layout", "Pairing", "Power", "compare", "pairs", "power", "simulate"]
