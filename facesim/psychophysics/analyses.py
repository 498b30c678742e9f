"""The tables of a comparison. Each function yields one table's rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from facesim.analysis.trials import MEASURES
from facesim.compute.arrays import Array
from facesim.psychophysics import statistics
from facesim.psychophysics.matched import Matched

Rows = Iterator[dict[str, Any]]


def curves(matched: Matched, people: str, factor: str, measure: str) -> Rows:
    """Each observer's mean at each level. Trained views count only in a level of their own."""
    trained = matched.trials["trained"]
    apart = trained.groupby(matched.trials[factor]).transform("all").eq(True)
    matched = matched.where(~trained | apart)
    own_levels = set(matched.trials[factor][matched.trials["trained"]])
    for observer, correct in [(people, matched.trials["correct"]), *matched.models.items()]:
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
    ceilings = {
        f"ceiling_{name}": statistics.noise_ceiling(
            part.scores(part.trials["correct"], factor, measure).to_numpy()
        )
        for name, part in subsets.items()
    }
    for model in matched.models:
        row: dict[str, Any] = {"model": model}
        for name, part in subsets.items():
            theirs = part.models[model]
            pair = part.trials["correct"].where(theirs.notna()), theirs
            means = (part.scores(correct, factor, measure).mean().to_numpy() for correct in pair)
            row[f"r_{name}"] = statistics.pearson(*means)
        yield row | ceilings


def anova(matched: Matched, factor: str, measure: str) -> Rows:
    """The factor's effect on people at untrained views, over those who have every level."""
    tests = matched.where(~matched.trials["trained"])
    scores = tests.scores(tests.trials["correct"], factor, measure)
    scores = scores.dropna(axis=1, how="all").dropna()
    if min(scores.shape) < 2:
        return
    shared = {"participants": len(scores)}
    yield {"test": "main effect", **shared, **statistics.repeated_measures(scores.to_numpy())}
    if pd.api.types.is_numeric_dtype(scores.columns):
        trend = statistics.linear_trend(scores.to_numpy(), scores.columns.to_numpy(float))
        yield {"test": "linear trend", **shared, **trend}


def consistency(matched: Matched, people: str) -> Rows:
    """Whether each model finds the same untrained images hard as each person; then people's κ."""
    tests = matched.where(~matched.trials["trained"])
    who, right = tests.trials["participant"], tests.trials["correct"]
    for model, theirs in tests.models.items():
        own = right.where(theirs.notna())
        shares = (part.groupby(who).mean().to_numpy() for part in (own * theirs, own, theirs))
        rows = pd.DataFrame({"correct": own, "signal": own == 1, "evidence": tests.margins[model]})
        yield {
            "observer": model,
            "percent_correct": 100 * theirs.groupby(who).mean().mean(),
            **_with_interval("margin_auc", MEASURES["auc"].by_group(rows, [who])),
            **_with_interval("kappa", pd.Series(statistics.kappa(*shares))),
        }
    yield {
        "observer": people,
        "percent_correct": 100 * right.groupby(who).mean().mean(),
        "kappa": pd.Series(_between_people(tests.trials)).mean(),
    }


def _with_interval(name: str, values: pd.Series) -> dict[str, float]:
    """The mean of the participants' values, and its 95% t interval."""
    from scipy.special import stdtrit

    mean, reach = values.mean(), stdtrit(values.count() - 1, 0.975) * values.sem()
    return {name: mean, f"{name}_low": mean - reach, f"{name}_high": mean + reach}


def _between_people(trials: pd.DataFrame) -> Array:
    """κ of every pair of participants, over the stimuli that both answered."""
    stimulus = [column for column in ("face", "light", "pose", "target") if column in trials]
    table = trials.groupby(["participant", *stimulus])["correct"].mean().unstack("participant")
    seen, right = table.notna().to_numpy(float), table.fillna(0).to_numpy()
    common = seen.T @ seen
    common[common == 0] = np.nan
    accuracy = right.T @ seen / common
    kappas = statistics.kappa(right.T @ right / common, accuracy, accuracy.T)
    return np.asarray(kappas[np.triu_indices_from(kappas, 1)])
