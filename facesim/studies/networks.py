"""Networks, layer by layer, beside models of lighting: their errors, and what they represent."""

import xarray as xr

from facesim.analysis.representation import representation
from facesim.analysis.tables import Table
from facesim.analysis.verification import verification
from facesim.representations.measures import ERRORS, SHARES
from facesim.studies import yale_b
from facesim.studies.presenting import tabulated

EXPERIMENTS = ("networks",)
_REPRESENTED = (
    ("Share of the features' variance (%)", SHARES, ["identity", "light"]),
    ("Error (°) in the light's direction, on unseen faces", ERRORS, ["decoded", "blind guess"]),
)


def tables(cube: xr.Dataset) -> list[Table]:
    made = yale_b.tables(cube)
    if "correct" in cube and "score" in cube:
        found = verification(cube)[["eer", "eer_low", "eer_high"]]
        found = found.rename(eer_low="low", eer_high="high").expand_dims(measure=["EER"])
        made += tabulated("Equal error rate (%), lights pooled", found, "eer", "measure")
    if SHARES[0] in cube:
        found = representation(cube)
        for title, names, headings in _REPRESENTED:
            part = found.sel(measure=list(names)).rename(value=names[0])
            made += tabulated(title, part.assign_coords(measure=headings), names[0], "measure")
    return made
