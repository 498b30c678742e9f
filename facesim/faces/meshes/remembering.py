"""Keeping what is slow to work out from a mesh, under a digest of all that it depends on."""

from collections.abc import Callable
from threading import Lock

from facesim.compute import threads
from facesim.faces.morphable.model_cache import Arrays, parsed_once
from facesim.io.digest import digest, package_digest

_learnt: dict[str, Arrays] = {}
_learning = Lock()


def remembered(name: str, work: Callable[[], Arrays], *inputs: object) -> Arrays:
    """`work()`, or its stored result for these inputs, this code and this built-in head."""
    code = package_digest("facesim.faces", "facesim.renderers")
    return parsed_once(f"{name}-{digest(code, *inputs)}", [], work)


def learnt_once(name: str, learn: Callable[[], Arrays]) -> Arrays:
    """`remembered`, kept in memory too. One thread learns while the others wait."""
    with _learning:
        if name not in _learnt:
            with threads.limited(1):  # so that the sums are the same on any number of cores
                _learnt[name] = remembered(name, learn)
        return _learnt[name]
