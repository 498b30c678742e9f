"""Carrying out a plan: do what is missing, gather and save."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import xarray as xr

from facesim.cube import store
from facesim.cube.gather import gather
from facesim.cube.record import ERROR, EXAMPLES, JOBS, REPORT, JobRecord, Record
from facesim.errors import InputError
from facesim.io.files import atomic
from facesim.jobs.folder import locked, resumed
from facesim.jobs.job import Job, image_key
from facesim.jobs.launch import Failure
from facesim.jobs.plan import Plan
from facesim.jobs.progress import Progress
from facesim.tasks.checkpoint import has_checkpoint

if TYPE_CHECKING:
    from facesim.analysis.summary import Summary


@dataclass(frozen=True, eq=False)
class Execution:
    cube: xr.Dataset
    folder: Path | None
    reused: int  # jobs that the folder already held
    failures: dict[str, str]  # the cause, by the job's labels
    summaries: "list[Summary] | None" = None  # those of the report, if one was written


def execute(plan: Plan, always_write: bool) -> Execution:
    """Writes to `out`, or if there is none and `always_write`, to a fresh folder."""
    if plan.out:
        if resumed(plan.out, plan.record) is plan.record:
            plan.require_room(plan.out)
        return _in_folder(plan, plan.out)
    plan.require_room(store.OUTPUTS if always_write else None)
    if always_write:
        with _fresh_folder() as top:
            return _in_folder(plan, top)
    if plan.launcher.queue == "slurm":
        raise InputError("Slurm needs out=, a folder that the nodes can reach.")
    if plan.launcher.queue:
        with TemporaryDirectory() as scratch:
            return replace(_complete(plan, plan.record, {}, Path(scratch)), folder=None)
    return _complete(plan, plan.record, {}, None)


def _in_folder(plan: Plan, top: Path) -> Execution:
    from facesim.report.page import write_report

    with locked(top):
        record = resumed(top, plan.record)
        if (cube := store.result_of(record.jobs, top)) is not None:
            done = Execution(cube, top, len(record.jobs), {})
        else:
            cubes = store.finished(top, record.jobs)
            _remove_outdated(top, record)
            record.write(top)
            done = _complete(plan, record, cubes, top)
            if plan.is_sweep:
                store.save(done.cube, top / store.CUBE)
        if not (top / REPORT).exists():
            done = replace(done, summaries=write_report(done.cube, top))
    return done


def _complete(
    plan: Plan, record: Record, cubes: dict[str, xr.Dataset], top: Path | None
) -> Execution:
    """Does the jobs that have no cube yet, under the names that `record` gives, and joins them."""
    planned = {frozenset(job.record.labels.items()): job for job in plan.jobs}
    jobs = [
        replace(planned[frozenset(own.labels.items())], record=own)
        for own in record.jobs
        if own.name not in cubes
    ]
    jobs.sort(key=lambda job: image_key(job.settings))
    reused, errors = len(cubes), {}
    # Jobs can be the same under other labels, as photographs are under each capture.
    alike: dict[str, list[Job]] = {}
    for job in jobs:
        alike.setdefault(json.dumps(job.record.config), []).append(job)
    twins = {own[0].record.name: own for own in alike.values()}
    jobs = [own[0] for own in alike.values()]
    if jobs:
        with (
            Progress(len(record.jobs), reused) as progress,
            closing(plan.launcher.run(jobs, top, plan.images, progress.advance)) as ends,
        ):
            for first, result in ends:
                for job in twins[first.record.name]:
                    progress.finish_job()
                    if isinstance(result, Failure):
                        errors[job.record.name] = result.cause
                        if top and plan.is_sweep:
                            result.write(job.record.folder(top))
                    else:
                        cubes[job.record.name] = _shared(result, first.record, job.record, top)
    if not cubes:
        cause = errors.popitem()[1]
        raise InputError(f"Every job failed. {cause}" if plan.is_sweep else cause)
    cube = gather(record, cubes, errors) if plan.is_sweep else cubes[""]
    failures = {str(job): errors[job.name] for job in record.jobs if job.name in errors}
    return Execution(cube, top, reused, failures)


def _shared(cube: xr.Dataset, done: JobRecord, twin: JobRecord, top: Path | None) -> xr.Dataset:
    """One job's result as that of another with the same config, in whose folder it is saved."""
    if twin.name == done.name:
        return cube
    cube = cube.assign_attrs(job=json.dumps(twin.labels))
    if top:
        twin.folder(top).mkdir(parents=True, exist_ok=True)
        if (pictures := done.folder(top) / EXAMPLES).exists():
            with atomic(twin.folder(top) / EXAMPLES) as draft:
                shutil.copyfile(pictures, draft)
        store.save(cube, twin.folder(top) / store.CUBE)
    return cube


def _remove_outdated(top: Path, record: Record) -> None:
    """What was made from fewer or older jobs, and what failed and killed jobs have left."""
    folders = {job.folder(top) for job in record.jobs}
    files = [top / REPORT, *(folder / ERROR for folder in folders - {top})]
    files += [] if top in folders else [top / store.CUBE]
    files += [draft for folder in {top, *folders} for draft in folder.glob(f".{'[0-9a-f]' * 32}.*")]
    for file in files:
        file.unlink(missing_ok=True)


@contextmanager
def _fresh_folder() -> Iterator[Path]:
    """A new folder, of which a run that stops early tells the user, if it holds anything."""
    top = store.fresh_folder()
    try:
        yield top
    except BaseException:
        if any(top.rglob(store.CUBE)) or any(map(has_checkpoint, [top, *top.glob(f"{JOBS}/*")])):
            print(f"What is done is kept. To go on, add out={top}", file=sys.stderr)
        elif any(top.rglob(ERROR)) or any(top.glob(".submitit/*")):
            print(f"The jobs' logs are in {top}", file=sys.stderr)
        else:
            shutil.rmtree(top, ignore_errors=True)
        raise
