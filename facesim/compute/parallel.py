"""Work over faces: on this machine's threads, or through the joblib back end that is chosen."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend

from facesim.compute import threads
from facesim.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 4  # items for each thread or worker whose results may wait in memory
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)
_unpacked: dict[str, Callable[..., Any]] = {}  # in a worker: the function that it was sent last


@contextmanager
def using(jobs: int | None, dask: str | None = None) -> Iterator[None]:
    """Applies the keys `jobs` and `dask` to the work inside."""
    with ExitStack() as stack:
        stack.enter_context(threads.limited(jobs))
        if dask:
            stack.enter_context(_client(dask))
            stack.enter_context(parallel_config("dask"))
        yield


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('dask= needs an extra: pip install ".[dask]".') from None
    try:
        return Client(address, timeout=5)
    except (OSError, ValueError, TypeError):
        raise InputError(f"dask={address}: no Dask scheduler answers there.") from None


def remote() -> bool:
    """Whether a joblib back end of other processes is chosen, as with `parallel_config("dask")`."""
    if _in_task.get():
        return False
    # A preference for threads yields to any back end that was chosen by name.
    backend, _ = get_active_backend(prefer="threads")
    return not getattr(backend, "uses_threads", False)


def workers() -> int:
    """How many tasks the chosen back end runs at once."""
    return max(1, int(effective_n_jobs(-1)))


def over_faces(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yields `function(item)` in order, running only a few items ahead of the caller.

    The function may run on another machine, so it must return its result, not store it.
    """
    items = list(items)
    if remote():
        yield from _remotely(function, items)
        return
    step = _AHEAD * threads.count()
    for start in range(0, len(items), step):
        yield from threads.each(function, items[start : start + step])


def fill(
    places: Any, function: Callable[[Item], Any], items: Iterable[Item], together: int = 1
) -> None:
    """Copies each `function(item)` into the array at its index in `places`.

    On this machine each thread copies its own result, so that none waits in memory, and takes
    `together` consecutive items.
    """
    items = list(items)

    def fill_from(first: int) -> None:
        for index in range(first, first + together):
            places[index][...] = function(items[index])

    if remote():
        for index, result in enumerate(over_faces(function, items)):
            places[index][...] = result
    else:
        threads.each(fill_from, range(0, len(items), together))


def _remotely(function: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    # Pickled once, and as one argument that Dask sends to each worker once.
    try:
        name, packed = uuid4().hex, cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"These settings cannot be sent to other processes: {error}.") from None
    step = _AHEAD * workers()
    for start in range(0, len(items), step):
        tasks = (delayed(_call)(name, packed, item) for item in items[start : start + step])
        yield from Parallel(n_jobs=-1, batch_size=1)(tasks)


def _call(name: str, packed: bytes, item: Any) -> Any:
    if (function := _unpacked.get(name)) is None:
        _unpacked.clear()
        function = _unpacked[name] = pickle.loads(packed)
    token = _in_task.set(True)
    try:
        with threads.limited(1):  # the back end runs a task on each core
            return function(item)
    finally:
        _in_task.reset(token)
