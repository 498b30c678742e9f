"""The item analysis of a matching experiment: does a model order the pairs as people do?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from facesim.analysis.trials import MEASURES
from facesim.compute.arrays import Array
from facesim.psychophysics import statistics
from facesim.seeds import stream

_RESAMPLES = 1000
_ALMOST_ONE = 1 - 1e-12  # Fisher's z of 1 is infinite


@dataclass(frozen=True, eq=False)
class Items:
    answers: Array  # (participants, pairs): the share of "same", or NaN if there was no answer
    same: Array  # (pairs,) 1, 0, or NaN if the truth is not given

    @cached_property
    def p_same(self) -> Array:
        """(pairs,) the mean over participants, each counting once."""
        return self._mean(np.ones(len(self.answers)))

    @cached_property
    def kinds(self) -> dict[str, Array]:
        """By the suffix of their columns: all the pairs, the same ones and the different ones."""
        every = np.ones(len(self.same), bool)
        return {"": every, "_same": self.same == 1, "_different": self.same == 0}

    @cached_property
    def limits(self) -> dict[str, Any]:
        """How reliable P("same") is in each kind of pair, and any reason not to read r there."""
        found: dict[str, Any] = {}
        for suffix, chosen in self.kinds.items():
            scores = self.answers[:, chosen & ~np.isnan(self.p_same)]
            found[f"ceiling{suffix}"] = ceiling = statistics.noise_ceiling(scores)
            found[f"doubt{suffix}"] = statistics.doubt(scores, ceiling)
        return {"reliability": found["ceiling"] ** 2} | found

    def agreement(self, similarity: Array) -> dict[str, Any]:
        """One model's row of the table, from its (pairs,) similarities."""
        known = np.where(np.isnan(self.same + similarity), np.nan, 1)
        rows = pd.DataFrame({"correct": known, "signal": self.same == 1, "evidence": similarity})
        auc = MEASURES["auc"].by_group(rows, [pd.Series(0, rows.index)]).mean()
        found = {"auc": auc} | {
            f"r{suffix}": statistics.pearson(similarity[chosen], self.p_same[chosen])
            for suffix, chosen in self.kinds.items()
        }
        for suffix, chosen in self.kinds.items():
            ends = self._interval(found[f"r{suffix}"], similarity, chosen)
            found[f"r{suffix}_low"], found[f"r{suffix}_high"] = ends
        return found | self.limits

    def _interval(self, r: float, similarity: Array, chosen: Array) -> Array:
        """95%, from the SD of Fisher's z when both the people and the pairs are drawn again."""
        from scipy.special import stdtrit

        if np.isnan(r):
            return np.full(2, np.nan)
        (pairs,) = np.nonzero(chosen & ~np.isnan(self.p_same))
        drawn = stream(0, "pairs").choice(pairs, (_RESAMPLES, len(pairs)))
        again = statistics.pearsons(similarity[drawn], np.take_along_axis(self._redrawn, drawn, 1))
        z = np.arctanh(np.clip([r, *again], -_ALMOST_ONE, _ALMOST_ONE))
        reach = stdtrit(len(pairs) - 2, 0.975) * np.nanstd(z[1:])
        return np.asarray(np.tanh(z[0] + np.array([-reach, reach])))

    @cached_property
    def _redrawn(self) -> Array:
        """(resamples, pairs): P("same") in other draws of the people."""
        people = len(self.answers)
        return self._mean(
            stream(0, "people").multinomial(people, [1 / people] * people, _RESAMPLES)
        )

    def _mean(self, weights: Array) -> Array:
        counts = weights @ ~np.isnan(self.answers)
        return np.asarray(weights @ np.nan_to_num(self.answers) / np.where(counts, counts, np.nan))
