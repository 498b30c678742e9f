"""The tables of a comparison. Each function yields one table's rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from facesim.psychophysics import statistics
from facesim.psychophysics.agreement import Estimate, error_kappa, kappa_between_people, margin_auc
from facesim.psychophysics.matched import Matched

Rows = Iterator[dict[str, Any]]


def curves(matched: Matched, people: str, factor: str, measure: str) -> Rows:
    """Each observer's mean at each level. Trained views count only in a level of their own."""
    trained = matched.trials["trained"]
    apart = trained.groupby(matched.levels(factor)).transform("all").eq(True)
    matched = matched.where(~trained | apart)
    own_levels = set(matched.levels(factor)[matched.trials["trained"]])
    models = [] if measure == "median_rt_s" else matched.models.items()
    for observer, correct in [(people, matched.trials["correct"]), *models]:
        scores = matched.scores(correct, factor, measure)
        error = statistics.within_subject_error(scores)
        for level, mean in scores.mean().items():
            yield {
                "observer": observer,
                "level": level,
                "trained": level in own_levels,
                "mean": mean,
                "within_subject_se": error[level] if observer == people else np.nan,
                "participants": scores[level].count(),
            }


def correlations(matched: Matched, factor: str, measure: str) -> Rows:
    """The thesis's Table 1: Pearson's r between people's and each model's means at the levels."""
    subsets = {
        "with_trained": matched,
        "without_trained": matched.where(~matched.trials["trained"]),
    }
    ceilings: dict[str, Any] = {}
    doubts: dict[str, Any] = {}
    for name, part in subsets.items():
        scores = part.scores(part.trials["correct"], factor, measure).dropna(axis=1, how="all")
        ceilings[f"ceiling_{name}"] = ceiling = statistics.noise_ceiling(scores.to_numpy())
        doubts[f"doubt_{name}"] = statistics.doubt(scores.to_numpy(), ceiling)
    for model in matched.models:
        row: dict[str, Any] = {"model": model}
        for name, part in subsets.items():
            theirs = part.models[model]
            pair = part.trials["correct"].where(theirs.notna()), theirs
            means = (part.scores(correct, factor, measure).mean().to_numpy() for correct in pair)
            row[f"r_{name}"] = statistics.pearson(*means)
        yield row | ceilings | doubts


def anova(matched: Matched, factor: str, measure: str) -> Rows:
    """The factor's effect on people at untrained views, over those who have every level."""
    tests = matched.where(~matched.trials["trained"])
    scores = tests.scores(tests.trials["correct"], factor, measure)
    levels, whole = scores.dropna(axis=1, how="all").columns, statistics.complete(scores.to_numpy())
    if min(whole.shape) < 2:
        return
    yield {"test": "main effect", "participants": len(whole), **statistics.repeated_measures(whole)}
    if pd.api.types.is_numeric_dtype(levels):
        trend = statistics.linear_trend(whole, levels.to_numpy(float))
        yield {"test": "linear trend", "participants": len(whole), **trend}


def consistency(matched: Matched, people: str) -> tuple[pd.DataFrame, dict[str, Estimate]]:
    """Whether each model finds the same untrained images hard as each person, and the margin AUCs.

    The table has the largest AUC first, and the people's κ with each other last.
    """
    tests = matched.where(~matched.trials["trained"])
    who, right = tests.trials["participant"], tests.trials["correct"]
    aucs, table = {}, []
    for model, theirs in tests.models.items():
        rows = tests.beside(model)
        aucs[model] = Estimate.of(margin_auc, rows)
        table.append(
            {"observer": model, "percent_correct": 100 * theirs.groupby(who).mean().mean()}
            | aucs[model].columns("margin_auc", 0, 1)
            | Estimate.of(error_kappa, rows).columns("kappa", -1, 1)
        )
    ranked = pd.DataFrame(table).sort_values("margin_auc", ascending=False, kind="stable")
    between = {
        "observer": people,
        "percent_correct": 100 * right.groupby(who).mean().mean(),
        "kappa": kappa_between_people(tests.trials, tests.stimulus, tests.kind),
    }
    return pd.DataFrame([*ranked.to_dict("records"), between]), aucs
