"""The progress bar."""

from tqdm.auto import tqdm


class Progress:
    """One bar for all the jobs, drawn only on a terminal or in a notebook."""

    def __init__(self, jobs: int, done: int) -> None:
        self._done, self._jobs = done, jobs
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
        self._bar.update(min(share, self._done + 1 - self._bar.n))

    def finish_job(self) -> None:
        self._done += 1
        if not self._bar.disable:
            self._bar.set_description_str(self._title(), refresh=False)
            self._bar.update(self._done - self._bar.n)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
