"""People beside a run's models, trial by trial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from facesim.errors import InputError
from facesim.io.files import whole_folder
from facesim.io.tables import column_name, write_table
from facesim.psychophysics import analyses
from facesim.psychophysics.agreement import best_model
from facesim.psychophysics.exports import Layout, TableSource
from facesim.psychophysics.figure import draw
from facesim.psychophysics.matched import Matched, exclude
from facesim.psychophysics.model_results import ModelResults, RunSource
from facesim.psychophysics.responses import Reader

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ANOVA = "factor measure test participants df1 df2 F p epsilon p_corrected slope"
_TABLES = ("participants", "curves", "correlations", "consistency", "anova")


@dataclass(frozen=True, eq=False)
class Comparison:
    """People beside the models: a DataFrame for each table, with `figure()` and `save(folder)`.

    Models are scored on the trials that each participant answered. The statistics are named as they
    are usually known, and their original papers were not consulted.

    - Margin AUC is the chance that a trial which a participant got right had a larger model margin
      than one which they got wrong. Unlike error consistency (Cohen's κ of being right), it works
      for a model that never errs. In yes/no tasks both are computed within trial type, so a shared
      response bias is no agreement. Their intervals are over participants or, with fewer than five,
      over trials.
    - `best_model` has a margin AUC that beats chance, corrected for the number of models, and every
      other model's, by paired t tests. Otherwise it is `None`.
    - The noise ceiling is the r that the true curve would reach: the square root of the
      Spearman-Brown reliability, from 200 halvings of the participants. An r is not printed, and
      its `doubt` column says why, if there are fewer than five levels, the ceiling is under 0.5, or
      people's levels do not differ.
    - Error bars are within-subject (Cousineau and Morey), and the ANOVA's `p_corrected` is
      Greenhouse and Geisser's.
    - d′ and c are corrected by an amount that depends on the number of trials. Near ceiling that
      alone can make a trend, so check the hits and false alarms.
    """

    people: str  # what the participants are called: "people", or "simulated observers"
    participants: pd.DataFrame
    curves: pd.DataFrame
    correlations: pd.DataFrame
    consistency: pd.DataFrame  # the best-matching model first, and people with each other last
    anova: pd.DataFrame
    best_model: str | None  # if one predicts the errors better than chance and every other model
    notes: tuple[str, ...]  # the verdict in words, and anything that could not be checked

    @property
    def heading(self) -> str:
        left_out = self.participants["excluded"]
        kept = self.participants[~left_out]
        missed = kept["missed"].sum()
        return (
            f"{self.people.capitalize()}: {len(kept)} kept, {left_out.sum()} excluded; "
            f"{kept['trials'].sum() - missed} trials, after dropping {missed} missed"
        )

    def figure(self) -> "Figure":
        return draw(self.curves, self.consistency, self.people, self.heading)

    def save(self, folder: str | PathLike[str], numbered: bool = False) -> Path:
        """Writes the tables and the figure into a folder that is new or empty, and returns it.

        numbered: if the folder exists, take the first free one of NAME_2, NAME_3, …
        """
        figure = self.figure()
        with whole_folder(Path(folder).expanduser(), numbered) as draft:
            for name in _TABLES:
                table = getattr(self, name).assign(data=self.people)
                write_table(draft / f"{name}.csv", list(table), table.itertuples(index=False))
            for suffix in ("png", "pdf"):
                figure.savefig(draft / f"comparison.{suffix}", dpi=200)
        return draft.parent

    def _meaningful(self) -> pd.DataFrame:
        """The correlations, with the reason in place of any that would mean nothing."""
        table = self.correlations.copy()
        if table.empty:
            return table
        for part in ("with_trained", "without_trained"):
            doubt, text = table.pop(f"doubt_{part}"), table[f"r_{part}"].map("{:.2f}".format)
            table[f"r_{part}"] = text.replace("nan", "-").where(doubt == "", "(" + doubt + ")")
        return table

    def __str__(self) -> str:
        sections = {
            "Trial by trial at untrained views, with 95% intervals": self.consistency,
            f"Pearson's r between each model and the {self.people}": self._meaningful(),
            f"Repeated-measures ANOVA of the {self.people} at untrained views": self.anova,
        }
        parts = [self.heading]
        for title, table in sections.items():
            text = table.to_string(index=False, na_rep="-", float_format="{:.3g}".format)
            parts.append(f"{title}\n{'Too few participants or levels.' if table.empty else text}")
        return "\n\n".join([*parts, *self.notes])


def compare(
    run: RunSource,
    *trials: TableSource,
    select: Mapping[str, object] | None = None,
    by: str | Sequence[str] | None = None,
    database: str | PathLike[str] | None = None,
    timeout: float | None = None,
    keyboard: str | None = None,
    layout: Layout | None = None,
) -> Comparison:
    """Compares trial tables (files or DataFrames) with a run (a cube or its folder).

    select: the value of each swept key, if the run is a sweep
    by: the coordinates or columns to group trials by; by default the distance between the lights,
        and `condition` if the cube has it
    database: the folder of manifest.csv, for tables that name each image by its file alone
    timeout: seconds after which a response counts as missed; the limit in our lists, or none
    keyboard: the PsychoPy component that took the responses, if several could have
    layout: the meaning of a table's columns and keys, if they are not ours
    """
    if timeout is not None and not timeout > 0:
        raise InputError(f"The timeout must be a positive number of seconds, not {timeout}.")
    models = ModelResults.of(run, select)
    asked = [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))
    factors = asked or models.usual_factors
    folder = Path(database).expanduser() if database else None
    reader = Reader(models, layout or Layout(), folder, keyboard, [*map(column_name, asked)])
    table = reader.trials(trials)
    if table["simulated"].nunique() > 1:
        raise InputError("The tables mix simulated observers with people: compare them apart.")
    people = "simulated observers" if table["simulated"].any() else "people"
    if people in models.labels("model"):
        raise InputError(f"A model is called {people!r}, as the participants are: rename it.")
    matched, participants = exclude(Matched.of(models, table, factors), timeout)
    if matched.trials["trained"].all():
        raise InputError("Every trial is at a trained view, so there is no test to compare.")
    for factor in asked:
        if matched.levels(factor).nunique() < 2:
            raise InputError(f"The trials do not differ in {factor}, so it cannot group them.")
    factors = [factor for factor in factors if matched.levels(factor).nunique() > 1]
    finest = [dim for dim in ("light", "pose") if matched.trials[dim].nunique() > 2]
    measures = ["percent_correct", *({"d_prime"} & set(models.task.measures))]
    rates = [name for name in models.task.measures if name.endswith("_rate")]
    bias = ["criterion"] if models.task.answers else []
    times = ["median_rt_s"] if matched.trials["rt"].notna().any() else []

    consistency, aucs = analyses.consistency(matched, people)
    best, verdict = best_model(aucs)
    return Comparison(
        people,
        participants,
        _table(
            partial(analyses.curves, matched, people),
            factors or ["light"],
            measures + rates + bias + times,
        ),
        _table(partial(analyses.correlations, matched), [*factors, *finest], measures),
        consistency,
        _table(partial(analyses.anova, matched), factors, measures + bias + times).reindex(
            columns=_ANOVA.split()
        ),
        best,
        tuple(filter(None, [verdict, reader.heads.doubt])),
    )


def _table(
    analysis: Callable[[str, str], analyses.Rows], factors: list[str], measures: list[str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"factor": factor, "measure": measure, **row}
        for factor in dict.fromkeys(factors)
        for measure in measures
        for row in analysis(factor, measure)
    )
