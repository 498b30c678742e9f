"""How a statistic would vary with other people, other distractors and other drawn lights.

Each is left out in turn. Where they are crossed, the variance of their interaction is in the
estimate for either, so it is counted once (the multi-way rule of Cameron, Gelbach and Miller).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from facesim.compute.arrays import Array

_FACTORS = ("draw", "person", "distractor")  # columns of a trial table; −1 where none applies
_ROUNDING = 1e-24  # a variance this small is none


@dataclass(frozen=True, eq=False)
class Units:
    """N sets of trials that are left out one at a time, in the order of their groups."""

    group: Array  # (N,)
    sums: Array  # (terms, N)


@dataclass(frozen=True, eq=False)
class Spread:
    """For each of G groups."""

    variance: Array  # NaN with fewer than two people
    student: Array  # the factors' quantiles of t, weighted by their variances (Cochran and Cox)
    people: Array


class Jackknife:
    """Holds the sums of `terms` over a table's rows, for each of `groups` groups.

    Beyond `most` people in a group, several are left out at a time.
    """

    def __init__(self, rows: pd.DataFrame, terms: Sequence[Any], groups: int, most: int) -> None:
        varied = [f for f in _FACTORS if f == "person" or (f in rows and rows[f].max() > 0)]
        keys = {name: rows[name].to_numpy() for name in ("group", *varied, "repeat")}
        if "foil" in rows and rows["foil"].any():
            foil = rows["foil"].to_numpy()
            keys["partner"] = np.where(foil != 0, keys["person"] + foil, -1)
        cell, last = numbered(list(keys.values()))
        self._keys = {name: key[last] for name, key in keys.items()}
        if "partner" in keys:  # a pair is the same in either order
            pair = self._keys["person"], self._keys["partner"]
            self._keys |= {"lower": np.minimum(*pair), "higher": np.maximum(*pair)}
        self._cells = np.array([np.bincount(cell, term) for term in terms], float)
        self._factors, self._groups, self._most = varied, groups, most
        self.sums = np.array([np.bincount(self._keys["group"], s, groups) for s in self._cells])

    def people(self, trials: Callable[..., Array]) -> Array:
        """(G,) how many have any of the trials that this function of the sums counts."""
        units = self._units("person")
        return np.bincount(units.group[self._counted(units, trials)], None, self._groups)

    def repeats(self) -> Array:
        """(G,) under how many seeds a person was tested, on average."""
        tests, people = self._units("person", "repeat"), self._units("person")
        return np.asarray(
            np.bincount(tests.group, None, self._groups)
            / np.bincount(people.group, None, self._groups)
        )

    def spread(
        self, statistic: Callable[..., Array], trials: Callable[..., Array], level: float
    ) -> Spread:
        """Of a function of the sums, which rests on the trials that `trials` counts."""
        from scipy.special import stdtrit

        variance, weighted = np.zeros((2, self._groups))
        earlier: dict[str, Array] = {}  # the groups in which each factor varies
        for factor in self._factors:
            own, count = self._variance(statistic, trials, factor)
            shared = np.zeros(self._groups)
            for other, varies in earlier.items():
                both = self._variance(statistic, trials, factor, other)[0]
                shared = np.fmax(shared, np.where(varies, both, 0))
            if factor == "person" and "partner" in self._keys:
                # A pair's own noise is in the estimate twice, once for each of its people.
                twice = self._variance(statistic, trials, "lower", "higher")[0]
                shared = np.fmax(shared, np.minimum(twice, own / 2))
            earlier[factor] = count > 1
            student = stdtrit(np.maximum(count - 1, 1), (1 + level) / 2)
            if factor == "person":
                of_people, known = student, (count > 1) & ~np.isnan(own)
            part = np.where(count > 1, np.fmax(own - shared, 0), 0)
            variance += part
            weighted += part * student
        student = np.where(variance > _ROUNDING, weighted / variance, of_people)
        return Spread(np.where(known, variance, np.nan), student, self.people(trials))

    def _variance(
        self, statistic: Callable[..., Array], trials: Callable[..., Array], *factors: str
    ) -> tuple[Array, Array]:
        """(G,) the variance from leaving out each combination of the factors, and their number."""
        units = self._either_person() if factors == ("person",) else self._units(*factors)
        counted = self._counted(units, trials)
        group, sums = units.group[counted], units.sums[:, counted]
        place = np.arange(len(group)) - np.searchsorted(group, group)
        if place.max(initial=0) >= self._most:
            joined, last = numbered([group, place % self._most])
            group, sums = group[last], np.array([np.bincount(joined, term) for term in sums])
        without = statistic(*(self.sums[:, group] - sums))
        count = np.bincount(group, None, self._groups)
        mean = np.bincount(group, without, self._groups) / count
        squares = np.bincount(group, (without - mean[group]) ** 2, self._groups)
        return squares * (count - 1) / count, count

    def _units(self, *factors: str) -> Units:
        applies = np.all([self._keys[factor] >= 0 for factor in factors], 0)
        keys = [self._keys[name][applies] for name in ("group", *factors)]
        unit, last = numbered(keys)
        sums = np.array([np.bincount(unit, term) for term in self._cells[:, applies]], float)
        return Units(keys[0][last], sums)

    def _either_person(self) -> Units:
        """A pair of two people is left out with each of them."""
        if "partner" not in self._keys:
            return self._units("person")
        paired = np.flatnonzero(self._keys["partner"] >= 0)
        cells = np.concatenate([np.arange(self._cells.shape[1]), paired])
        person = np.append(self._keys["person"], self._keys["partner"][paired])
        unit, last = numbered([group := self._keys["group"][cells], person])
        return Units(group[last], np.array([np.bincount(unit, t) for t in self._cells[:, cells]]))

    def _counted(self, units: Units, trials: Callable[..., Array]) -> Array:
        whole = self.sums[:, units.group]
        return np.asarray(trials(*(whole - units.sums)) != trials(*whole))


def numbered(keys: Sequence[Array]) -> tuple[Array, Array]:
    """Each row's place among the sorted combinations of keys (from −1), and a row that has each."""
    joined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        joined *= int(key.max(initial=0)) + 2
        joined += key + 1
    places, distinct = pd.factorize(joined, sort=True)
    row = np.empty(len(distinct), int)
    row[places] = np.arange(len(places))
    return places, row
