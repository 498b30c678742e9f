"""What a job will take, worked out before it starts.

A job trains, tests, saves and reports in turn, so its memory is that of the largest stage. The
figures were measured on whole commands, and `python -m benchmarks.bench_scale memory` checks them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.resources import memory_limit, require_disk, require_memory
from facesim.images.base import HELD_BYTES, ImageSet
from facesim.jobs.settings import Settings
from facesim.models.base import declared
from facesim.models.memory import Load, Memory
from facesim.tasks.batches import most_in_memory

_CELL_BYTES = 48  # three measures and a predicted name
_REPORT_BYTES = 220, 40  # for each trial of one model, and more for each model
_JUDGED_BYTES = 20  # a score as float64 and float32, and a float64 to judge it in
_EXAMPLES_BYTES = 1e6
PROCESS_BYTES = 270e6  # Python, the libraries and the kernels
_FEWER = "lower faces.count or camera.size, or use fewer lights"
_TRAINING = "lower faces.count or camera.size, or train on fewer lights"
_FINE = "lower camera.size, camera.samples or jobs"


@dataclass(frozen=True)
class Size:
    images: int
    result: float  # bytes that are held until the end
    disk: float  # bytes
    working: dict[str, float]  # bytes of memory, by the advice that would reduce them
    result_advice: str = _FEWER

    @property
    def memory(self) -> float:
        return self.result + sum(self.working.values())

    @property
    def advice(self) -> str:
        parts = dict(self.working)
        parts[self.result_advice] = parts.get(self.result_advice, 0) + self.result
        return max(parts, key=lambda advice: parts[advice])


def size_of(settings: Settings, images: ImageSet, studied: int, trained: Array) -> Size:
    """For a run on so many studied faces of this kind, in the (V,) bool trained views."""
    trained_views, poses = int(trained.sum()), len(set(images.views.places()["pose"][trained]))
    count = (studied + settings.task.distractors) * len(images.views)
    kept, models = settings.task.size(studied), len(settings.models)
    repeats = len(images.views) * (trained_views if kept.each_trained_view else 1)
    cube = repeats * models * (_CELL_BYTES * kept.cells + 4 * kept.scores)
    report = repeats * kept.trials * (_REPORT_BYTES[0] + _REPORT_BYTES[1] * models)

    training = studied * trained_views
    load = Load(studied, poses, training, int(images.mask.sum()), images.camera)
    fitted, fitting, scratch = _models(settings, load)
    copies = 1 if settings.normalizer.keeps_linear else 2
    # A probe is an image, perhaps normalised too, and a model's row; then its work or its scores.
    probe: float = (copies + 1) * images.image_bytes + max(
        images.image_bytes, _JUDGED_BYTES * studied
    )
    probe += 4 * load.pixels * (models > 1)  # a row that is kept for the next model
    probe += cube / count  # its results, before they join the rest
    at_once = most_in_memory(images, settings.normalizer, settings.models.values(), studied)
    batch = min(count, at_once) * probe
    rendering = images.working_bytes * threads.count()
    stages: list[dict[str, float]] = [
        {_TRAINING: fitting + copies * training * images.image_bytes, _FINE: scratch},
        {_TRAINING: fitted, _FINE: scratch + rendering + batch},
        {_TRAINING: fitted, kept.advice: cube},  # the file is put together in memory
        {kept.advice: report},
    ]
    working = max(stages, key=lambda stage: sum(stage.values()))
    if (held := count * images.image_bytes) <= HELD_BYTES:
        working[_TRAINING] = working.get(_TRAINING, 0) + held
    return Size(count, cube, cube + _EXAMPLES_BYTES, working, kept.advice)


def _models(settings: Settings, load: Load) -> tuple[float, float, float]:
    """Bytes that the fitted models hold, the most while they are fitted in turn, and of scratch."""
    fitted = fitting = scratch = 0.0
    for own in map(declared, settings.models.values()):
        rows = max(load.copy, load.images * own.feature_bytes)
        memory = own.memory_bytes(load) if own.memory_bytes else Memory(rows, fitting=rows)
        fitted += memory.held
        fitting = max(fitting, fitted + memory.fitting)
        scratch = max(scratch, threads.count() * memory.each_thread)
    return fitted, fitting, scratch


def size_of_rendering(images: ImageSet, held: float = 0, file_bytes: float = 0) -> Size:
    """For images alone: a result of `held` bytes in memory, or a file for each image."""
    count = len(images.faces) * len(images.views)
    if file_bytes and count < 10**8:  # else `present` is too large to sum, and all true
        count = int(images.present.sum())
    batch = min(len(images.views), images.batch_length) * images.image_bytes
    working = (images.working_bytes + batch) * min(threads.count(), len(images.faces))
    advice = f"{_FEWER}; `facesim render` streams to disk" if held else _FEWER
    return Size(count, held, count * file_bytes, {_FINE: working}, advice)


def disk(sizes: Sequence[Size]) -> float:
    """Bytes for the jobs' files and, in a sweep, for the gathered cube as well."""
    return sum(job.disk + (job.result if len(sizes) > 1 else 0) for job in sizes)


def require_room(sizes: Sequence[Size], folder: Path | None = None, here: bool = True) -> None:
    """Refuses jobs that cannot fit. Unless they run `here`, only their results need memory."""
    if here:
        largest = max(sizes, key=lambda job: job.memory)
        require_memory(largest.memory, largest.advice)
    advice = max(sizes, key=lambda job: job.result).result_advice
    if len(sizes) > 1:
        advice += ", or sweep fewer values"
    if any(job.disk for job in sizes):  # the parts and the joined cube are in memory together
        require_memory(2 * sum(job.result for job in sizes), advice)
    if folder:
        require_disk(disk(sizes), folder, f"{advice}, or choose another out")


def side_by_side(sizes: Sequence[Size]) -> int:
    """How many of these jobs memory can hold at once, with a margin for the estimate's error."""
    return max(1, int(memory_limit() // (2 * max(job.memory for job in sizes) + PROCESS_BYTES)))
