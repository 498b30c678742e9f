"""One thread budget for every compiled kernel. Kernels release the GIL and run through `each`."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from threading import Event
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
_caller_left: ContextVar[Event | None] = ContextVar("caller_left", default=None)
_cores = cache(cpu_count)


@cache  # finding the libraries takes longer than a small batch
def _blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # it has a BLAS of its own, which no limit reaches until it loads
    return ThreadpoolController().select(user_api="blas")


def count() -> int:
    """How many threads the caller may use."""
    return _budget.get() or int(_cores())


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Holds kernels and BLAS to this many threads; None keeps the present budget."""
    if threads:
        _blas()
    token = _budget.set(threads or count())
    try:
        with threadpool_limits(threads and min(threads, _cores())):
            yield
    finally:
        _budget.reset(token)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process because a forked child inherits the pool but not its threads.
    # A worker's own budget is 1, so nested calls run in line and cannot deadlock.
    return ThreadPoolExecutor(threads, "facesim", initializer=_budget.set, initargs=(1,))


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, on all the threads of the budget."""
    items = list(items)
    if count() == 1 or len(items) < 2:
        return [_in_line(function, item) for item in items]
    return list(_pool(count(), os.getpid()).map(function, items))


def each_without_blas_threads(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`each` for work that calls BLAS, whose own threads would compete with ours."""
    items = list(items)
    if count() == 1 or len(items) < 2:
        return each(function, items)
    with side_by_side(function, items) as results:
        return list(results)


@contextmanager
def side_by_side(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result]]:
    """The results in order, each once it is ready.

    If the caller leaves early, as on Ctrl-C, the work stops at its next item of any `each`.
    """
    left = Event()

    def work(item: Item) -> Result:
        token = _caller_left.set(left)
        try:
            return _in_line(function, item)
        finally:
            _caller_left.reset(token)

    with _blas().limit(limits=1):
        try:
            yield _pool(count(), os.getpid()).map(work, items)
        finally:
            left.set()


def _in_line(function: Callable[[Item], Result], item: Item) -> Result:
    if (left := _caller_left.get()) and left.is_set():
        raise KeyboardInterrupt  # which no handler of errors on the way will swallow
    return function(item)


def spans(length: int, per_thread: int = 1) -> list[slice]:
    """`range(length)` cut into about `per_thread` slices for each thread."""
    parts = max(1, min(length, count() * per_thread))
    return [slice(length * k // parts, length * (k + 1) // parts) for k in range(parts)]
