"""Who a built-in head is: sex, ancestry and age, which steer both its shape and its colours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute.arrays import Array

SEXES = ("female", "male")
ANCESTRIES = ("african", "asian", "european")
AGES = (20.0, 70.0)  # years, drawn uniformly
_TEMPLATE_AGES = (25.0, 90.0)  # of MakeHuman's young and old templates


@dataclass(frozen=True, eq=False)
class Person:
    maleness: float  # 0 or 1; between them only for an average
    ancestry: Array  # (3,) shares that sum to 1
    age: float

    @classmethod
    def draw(cls, random: np.random.Generator) -> Self:
        # A small concentration gives most people one main ancestry, and some a mixed one.
        ancestry = random.dirichlet([0.25] * len(ANCESTRIES))
        return cls(float(random.integers(2)), ancestry, random.uniform(*AGES))

    def attributes(self) -> dict[str, str | float]:
        shares = zip(ANCESTRIES, self.ancestry.tolist(), strict=True)
        return {
            "sex": SEXES[round(self.maleness)],
            "age": self.age,
            "ancestry": ANCESTRIES[self.ancestry.argmax()],
            **{f"ancestry_{name}": share for name, share in shares},
        }

    def template_weights(self) -> Array:
        """(12,) the share of each template, by ancestry, then sex, then age."""
        old = (self.age - _TEMPLATE_AGES[0]) / (_TEMPLATE_AGES[1] - _TEMPLATE_AGES[0])
        sex = [1 - self.maleness, self.maleness]
        return np.outer(np.outer(self.ancestry, sex), [1 - old, old]).ravel()


AVERAGE = Person(0.5, np.full(len(ANCESTRIES), 1 / len(ANCESTRIES)), sum(AGES) / 2)
