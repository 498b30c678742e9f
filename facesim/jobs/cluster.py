"""Jobs through submitit, with the settings of Hydra's submitit launchers.

The plug-in's own `launch` stops waiting at the first job that dies, so the waiting is done here.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import submitit
from hydra_plugins.hydra_submitit_launcher.config import (
    BaseQueueConf,
    LocalQueueConf,
    SlurmQueueConf,
)

from facesim.config.compose import Config
from facesim.cube import store
from facesim.errors import InputError
from facesim.jobs.job import Job
from facesim.jobs.launch import Failure, Launcher, Result, Results, attempt

_POLL_SECONDS = 0.2  # submitit spaces its own questions to Slurm
_ARRAY = 1000  # jobs in a Slurm array: its default MaxArraySize is 1001


def known_keys(cluster: str) -> set[str]:
    schema = SlurmQueueConf if cluster == "slurm" else LocalQueueConf
    return {field.name for field in fields(schema)} - {"_target_"}


def executor_for(cluster: str, keys: Config, top: Path) -> Any:
    """A "slurm" or "local" executor. Nothing is submitted or written yet."""
    keys = {key: value for key, value in keys.items() if key != "_target_" and value is not None}
    if keys["nodes"] != 1 or keys["tasks_per_node"] != 1:
        raise InputError("A job is one task on one node: raise hydra.launcher.cpus_per_task.")
    folder = keys.pop("submitit_folder").replace("${hydra.sweep.dir}", str(top.absolute()))
    retries = {f"{cluster}_{key}": keys.pop(key) for key in {"max_num_timeout"} & keys.keys()}
    try:
        executor = submitit.AutoExecutor(folder, cluster, **retries)
    except RuntimeError:
        raise InputError("hydra/launcher=submitit_slurm needs Slurm's srun on the PATH.") from None
    common = {field.name for field in fields(BaseQueueConf)}
    executor.update_parameters(
        **{k if k in common else f"{cluster}_{k}": v for k, v in keys.items()}
    )
    return executor


def on_cluster(
    launcher: Launcher, jobs: Sequence[Job], top: Path, workers: int, cores: int
) -> Results:
    """Yields each job as it ends. `workers` and `cores` are what this machine has room for."""
    executor = executor_for(str(launcher.queue), launcher.keys, top)
    each, at_once = launcher.cores, len(jobs)
    if launcher.queue == "local":  # which starts whatever it is given at once
        each = launcher.keys["cpus_per_task"] or cores // workers
        at_once = max(1, min(workers, cores // each))
    waiting = list(jobs)
    running: dict[Any, Job] = {}
    try:
        while waiting or running:
            while room := min(at_once - len(running), len(waiting), _ARRAY):
                some, waiting = waiting[:room], waiting[room:]
                try:
                    queued = executor.map_array(_Attempt(), some, [top] * room, [each] * room)
                except submitit.core.utils.FailedJobError as error:
                    reason = " ".join(str(error).split())
                    raise InputError(f"Slurm refused the jobs: {reason}") from None
                running.update(zip(queued, some, strict=True))
            time.sleep(_POLL_SECONDS)
            for ended in [own for own in running if own.done()]:
                job = running.pop(ended)
                yield job, _result(ended, job.record.folder(top))
    finally:
        for unfinished in running:
            unfinished.cancel(check=False)


def _result(queued: Any, folder: Path) -> Result:
    try:
        failure: Failure | None = queued.result()
    except (submitit.core.utils.UncompletedJobError, submitit.core.utils.FailedJobError) as error:
        cause = f"Its job {queued.job_id} was killed or ran out of time: see {queued.paths.stderr}."
        failure = Failure(cause, str(error))
    return failure or store.load(folder / store.CUBE)


class _Attempt:
    """A job that Slurm may start again after pre-emption. Its cube comes back as a file."""

    def __call__(self, job: Job, top: Path, cores: int | None) -> Failure | None:
        result = attempt(job, top, cores or int(os.environ.get("SLURM_CPUS_PER_TASK", 1)))
        return result if isinstance(result, Failure) else None

    def checkpoint(self, *arguments: Any) -> Any:
        return submitit.helpers.DelayedSubmission(self, *arguments)
