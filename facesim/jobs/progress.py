"""The progress bar, or lines in its place for a log."""

import sys
from time import monotonic

from facesim.io.bars import tqdm

_FIRST_LINE, _LONGEST_GAP = (
    10.0,
    300.0,
)  # seconds; the gap grows from one to the other


class Progress:
    """One bar for all the jobs on a terminal or in a notebook. A log gets a line now and then."""

    def __init__(self, jobs: int, done: int) -> None:
        self._done, self._jobs = done, jobs
        self._reached: float = done
        self._before, self._start, self._due = done, monotonic(), _FIRST_LINE
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        self._bar = tqdm(
            desc=self._title(),
            total=jobs,
            initial=done,
            bar_format=layout,
            leave=False,
            disable=None,
        )

    def _title(self) -> str:
        return f"{self._done}/{self._jobs} jobs" if self._jobs > 1 else "Train and test"

    def advance(self, share: float) -> None:
        self._reach(min(self._reached + share, self._done + 1))

    def finish_job(self) -> None:
        self._done += 1
        self._reach(self._done)

    def _reach(self, reached: float) -> None:
        self._reached, elapsed = reached, monotonic() - self._start
        if not self._bar.disable:
            self._bar.set_description_str(self._title(), refresh=False)
            self._bar.update(reached - self._bar.n)
        elif elapsed >= self._due and reached > self._before:
            self._due = elapsed + min(max(elapsed / 4, _FIRST_LINE), _LONGEST_GAP)
            left = elapsed * (self._jobs - reached) / (reached - self._before)
            spent, to_go = (tqdm.format_interval(seconds) for seconds in (elapsed, left))
            line = f"{self._title()}: {reached / self._jobs:.0%} in {spent}, about {to_go} to go"
            print(line, file=sys.stderr, flush=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
