"""Face recognition across lighting. Start with `run`, `render`, `embed` and `open`."""

from facesim.api import embed, fit, ground_truth, open, rdm, render, run
from facesim.errors import CannotTrain, InputError

__all__ = [
    "CannotTrain",
    "InputError",
    "embed",
    "fit",
    "ground_truth",
    "open",
    "rdm",
    "render",
    "run",
]
