"""Whether people and models saw the same heads. Every sampled set calls its faces f000, f001, …"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import xarray as xr

from facesim.cube.facts import config_of, held_configs, same_people
from facesim.errors import InputError
from facesim.faces.morphable.sampled import Sampled
from facesim.faces.photos.database_format import read_description
from facesim.io.digest import digest
from facesim.io.tables import Row

_SAME_PEOPLE = ("count", "align", "reframe", "encoding")  # whatever these are set to
_DEFAULTS = {field.name: field.default for field in fields(Sampled)}


@dataclass(frozen=True)
class Recipe:
    """What decides who the faces are. Its text goes into the lists, as `builtin seed=0`."""

    source: str  # the option of `faces`
    seed: int
    keys: tuple[str, ...] = ()  # key=value, for those that differ from their defaults

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self | None:
        """From a stored config; None if it does not say."""
        if not (source := config.get("choices", {}).get("faces")):
            return None
        keys = []
        for key, value in sorted(config["faces"].items()):
            is_our_class = key == "_target_" and value.startswith("facesim.")
            if is_our_class or key in _SAME_PEOPLE or value in (None, [], _DEFAULTS.get(key)):
                continue
            if key in ("path", "table"):  # participants' files should not name the lab's folders
                value = digest(Path(value).as_posix())[:8]
            keys.append(f"{key}={value}")
        return cls(source, config.get("seed", 0), tuple(keys))

    @classmethod
    def of_database(cls, folder: Path) -> Self | None:
        stored = read_description(folder)
        return cls.of(stored.made_with.get("config", {})) if stored else None

    def __str__(self) -> str:
        return " ".join([self.source, f"seed={self.seed}", *self.keys])


class HeadCheck:
    """Refuses trials that showed other heads than a run's, and notes what it cannot check."""

    def __init__(self, cube: xr.Dataset) -> None:
        config = next(iter(held_configs(cube)), config_of(cube))
        self._run, self._has_lists = Recipe.of(config), False
        self.doubt: str | None = None
        self._seed_matters = not same_people(cube).all()
        if self._run and "renderer" not in config and config["faces"].get("path"):
            place = Path(config["faces"]["path"]).expanduser()
            place = place.parent if place.is_file() else place
            with suppress(InputError, OSError):
                if stored := Recipe.of_database(place):
                    self._run, self._seed_matters = stored, True
                elif not place.exists():
                    self._run = None
            self._has_lists = any(place.glob("trials*/p001"))

    def check(self, rows: list[Row], database: Path | None) -> None:
        """`database` is the one that the rows' files are in, if that is known."""
        stored = Recipe.of_database(database) if database else None
        stated = {(row.cells.get("heads"), row.number("face_seed")): row for row in rows[::-1]}
        for (heads, seed), row in stated.items():
            shown = heads or (str(stored) if stored else None)
            if shown is None and seed is None:
                continue
            if self._run is None:
                self.doubt = "The run's database was not found, so its heads were not checked."
            elif self._seed_matters and seed not in (None, self._run.seed):
                raise InputError(f"{row.place}: these heads are of seed={seed:g}, and the run's of "
                                 f"seed={self._run.seed} are other people.")  # fmt: skip
            elif shown is None:
                self._check_by_seed_alone(row, self._run)
            elif self._decisive(shown) != self._decisive(str(self._run)):
                raise InputError(f"{row.place}: people saw the heads '{shown}', and the run has "
                                 f"other heads, '{self._run}'. Run the models on the lists' "
                                 "database, with faces=photos faces.path=DATABASE.")  # fmt: skip

    def _decisive(self, recipe: str) -> str:
        return recipe if self._seed_matters else re.sub(r" seed=\d+", "", recipe, count=1)

    def _check_by_seed_alone(self, row: Row, run: Recipe) -> None:
        """Lists of release 0.1 name only a seed, which all kinds of heads share."""
        if run != Recipe("builtin", run.seed) and not self._has_lists:
            raise InputError(f"{row.place}: the run's heads are '{run}', and nothing shows that "
                             "people saw those and not other heads of that seed. Add --database, "
                             "the folder that the lists were made from.")  # fmt: skip
        self.doubt = "These lists give only their heads' seed: add --database to check the rest."
