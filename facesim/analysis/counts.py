"""How many people and images a result was measured on, and how many pairs were scored."""

import numpy as np
import xarray as xr

from facesim.analysis.labels import listed
from facesim.cube.facts import captures, swept, view_dims
from facesim.tasks.stored import tasks_in


def measured_on(cube: xr.Dataset) -> str:
    """The sentence under every summary. Distractors and trained images count too."""
    people, images = xr.Variable((), 0), xr.Variable((), 0)
    views = view_dims(cube)
    for trials in tasks_in(cube).values():
        ran = trials["correct"].notnull()
        shown = {"face": ran}
        if "distractor" in trials:
            shown["candidate"] = ran & (trials["distractor"] >= 0)
        for who, cells in shown.items():
            cells = cells.any(set(cells.dims) - {who, *views, *swept(cube)})
            person, view = {who} & set(cells.dims), set(views) & set(cells.dims)
            people = people + cells.any(view).sum(person)
            images = images + cells.sum(person | view)
    each = " in each job" if swept(cube) else ""
    names = listed([f"capture={name}" for name in captures(cube)], "or")
    made = f" Rendered with {names}." if names else ""
    return f"Measured on {span(people)} people and {span(images)} images{each}.{made}"


def searched(cube: xr.Dataset) -> list[str]:
    """A statement of which models searched the gallery, and how they did when checked; or none."""
    if "search_checked" not in cube or not (used := cube["search_checked"] > 0).any():
        return []
    probes, agreement, share = (
        cube[f"search_{name}"].where(used) for name in ("checked", "agreement", "share")
    )
    models = np.ravel(cube["model"])[np.ravel(used.any(set(used.dims) - {"model"}))].tolist()
    shares = dict.fromkeys(f"{100 * float(end):.2g}%" for end in (share.min(), share.max()))
    checked, agreed = int(probes.sum()), round(float((probes * agreement).sum()))
    lowest = ""
    if agreed < checked and used.sum() > 1:
        percent = np.floor(1000 * float(agreement.min()) + 1e-6) / 10  # never rounded up to 100
        lowest = f" (at worst {percent:g}% in one search)"
    return [
        f"For {listed(models)}, a search scored each probe's best candidates exactly "
        f"({' to '.join(shares)} of all pairs) and estimated the other scores. It gave the same "
        f"answer as scoring every face on {agreed:,} of {checked:,} random probes{lowest}. Ranks "
        "beyond the best candidates, and the spread of scores in a margin, are estimates."
    ]


def span(counts: xr.Variable) -> str:
    """The counts above 0 that the jobs have: "10", "8 or 10", or "5 to 20"."""
    found = [f"{count:,}" for count in np.unique(counts.values[counts.values > 0])] or ["0"]
    return listed(found, "or") if len(found) < 4 else f"{found[0]} to {found[-1]}"
