"""Choosing whom to sample: the faces of a seed, in order, whose attributes are as asked."""

from collections.abc import Callable, Mapping

from facesim.errors import InputError

Attributes = Mapping[str, str | float]
Filters = Mapping[str, str | tuple[float, float]]  # by attribute: a word, or the least and greatest

_PATIENCE = 3000  # faces looked at for each one found
_MOST_TRIED = 500_000


def matching(describe: Callable[[int], Attributes], filters: Filters, count: int) -> list[int]:
    """The numbers of the first `count` faces that pass every filter."""
    if not filters:
        return list(range(count))
    if unknown := sorted(filters.keys() - describe(0).keys()):
        raise InputError(f"faces.{unknown[0]} cannot choose among these faces, which have no "
                         f"{unknown[0]} of their own.")  # fmt: skip
    found: list[int] = []
    face = 0
    while len(found) < count:
        if _passes(describe(face), filters):
            found.append(face)
        face += 1
        for_each = face / (len(found) + 1)
        if for_each > _PATIENCE or (face > _PATIENCE and for_each * count > _MOST_TRIED):
            keys = " and ".join(f"faces.{name}" for name in filters)
            raise InputError(f"Of the first {face:,} faces, {len(found) or 'none'} matched {keys}: "
                             f"too few to find {count}. Widen the choice.")  # fmt: skip
    return found


def _passes(attributes: Attributes, filters: Filters) -> bool:
    return all(
        attributes[name] == wanted
        if isinstance(wanted, str)
        else wanted[0] <= float(attributes[name]) <= wanted[1]
        for name, wanted in filters.items()
    )
