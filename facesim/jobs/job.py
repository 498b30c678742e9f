"""A job: one set of settings, checked and sized, and the one function that turns it into a cube."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import xarray as xr

from facesim.compute import parallel
from facesim.compute.arrays import Array
from facesim.compute.resources import require_memory
from facesim.config.general import IMAGE_KEYS, MACHINE_KEYS
from facesim.config.overrides import Label
from facesim.config.user_code import TABLES_KEY
from facesim.cube import store
from facesim.cube.coordinates import label_views, training_coordinates
from facesim.cube.record import JobRecord
from facesim.errors import InputError
from facesim.images.base import ImageSet
from facesim.io.digest import digest
from facesim.jobs.rehearsal import rehearsing
from facesim.jobs.settings import Settings
from facesim.jobs.size import Size, size_of
from facesim.models.base import Model, declared
from facesim.splits.base import select
from facesim.tasks.checkpoint import Checkpoint
from facesim.tasks.examiner import Examiner

Advance = Callable[[float], object]  # told of each share of a job as it is done


def image_key(settings: Settings) -> str:
    """Equal for jobs that see the same images."""
    return json.dumps([*map(settings.config.get, IMAGE_KEYS), settings.task.distractors])


class LastImages:
    """Keeps a job's image set for the next job, which often sees the same."""

    def __init__(self) -> None:
        self._kept: dict[str, ImageSet] = {}

    def of(self, settings: Settings) -> ImageSet:
        if (key := image_key(settings)) not in self._kept:
            self._kept.clear()
            self._kept[key] = settings.image_set()
        return self._kept[key]


@dataclass(frozen=True, eq=False)
class Job:
    """What is shown to whom. Building it renders nothing, and finds most mistakes."""

    record: JobRecord
    settings: Settings
    trained: Array  # (M, V) bool: what each model may study
    condition: Array | None  # (V,) the split's name for each view
    size: Size

    @classmethod
    def of(
        cls, settings: Settings, images: ImageSet, labels: dict[str, Label], name: str = ""
    ) -> "Job":
        task, studied = settings.task, len(images.faces) - settings.task.distractors
        if studied < task.fewest_studied:
            keys = "faces.count, beside task.distractors" if task.distractors else "faces.count"
            raise InputError(
                f"This task needs at least {task.fewest_studied} faces to study ({keys})."
            )
        split = select(settings.split, images, studied)
        trained = np.array(
            [own.extend(split.trained, images) for own in settings.also_train.values()]
        )
        config = msgspec.json.decode(msgspec.json.encode(settings.config))
        record = JobRecord(name, labels, config, settings.digests(images), images.same_people)
        size = size_of(settings, images, studied, trained.max(0))
        return cls(record, settings, trained, split.condition, size)

    def examiner(self, images: ImageSet) -> Examiner:
        return Examiner(images, self.settings.normalizer, self.settings.models, self.trained)


def require_room_for_many(settings: Settings) -> None:
    """Judges a great many faces by two, because even listing them all would take seconds."""
    if (count := getattr(settings.faces, "count", None) or 0) > 1000:
        few = replace(settings, faces=replace(settings.faces, count=2)).image_set()
        size = size_of(settings, few, count, select(settings.split, few, 0).trained)
        require_memory(size.memory, size.advice)


def run_job(
    job: Job, images: ImageSet, top: Path | None, cores: int | None, advance: Advance | None = None
) -> xr.Dataset:
    """The job's cube, saved under the run's folder if there is one."""
    settings, record, examiner = job.settings, job.record, job.examiner(images)
    differing = settings.digests(images).items() ^ record.digests.items()
    if changed := [key for key, _ in differing if not key.endswith(TABLES_KEY)]:
        raise InputError(f"The code or files of {min(changed)} changed after the command began: "
                         "run it again.")  # fmt: skip
    require_memory(job.size.memory - images.held_bytes, job.size.advice)
    if advance:  # every face is probed, and all but the distractors are studied first
        steps = 2 * len(images.faces) - settings.task.distractors
        examiner.advance = lambda faces: advance(faces / steps)
    if top:
        results_rest_on = {k: v for k, v in record.config.items() if k not in MACHINE_KEYS}
        stamp = digest(results_rest_on, record.digests)
        examiner.checkpoint = Checkpoint(record.folder(top), stamp)
    with parallel.using(cores, settings.general.dask), rehearsing():
        if not parallel.remote():
            images.hold()
        try:
            cube = _labelled(settings.task.evaluate(examiner), job, examiner)
        except MemoryError:
            raise InputError(f"The memory ran out: {job.size.advice}.") from None
        if top:
            _save(cube, examiner, record.folder(top))
    examiner.checkpoint.remove()
    return cube


def _labelled(results: xr.Dataset, job: Job, examiner: Examiner) -> xr.Dataset:
    images, models, record = examiner.images, job.settings.models, job.record
    failures = examiner.main.failures if examiner.main else {}
    cube = label_views(results, images).assign_coords(
        model=list(models),
        knows=("model", [_knows(model, images) for model in models.values()]),
        failure=("model", [failures.get(label, "") for label in models]),
    )
    training = training_coordinates(job.trained, job.condition, images.views)
    cube = cube.assign_coords({k: v for k, v in training.items() if k not in results.coords})
    return cube.assign_attrs(
        store.provenance(record.config),
        digests=json.dumps(record.digests),
        same_people=int(images.same_people),
        **({"job": json.dumps(record.labels)} if record.labels else {}),
    )


def _knows(model: Model, images: ImageSet) -> str:
    # With one pose, or upright images, these tell nothing.
    idle = {"training_poses": len(images.poses) == 1, "orientation": not images.camera.inverted}
    return ", ".join(name for name in declared(model).knows if not idle.get(name))


def _save(cube: xr.Dataset, examiner: Examiner, folder: Path) -> None:
    """The cube comes last, since its file marks the job as done."""
    from facesim.report.examples import save_examples

    folder.mkdir(parents=True, exist_ok=True)
    try:
        save_examples(cube, examiner, folder)
    except OSError:
        raise
    except Exception as error:  # a model's pictures are not worth its results
        warnings.warn(f"The report's pictures could not be made: {error!r}", stacklevel=1)
    store.save(cube, folder / store.CUBE)
