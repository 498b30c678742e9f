"""Where jobs run: in this process, in joblib's workers, or through submitit."""

import os
import re
import signal
import threading
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import sleep
from uuid import uuid4

import psutil
import xarray as xr
from joblib import Parallel, cpu_count, delayed, parallel_config

from facesim.compute import parallel
from facesim.config.compose import Config
from facesim.cube.record import ERROR
from facesim.errors import InputError, suggest
from facesim.io.files import write_text
from facesim.jobs.job import Advance, Job, LastImages, run_job
from facesim.jobs.size import side_by_side
from facesim.models.base import declared


@dataclass(frozen=True)
class Failure:
    cause: str  # one line
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return cls(" ".join(f"{kind}{error}".split()), "".join(traceback.format_exception(error)))

    def write(self, folder: Path) -> None:
        with suppress(OSError):  # a full disk may be the very cause
            folder.mkdir(parents=True, exist_ok=True)
            write_text(folder / ERROR, f"{self.cause}\n\n{self.details}")


Result = xr.Dataset | Failure
Results = Generator[tuple[Job, Result], None, None]  # each job as it ends

_in_worker = LastImages()  # a worker process serves one command only


def attempt(
    job: Job,
    top: Path | None,
    cores: int | None,
    images: LastImages | None = None,
    advance: Advance | None = None,
) -> Result:
    """`run_job`, whose failure costs no other job."""
    try:
        return run_job(job, (images or _in_worker).of(job.settings), top, cores, advance)
    except (Exception, SystemExit) as error:
        return Failure.of(error)


@dataclass(frozen=True, eq=False)
class Launcher:
    name: str  # the choice of hydra/launcher
    keys: Config  # under hydra.launcher
    cores: int | None  # for the whole command; None is all

    def __post_init__(self) -> None:
        known = set() if self.name == "basic" else {"n_jobs"}
        if self.queue:
            from facesim.jobs import cluster

            known = cluster.known_keys(self.queue)
        if unknown := self.keys.keys() - known - {"_target_"}:
            whose = "the default launcher" if self.name == "auto" else f"hydra/launcher={self.name}"
            key = min(unknown)
            raise InputError(f"hydra.launcher.{key} is not a key of {whose}. {suggest(key, known)}")
        if type(jobs := self.keys.get("n_jobs", -1)) is not int or not (jobs == -1 or jobs > 0):
            raise InputError(f"hydra.launcher.n_jobs={jobs} is not allowed: give -1, or 1 or more.")
        if self.queue:
            cluster.executor_for(self.queue, self.keys, Path())

    @property
    def queue(self) -> str | None:
        """submitit's name for the cluster, if it is to be used."""
        return self.name.removeprefix("submitit_") if self.name.startswith("submitit_") else None

    def run(
        self, jobs: Sequence[Job], top: Path | None, images: LastImages, advance: Advance
    ) -> Results:
        """Yields each job as it ends. A job in this process also reports its progress."""
        cores, asked = self.cores or int(cpu_count()), self.keys.get("n_jobs", -1)
        limits = len(jobs), side_by_side([job.size for job in jobs]), cores
        workers = min(*limits, asked if asked > 0 else cores)
        if self.queue:
            from facesim.jobs.cluster import on_cluster

            assert top is not None
            yield from on_cluster(self, jobs, top, workers, cores)
        elif not jobs[0].record.labels:  # its error is the command's
            yield jobs[0], run_job(jobs[0], images.of(jobs[0].settings), top, self.cores, advance)
        elif self._stays_here(jobs, top):
            yield from ((job, attempt(job, top, self.cores, images, advance)) for job in jobs)
        else:
            yield from _in_workers(jobs, top, workers, cores // workers)

    def _stays_here(self, jobs: Sequence[Job], top: Path | None) -> bool:
        # Another process could not import a notebook's classes, nor use its joblib back end.
        in_main = any("'__main__." in str(job.settings.config) for job in jobs)
        models = (model for job in jobs for model in job.settings.models.values())
        shares = any(declared(model).one_process for model in models)
        better_here = self.name == "auto" and (top is None or shares)
        return self.name == "basic" or better_here or in_main or parallel.remote()


def _in_workers(jobs: Sequence[Job], top: Path | None, workers: int, cores: int) -> Results:
    """A worker that dies takes the others' jobs with it, so those are then tried one at a time."""
    waiting, suspects = dict(enumerate(jobs)), 0
    # With one job, joblib would use this process. New arguments give new workers, with new code.
    pool = {"n_jobs": max(workers, 2), "initializer": _follow, "initargs": (os.getpid(), uuid4())}
    while waiting:
        batch = list(waiting)[: 1 if suspects else None]
        try:
            with parallel_config(
                "loky", inner_max_num_threads=cores, idle_worker_timeout=2, **pool
            ):
                run = Parallel(
                    return_as="generator_unordered",
                    pre_dispatch=workers,
                    batch_size=1,
                    max_nbytes=None,
                )
                tasks = [
                    delayed(_numbered)(number, waiting[number], top, cores) for number in batch
                ]
                ends = run(tasks)
            for number, result in ends:
                yield waiting.pop(number), result
        except BrokenProcessPool as error:
            if len(batch) > 1:
                suspects = workers + 1
            else:
                code = "".join(re.findall(r"workers are \{(.+?)\}", str(error)))
                cause = f"Its process was killed or crashed{f' with {code}' if code else ''}."
                yield waiting.pop(batch[0]), Failure(cause, Failure.of(error).details)
        suspects = max(suspects - 1, 0)


def _numbered(number: int, job: Job, top: Path | None, cores: int) -> tuple[int, Result]:
    return number, attempt(job, top, cores)


def _follow(parent: int, command: object) -> None:
    """Leaves Ctrl-C to the parent, and ends this worker if the parent is killed."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
