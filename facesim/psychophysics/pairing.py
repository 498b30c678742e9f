"""Models, and people if there are any, on a table of image pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from facesim.compute import parallel
from facesim.config.overrides import key_of
from facesim.config.takes import Takes, refuse_unused
from facesim.io.files import whole_folder
from facesim.io.tables import write_table
from facesim.jobs.settings import Settings, settings_from
from facesim.psychophysics.exports import Layout, TableSource
from facesim.psychophysics.figure import draw_items
from facesim.psychophysics.items import Items
from facesim.psychophysics.pair_models import similarities
from facesim.psychophysics.pair_table import PAIR, PairTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUPS = ("models", "normalizer", "camera", "faces", "lights", "poses", "capture")
_KEYS = ("task.distractors", "seed", "jobs", "cache", "out")
TAKES = Takes(keys=(*_GROUPS, *(f"{group}.*" for group in _GROUPS), *_KEYS))
_WHOLE_PICTURES = {"camera": "head", "camera.color": "true"}
_MODELS = "models=[correlation,gabor_jets,gradient_angle]"
_LIGHTS = [[azimuth, elevation] for azimuth in (-45, 0, 45) for elevation in (-30, 0, 30)]


@dataclass(frozen=True, eq=False)
class Pairing:
    pairs: pd.DataFrame  # file_1, file_2, model, similarity
    items: pd.DataFrame  # file_1, file_2, same (the truth), p_same, participants
    agreement: pd.DataFrame  # a row for each model
    percent_correct: float  # of the people's answers; NaN without answers or truth
    heading: str
    failures: dict[str, str]  # why each model that is left out cannot compare two pictures

    def figure(self) -> "Figure":
        """P("same") against each model's similarity."""
        return draw_items(self.pairs.merge(self.items, on=PAIR), self.heading)

    def save(self, folder: str | PathLike[str], numbered: bool = False) -> Path:
        """As `Comparison.save`."""
        with whole_folder(Path(folder).expanduser(), numbered) as draft:
            for name in ("pairs", "items", "agreement"):
                table = getattr(self, name)
                write_table(draft / f"{name}.csv", list(table), table.itertuples(index=False))
            if self.items["p_same"].notna().any():
                self.figure().savefig(draft / "agreement.png", dpi=200)
        return draft.parent

    def __str__(self) -> str:
        table, notes = self.agreement, []
        text = pd.DataFrame({"model": table["model"], "auc": table["auc"].map(_number)})
        kinds = {"": "all pairs", "_same": "same pairs", "_different": "different pairs"}
        if self.items["p_same"].isna().all():  # nobody answered
            kinds = {}
        for suffix, kind in kinds.items():
            r, low, high = (table[f"r{suffix}{end}"].map(_number) for end in ("", "_low", "_high"))
            doubt, ceiling = table.iloc[0][[f"doubt{suffix}", f"ceiling{suffix}"]]
            if not doubt:
                text[f"r{suffix} (95% interval)"] = r + " (" + low + " to " + high + ")"
                notes.append(f"Noise ceiling of r over {kind}: {_number(ceiling)}.")
            elif not suffix or self.items["same"].notna().any():
                notes.append(f"No r over {kind}: {doubt}.")
        notes += [f"{model} is left out: it {why}." for model, why in self.failures.items()]
        return "\n\n".join(
            filter(None, [self.heading, text.to_string(index=False), "\n".join(notes)])
        )


def pairs(
    table: TableSource,
    *overrides: str,
    layout: Layout | None = None,
    images: str | PathLike[str] | None = None,
    config_dir: str | None = None,
) -> Pairing:
    """Each model's similarity for a table's pairs of pictures, and its agreement with people.

    table: a file, a folder of them or a DataFrame, with the columns file_1 and file_2, and
        optionally truth, participant and response
    overrides: as for `facesim.run`. `faces` and `lights` are what a model may learn a space from
    layout: the meaning of the table's columns and keys, if they are not ours
    images: the folder that the paths start from; the table's own by default
    """
    return pairing(table, settings_from(with_defaults(overrides), config_dir), layout, images)


def with_defaults(overrides: Sequence[str]) -> list[str]:
    """The user's overrides, after those that make a run of whole pictures."""
    refuse_unused(overrides, TAKES)
    keys = {key_of(override) for override in overrides}
    groups = {key.partition(".")[0] for key in keys}
    own = ["task=match", *(f"{k}={v}" for k, v in _WHOLE_PICTURES.items() if k not in keys)]
    own += [] if "models" in keys else [_MODELS]
    if "faces" not in keys and "lights" not in groups:
        own += ["lights=list", f"lights.directions={_LIGHTS}"]
    return [*own, *overrides]


def pairing(
    source: TableSource,
    settings: Settings,
    layout: Layout | None,
    images: str | PathLike[str] | None,
) -> Pairing:
    table = PairTable.read(
        source, layout or Layout(), Path(images).expanduser() if images else None
    )
    with parallel.using(settings.general.jobs, None):
        alike, failures = similarities(settings, table.items, table.files)
    answered = table.trials.dropna(subset="says_same")
    answers = answered.pivot_table("says_same", "participant", "item")
    answers = answers.reindex(columns=table.items.index)
    items = Items(answers.to_numpy(float), table.items["same"].to_numpy())
    truth = answered["item"].map(table.items["same"])
    correct = 100 * (answered["says_same"] == truth)[truth.notna()].mean()

    heading = f"{len(table.items)} pairs of {len(table.files)} pictures"
    if len(table.trials):
        heading += (f"; {len(answers)} participants gave {len(answered)} answers and missed "
                    f"{len(table.trials) - len(answered)}")  # fmt: skip
    if not np.isnan(correct):
        heading += f", {correct:.1f}% correct"
    if not np.isnan(reliability := items.limits["reliability"]):
        heading += f"; item reliability {reliability:.3f}"
    return Pairing(
        table.items[PAIR].join(alike).melt(PAIR, var_name="model", value_name="similarity"),
        table.items.assign(p_same=items.p_same, participants=answers.count()),
        pd.DataFrame({"model": m} | items.agreement(own.to_numpy()) for m, own in alike.items()),
        correct,
        heading + ".",
        failures,
    )


def _number(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.2f}"
