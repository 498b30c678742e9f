"""tqdm's progress bar for wherever this runs: a terminal or a notebook."""

import warnings

from tqdm import TqdmWarning

# A notebook without ipywidgets gets a plain bar, which needs no warning.
with warnings.catch_warnings(action="ignore", category=TqdmWarning):
    from tqdm.auto import tqdm

__all__ = ["tqdm"]
